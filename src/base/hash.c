#include "base/hash.h"

#include "format/bytes.h"

#include <md5.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

struct wide_hash hash_wide(struct span span)
{
    const XXH128_hash_t hash = XXH3_128bits(span.data, span.size);
    return (struct wide_hash){hash.low64, hash.high64};
}

uint64_t name_md5(struct span name)
{
    MD5_CTX context;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&context);
    if (name.size)
        MD5Update(&context, (const uint8_t *)name.data, name.size);
    MD5Final(digest, &context);
    return load_u64(digest);
}
