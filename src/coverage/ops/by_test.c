/*
 * Each distinct outcome of a function is turned into lines once. A test is then the union of its
 * outcomes' lines, which is taken in one bitmap of all lines of the project.
 */
#include "coverage/ops/by_test.h"

#include "base/hash.h"
#include "coverage/ops/line_index.h"

struct file_bits {
    size_t first_word, word_count; /* bit N of these is line N */
    bool is_touched;               /* by the present test */
};

struct test_builder {
    struct project *project;
    struct ran_lines_vector lines; /* of all outcomes in turn */
    size_t *line_starts;           /* for each outcome, and one for the end */

    struct file_bits *files;
    uint64_t *covered, *changed, *ran;
    VECTOR(uint32_t) touched;
    struct line_set ranges;
    VECTOR(struct test_lines) distinct;
    struct map distinct_by_hash;
    struct arena arena;
};

static void test_builder_destroy(struct test_builder *builder)
{
    vector_destroy(&builder->lines);
    vector_destroy(&builder->touched);
    line_set_destroy(&builder->ranges);
    vector_destroy(&builder->distinct);
    map_destroy(&builder->distinct_by_hash);
    arena_destroy(&builder->arena);
}

static struct error *evaluate_outcomes(struct test_builder *builder,
                                       const struct count_store *store)
{
    AUTO(line_index) index = {0};
    TRY(line_index_build(&index, builder->project->coverage));
    size_t *next = builder->line_starts =
        arena_new(&builder->arena, size_t, store->tests.outcomes.count + 1);
    TRY_ALLOC(next);
    AUTO_FREE struct ran_lines_vector lines = {0};
    vector_for_each(outcome, &store->tests.outcomes) {
        const struct binary_sum *const sum = store->sums.items[outcome->sum];
        struct function function = {.name_md5 = outcome->name_md5,
                                    .hash = outcome->hash,
                                    .counters = outcome->counters,
                                    .counter_count = outcome->counter_count};
        const struct profile profile = {.variant = sum->profile.variant,
                                        .functions = {&function, 1, 1}};
        vector_for_each(object, &sum->objects) {
            TRY(line_index_query(&index, &profile, *object, &lines));
            vector_for_each(range, &lines)
                TRY_ALLOC(vector_push(&builder->lines, *range));
        }
        *++next = builder->lines.count;
    }
    return NULL;
}

/* Lines past the file's words are not covered, and are left out. */
static void set_bits(uint64_t *bits, const struct file_bits *file, uint32_t first, uint32_t last)
{
    for (size_t word = first / 64; word <= last / 64 && word < file->word_count; word++) {
        uint64_t mask = UINT64_MAX;
        if (word == first / 64)
            mask <<= first % 64;
        if (word == last / 64)
            mask &= UINT64_MAX >> (63 - last % 64);
        bits[file->first_word + word] |= mask;
    }
}

static struct error *lay_out_bitmaps(struct test_builder *builder)
{
    const struct project *const project = builder->project;
    TRY_ALLOC(builder->files = arena_new(&builder->arena, struct file_bits, project->files.count));
    size_t words = 0;
    for (size_t i = 0; i < project->files.count; i++) {
        const struct line_set *const covered = &project->files.items[i].covered;
        builder->files[i].first_word = words;
        if (covered->count)
            words += builder->files[i].word_count =
                covered->items[covered->count - 1].last / 64 + 1;
    }
    builder->covered = arena_new(&builder->arena, uint64_t, words);
    builder->changed = arena_new(&builder->arena, uint64_t, words);
    builder->ran = arena_new(&builder->arena, uint64_t, words);
    TRY_ALLOC(builder->covered && builder->changed && builder->ran);
    for (size_t i = 0; i < project->files.count; i++) {
        vector_for_each(range, &project->files.items[i].covered)
            set_bits(builder->covered, &builder->files[i], range->first, range->last);
        vector_for_each(range, &project->files.items[i].changed)
            set_bits(builder->changed, &builder->files[i], range->first, range->last);
    }
    return NULL;
}

