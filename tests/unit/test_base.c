#include "base/cursor.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/md5_batch.h"
#include "base/name_sort.h"
#include "base/parallel.h"
#include "base/simd.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static uint64_t next_random(uint64_t *state)
{
    *state = hash_pair(*state + 1, 0x1234567);
    return *state >> 8;
}

static void name_md5_is_the_low_half(void **state)
{
    (void)state;
    assert_true(name_md5(SPAN("main")) == 0xdb956436e78dd5faU);
}

static void cursor_failure_sticks(void **state)
{
    (void)state;
    struct cursor in = cursor_of(SPAN("\1\2\3\4\5"));
    assert_int_equal(cursor_u32(&in), 0x04030201);
    assert_int_equal(cursor_u32(&in), 0);
    assert_int_equal(cursor_u8(&in), 0);
    struct error *const error = cursor_check(&in, "the test");
    assert_string_equal(error->message,
                        "truncated: the file has 5 bytes, but needs 8 for the test");
    error_free(error);
}

static void numbers_parse_in_llvms_bases(void **state)
{
    (void)state;
    uint64_t value;
    assert_true(span_to_u64(SPAN("0x1F"), 0, &value) && value == 31);
    assert_true(span_to_u64(SPAN("010"), 0, &value) && value == 8);
    assert_true(span_to_u64(SPAN("010"), 10, &value) && value == 10);
    assert_true(span_to_u64(SPAN("18446744073709551615"), 10, &value) && value == UINT64_MAX);
    assert_false(span_to_u64(SPAN("18446744073709551616"), 10, &value));
    assert_false(span_to_u64(SPAN("0x"), 0, &value));
}

static void map_keeps_every_index_of_a_key(void **state)
{
    (void)state;
    struct map map = {0};
    for (size_t i = 0; i < 3000; i++)
        assert_true(map_add(&map, i % 1000 * 4096, i));
    size_t sum = 0, index;
    for (struct map_search search = map_search(&map, 7 * 4096); map_next(&search, &index);)
        sum += index;
    assert_int_equal(sum, 7 + 1007 + 2007);
    assert_false(map_find(&map, 1, &index));
    map_destroy(&map);
}

static void names_sort_like_memcmp(void **state)
{
    (void)state;
    enum {
        COUNT = 30000,
        LONGEST = 24
    };
    static char text[COUNT][LONGEST];
    static struct span names[COUNT];
    static struct sort_item items[COUNT];
    uint64_t random = 1;
    for (unsigned threads = 1; threads <= 8; threads *= 2) {
        for (size_t i = 0; i < COUNT; i++) {
            for (size_t j = 0; j < LONGEST; j++)
                text[i][j] = "aaaaaaaaaaaa\0\xff"[next_random(&random) % 14];
            names[i] = (struct span){text[i], next_random(&random) % LONGEST};
            items[i].name = &names[i];
        }
        assert_null(name_sort(items, COUNT, threads));
        size_t index_sum = (size_t)(items[0].name - names);
        for (size_t i = 1; i < COUNT; i++) {
            assert_true(span_compare(*items[i - 1].name, *items[i].name) <= 0);
            index_sum += (size_t)(items[i].name - names);
        }
        assert_int_equal(index_sum, COUNT * (COUNT - 1) / 2);
    }
}

static void batches_give_the_same_md5s(void **state)
{
    (void)state;
    char text[300];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof(text); i++)
        text[i] = (char)next_random(&random);
    for (size_t length = 0; length < sizeof(text); length++) {
        const size_t count = length % MD5_BATCH + 1;
        struct span names[MD5_BATCH];
        uint64_t md5s[MD5_BATCH];
        for (size_t i = 0; i < count; i++)
            names[i] = (struct span){text, i ? next_random(&random) % sizeof(text) : length};
        name_md5_batch(names, count, md5s);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(md5s[i], name_md5(names[i]));
    }
}

static void vector_loops_reach_every_word(void **state)
{
    (void)state;
    enum {
        BLOCKS = 5,
        WORDS = BLOCKS * SIMD_BLOCK_WORDS
    };
    for (size_t place = 0; place < WORDS; place++) {
        char unaligned[1 + WORDS * 8] = {0};
        store_u64(unaligned + 1 + place * 8, 5);
        struct sparse_words sparse = {(uint64_t[WORDS]){0}, (size_t[BLOCKS]){0}, 0, 0};
        simd_gather_blocks(&sparse, unaligned + 1, BLOCKS, 0);
        assert_int_equal(sparse.count, 1);
        assert_int_equal(sparse.bits, 5);
        uint64_t sums[WORDS] = {0};
        simd_add_blocks(sums, &sparse);
        assert_int_equal(sums[place], 5);
    }
}

static void records_differ_only_under_the_mask(void **state)
{
    (void)state;
    enum {
        RECORDS = 19,
        WORDS = 9
    };
    uint64_t mask[WORDS];
    memset(mask, 0xff, sizeof(mask));
    mask[4] = 0;
    const uint64_t zeros[RECORDS * WORDS] = {0};
    for (size_t place = 0; place < ARRAY_SIZE(zeros); place++) {
        uint64_t other[RECORDS * WORDS] = {0};
        other[place] = UINT64_C(1) << 63;
        assert_int_equal(simd_records_equal(zeros, other, RECORDS, mask, sizeof(mask)),
                         place % WORDS == 4);
    }
}

static struct error *fail_from_40(void *context, size_t index, unsigned worker)
{
    (void)context;
    (void)worker;
    return index < 40 ? NULL : error_new(ERROR_USAGE, "%zu", index);
}

static void the_earliest_error_wins(void **state)
{
    (void)state;
    struct error *const error = parallel_for(100, 8, fail_from_40, NULL);
    assert_string_equal(error->message, "40");
    error_free(error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(name_md5_is_the_low_half),
        cmocka_unit_test(cursor_failure_sticks),
        cmocka_unit_test(numbers_parse_in_llvms_bases),
        cmocka_unit_test(map_keeps_every_index_of_a_key),
        cmocka_unit_test(names_sort_like_memcmp),
        cmocka_unit_test(batches_give_the_same_md5s),
        cmocka_unit_test(vector_loops_reach_every_word),
        cmocka_unit_test(records_differ_only_under_the_mask),
        cmocka_unit_test(the_earliest_error_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
