/* The algorithm is that of RFC 1321. */
#include "base/md5_batch.h"

#include "base/number.h"
#include "base/simd.h"
#include "format/bytes.h"

enum {
    BLOCK_SIZE = 64,
    BLOCK_WORDS = BLOCK_SIZE / 4
};

typedef uint32_t lanes __attribute__((vector_size(MD5_BATCH * 4)));

/* 2^32 times the sines of 1 to 64. */
static const uint32_t sines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
};

SIMD_DISPATCHED static void transform(lanes state[4], const lanes words[BLOCK_WORDS])
{
    static const unsigned shifts[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    lanes a = state[0], b = state[1], c = state[2], d = state[3];
#pragma GCC unroll 64
    for (unsigned step = 0; step < 64; step++) {
        const unsigned round = step / 16, shift = shifts[round][step % 4];
        const lanes mixes[4] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
        const unsigned picks[4] = {step, 5 * step + 1, 3 * step + 5, 7 * step};
        const lanes sum = a + sines[step] + words[picks[round] % BLOCK_WORDS] + mixes[round];
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

/* A name is followed by the byte 0x80, by zeros, and by its length in bits. */
static size_t last_block(struct span name)
{
    return (name.size + 8) / BLOCK_SIZE;
}

static void load_block(lanes words[BLOCK_WORDS], size_t lane, struct span name, size_t block)
{
    char bytes[BLOCK_SIZE] = {0};
    const size_t start = block * BLOCK_SIZE;
    if (start < name.size)
        memcpy(bytes, name.data + start, MIN(name.size - start, BLOCK_SIZE));
    if (name.size / BLOCK_SIZE == block)
        bytes[name.size % BLOCK_SIZE] = (char)0x80;
    if (block == last_block(name))
        store_u64(bytes + BLOCK_SIZE - 8, (uint64_t)name.size * 8);
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        words[i][lane] = load_u32(bytes + 4 * i);
}

void name_md5_batch(const struct span *names, size_t count, uint64_t *md5s)
{
    const lanes zeros = {0};
    lanes state[4] = {zeros + 0x67452301U, zeros + 0xefcdab89U, zeros + 0x98badcfeU,
                      zeros + 0x10325476U};
    lanes words[BLOCK_WORDS] = {0};
    for (size_t block = 0, left = count; left; block++) {
        for (size_t lane = 0; lane < count; lane++)
            if (block <= last_block(names[lane]))
                load_block(words, lane, names[lane], block);
        transform(state, words);
        for (size_t lane = 0; lane < count; lane++) {
            if (block == last_block(names[lane])) {
                md5s[lane] = state[0][lane] | (uint64_t)state[1][lane] << 32;
                left--;
            }
        }
    }
}