/* Moves a file's part of the bitmap to `builder->ranges`. */
static struct error *take_ranges(struct test_builder *builder, const struct file_bits *file,
                                 struct project_test *test)
{
    builder->ranges.count = 0;
    for (size_t i = 0; i < file->word_count; i++) {
        const size_t at = file->first_word + i;
        uint64_t word = TAKE(builder->ran[at]) & builder->covered[at];
        if (word & builder->changed[at])
            test->changed_lines += (uint64_t)__builtin_popcountll(word & builder->changed[at]);
        while (word) {
            const uint64_t carried = word + (word & -word); /* clears the lowest run of ones */
            const uint64_t run = word & ~carried;
            const uint32_t base = (uint32_t)i * 64;
            TRY_ALLOC(line_set_append(&builder->ranges, base + (uint32_t)__builtin_ctzll(run),
                                      base + 63 - (uint32_t)__builtin_clzll(run)));
            word &= carried;
        }
    }
    return NULL;
}

static struct error *intern_ranges(struct test_builder *builder, struct test_lines *lines)
{
    const struct line_set *const ranges = &builder->ranges;
    const size_t size = ranges->count * sizeof(*ranges->items);
    struct map_search search =
        map_search(&builder->distinct_by_hash, hash_bytes(ranges->items, size));
    for (size_t i; map_next(&search, &i);) {
        *lines = builder->distinct.items[i];
        if (lines->range_count == ranges->count && memcmp(lines->ranges, ranges->items, size) == 0)
            return NULL;
    }
    lines->range_count = (uint32_t)ranges->count;
    lines->ranges = arena_copy(&builder->project->arena, ranges->items, size);
    TRY_ALLOC(lines->ranges && vector_push(&builder->distinct, *lines) &&
              map_add(&builder->distinct_by_hash, search.key, builder->distinct.count - 1));
    return NULL;
}

static struct error *mark_lines(struct test_builder *builder, const struct logged_test *logged)
{
    builder->touched.count = 0;
    vector_for_each(outcome, &logged->outcomes) {
        for (size_t i = builder->line_starts[*outcome]; i < builder->line_starts[*outcome + 1];
             i++) {
            const struct ran_lines lines = builder->lines.items[i];
            struct file_bits *const file = &builder->files[lines.file];
            set_bits(builder->ran, file, lines.first, lines.last);
            if (!file->is_touched)
                TRY_ALLOC(vector_push(&builder->touched, lines.file));
            file->is_touched = true;
        }
    }
    return NULL;
}

static struct error *add_test(struct test_builder *builder, const struct logged_test *logged)
{
    struct project *const project = builder->project;
    struct project_test test = {.name = arena_copy_span(&project->arena, logged->name)};
    TRY(mark_lines(builder, logged));
    vector_for_each(file, &builder->touched) {
        builder->files[*file].is_touched = false;
        TRY(take_ranges(builder, &builder->files[*file], &test));
        if (builder->ranges.count == 0)
            continue;
        struct test_lines lines;
        TRY(intern_ranges(builder, &lines));
        lines.test = (uint32_t)project->tests.count;
        TRY_ALLOC(vector_push(&project->files.items[*file].tests, lines));
    }
    TRY_ALLOC(test.name.data && vector_push(&project->tests, test));
    return NULL;
}

static int compare_tests(const void *a, const void *b)
{
    return span_compare(((const struct logged_test *)a)->name,
                        ((const struct logged_test *)b)->name);
}

struct error *project_add_tests(struct project *project, const struct count_store *store)
{
    AUTO(test_builder) builder = {.project = project};
    TRY(evaluate_outcomes(&builder, store));
    TRY(lay_out_bitmaps(&builder));
    AUTO_VECTOR(struct logged_test) sorted = {0};
    vector_for_each(test, &store->tests.tests)
        TRY_ALLOC(vector_push(&sorted, *test));
    vector_sort(&sorted, compare_tests);
    vector_for_each(test, &sorted)
        TRY(add_test(&builder, test));
    return NULL;
}
