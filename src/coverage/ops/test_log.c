#include "coverage/ops/test_log.h"

#include "base/hash.h"
#include "base/lock.h"

/* The outcomes of one run, gathered outside the lock. */
struct run_outcomes {
    VECTOR(struct keyed_outcome) list;
    struct arena counters;
};

struct keyed_outcome {
    struct outcome outcome;
    uint64_t key;
};

static void run_outcomes_destroy(struct run_outcomes *run)
{
    vector_destroy(&run->list);
    arena_destroy(&run->counters);
}

static struct error *gather(struct run_outcomes *run, const struct function *function,
                            uint64_t *counters, uint32_t sum, uint64_t place)
{
    const struct outcome outcome = {
        function->name_md5, function->hash, counters, function->counter_count, sum, place, 0};
    const uint64_t contents = hash_bytes(counters, function->counter_count * sizeof(*counters));
    const uint64_t key = hash_pair(hash_pair(contents, function->name_md5), place);
    TRY_ALLOC(vector_push(&run->list, (struct keyed_outcome){outcome, hash_pair(key, sum)}));
    return NULL;
}

static bool outcomes_equal(const struct outcome *a, const struct outcome *b)
{
    return a->name_md5 == b->name_md5 && a->hash == b->hash && a->sum == b->sum &&
           a->place == b->place && a->counter_count == b->counter_count &&
           memcmp(a->counters, b->counters, a->counter_count * sizeof(*a->counters)) == 0;
}

static struct error *intern_outcome(struct test_log *log, const struct keyed_outcome *wanted,
                                    size_t *index)
{
    struct map_search search = map_search(&log->outcomes_by_contents, wanted->key);
    while (map_next(&search, index))
        if (outcomes_equal(&log->outcomes.items[*index], &wanted->outcome))
            return NULL;
    struct outcome copy = wanted->outcome;
    copy.counters = arena_copy(&log->arena, copy.counters, copy.counter_count * sizeof(uint64_t));
    *index = log->outcomes.count;
    TRY_ALLOC(copy.counters && *index < UINT32_MAX && vector_push(&log->outcomes, copy) &&
              map_add(&log->outcomes_by_contents, wanted->key, *index));
    return NULL;
}

static struct error *intern_test(struct test_log *log, struct span name, size_t *index)
{
    struct map_search search = map_search(&log->tests_by_name, hash_span(name));
    while (map_next(&search, index))
        if (span_equal(log->tests.items[*index].name, name))
            return NULL;
    const struct logged_test test = {.name = arena_copy_span(&log->arena, name)};
    *index = log->tests.count;
    TRY_ALLOC(test.name.data && vector_push(&log->tests, test) &&
              map_add(&log->tests_by_name, search.key, *index));
    return NULL;
}

static struct error *add_run(struct test_log *log, struct span name, const struct run_outcomes *run)
{
    HOLD_LOCK(&log->lock);
    size_t index;
    TRY(intern_test(log, name, &index));
    struct logged_test *const test = &log->tests.items[index];
    TRY_ALLOC(vector_reserve(&test->outcomes, test->outcomes.count + run->list.count));
    log->run_count++;
    vector_for_each(wanted, &run->list) {
        TRY(intern_outcome(log, wanted, &index));
        struct outcome *const outcome = &log->outcomes.items[index];
        if (outcome->last_run != log->run_count)
            test->outcomes.items[test->outcomes.count++] = (uint32_t)index;
        outcome->last_run = log->run_count;
    }
    return NULL;
}

static uint64_t stored_counter(const struct raw_view *view, size_t index)
{
    if (view->variant & VARIANT_BYTE_COVERAGE)
        return coverage_byte_is_set((uint8_t)view->counters.data[index]);
    return load_uint(view->counters.data + index * 8, 8, view->layout.big_endian);
}

struct error *test_log_add_raw(struct test_log *log, struct span test, uint32_t sum,
                               const struct raw_binary *binary, const struct raw_view *view)
{
    AUTO(run_outcomes) run = {0};
    vector_for_each(function, &binary->profile.functions) {
        const size_t first = (size_t)(function->counters - binary->counters);
        uint64_t any = 0;
        for (size_t i = 0; i < function->counter_count; i++)
            any |= stored_counter(view, first + i);
        if (!any)
            continue;
        uint64_t *const counters =
            arena_alloc(&run.counters, function->counter_count * sizeof(*counters));
        TRY_ALLOC(counters);
        for (size_t i = 0; i < function->counter_count; i++)
            counters[i] = stored_counter(view, first + i);
        TRY(gather(&run, function, counters, sum, first));
    }
    return add_run(log, test, &run);
}

struct error *test_log_add_profile(struct test_log *log, struct span test, uint32_t sum,
                                   const struct profile *profile)
{
    AUTO(run_outcomes) run = {0};
    vector_for_each(function, &profile->functions)
        if (function_ran(function))
            TRY(gather(&run, function, function->counters, sum, 0));
    return add_run(log, test, &run);
}

void test_log_destroy(struct test_log *log)
{
    vector_for_each(test, &log->tests)
        vector_destroy(&test->outcomes);
    vector_destroy(&log->tests);
    vector_destroy(&log->outcomes);
    map_destroy(&log->tests_by_name);
    map_destroy(&log->outcomes_by_contents);
    arena_destroy(&log->arena);
    *log = (struct test_log){0};
}
