/* The contracts of profmill.h. */
#include <profmill/profmill.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define OUTPUT "test_api.profdata"

static const char counts[] = "main\n7\n2\n1\n40\n"
                             "idle\n1\n1\n0\n"
                             "work\n9\n1\n5\n"
                             "work\n3\n1\n6\n";

static const char heap[] =
    "---\nHeapProfileRecords:\n"
    "  - GUID: main\n"
    "    AllocSites:\n"
    "      - Callstack:\n"
    "          - { Function: grow, LineOffset: 2, Column: 9, IsInlineFrame: true }\n"
    "          - { Function: main, LineOffset: 5, Column: 3, IsInlineFrame: false }\n"
    "        MemInfoBlock:\n"
    "          AllocCount: 3\n          TotalSize: 96\n"
    "          TotalAccessCount: 11\n          TotalLifetime: 250\n"
    "    CallSites: []\n...\n";

/* The allocation with this number fails; 0 for none. */
static _Thread_local size_t doomed, allocations;

#define WRAP(name, parameters, arguments)                                \
    void *__real_##name parameters;                                      \
    void *__wrap_##name parameters;                                      \
    void *__wrap_##name parameters                                       \
    {                                                                    \
        return ++allocations == doomed ? NULL : __real_##name arguments; \
    }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))

static void succeeds(struct pm_error *error)
{
    if (error)
        fail_msg("%s", pm_error_message(error));
}

static void fails(struct pm_error *error, enum pm_code code, const char *words)
{
    assert_non_null(error);
    if (pm_error_code(error) != code || !strstr(pm_error_message(error), words))
        fail_msg("%d: %s", (int)pm_error_code(error), pm_error_message(error));
    pm_error_free(error);
}

static struct pm_profile *open_text(const char *text)
{
    struct pm_profile *profile;
    succeeds(pm_profile_open_memory(text, strlen(text), NULL, &profile));
    return profile;
}

static struct pm_error *add_text(struct pm_merger *merger, const char *text, uint64_t weight)
{
    return pm_merger_add_memory(merger, text, strlen(text), weight);
}

static struct pm_merger *new_merger(void)
{
    struct pm_merger *merger;
    succeeds(pm_merger_create(NULL, &merger));
    return merger;
}

static struct pm_profile *finish(struct pm_merger *merger)
{
    struct pm_profile *profile;
    succeeds(pm_merger_finish(merger, &profile));
    pm_merger_free(merger);
    return profile;
}

/* Frees the profile. */
static uint64_t count_of_main(struct pm_profile *profile)
{
    struct pm_function function = {.size = sizeof(function)};
    assert_true(pm_profile_find_function(profile, "main", 0, &function));
    const uint64_t count = function.counters[function.counter_count - 1];
    pm_profile_free(profile);
    return count;
}

static void functions_come_in_order(void **state)
{
    (void)state;
    struct pm_profile *const profile = open_text(counts);
    char list[100] = "";
    struct pm_function f = {.size = sizeof(f)};
    for (size_t i = 0; pm_profile_function(profile, i, &f); i++)
        sprintf(strchr(list, '\0'), "%s/%d/%zu/%d ", f.name, (int)f.hash, f.counter_count,
                (int)f.counters[0]);
    assert_string_equal(list, "idle/1/1/0 main/7/2/1 work/3/1/6 work/9/1/5 ");
    pm_profile_free(profile);
}

static void lookup_gives_each_hash_of_a_name(void **state)
{
    (void)state;
    struct pm_profile *const profile = open_text(counts);
    struct pm_function f = {.size = sizeof(f)};
    assert_true(pm_profile_find_function(profile, "work", 0, &f) && f.hash == 3);
    assert_true(pm_profile_find_function(profile, "work", 1, &f) && f.hash == 9);
    assert_false(pm_profile_find_function(profile, "work", 2, &f));
    assert_false(pm_profile_find_function(profile, "work", SIZE_MAX, &f));
    assert_false(pm_profile_find_function(profile, "idle", 1, &f));
    const char *const absent[] = {"", "a", "mai", "mainx", "zz"};
    for (size_t i = 0; i < sizeof(absent) / sizeof(*absent); i++)
        assert_false(pm_profile_find_function(profile, absent[i], 0, &f));
    pm_profile_free(profile);
}

static void heap_sites_have_figures_and_frames(void **state)
{
    (void)state;
    struct pm_profile *const profile = open_text(heap);
    struct pm_heap_site site = {.size = sizeof(site)};
    assert_true(pm_profile_heap_site(profile, 0, &site));
    assert_false(pm_profile_heap_site(profile, 1, &site));
    assert_false(pm_profile_find_heap_site(profile, "other", 0, &site));
    assert_false(pm_profile_find_heap_site(profile, "main", 1, &site));
    assert_true(pm_profile_find_heap_site(profile, "main", 0, &site));
    assert_true(site.allocations == 3 && site.bytes == 96);
    assert_true(site.accesses == 11 && site.lifetime_ms == 250);

    struct pm_frame frame = {.size = sizeof(frame)};
    assert_true(pm_profile_next_frame(profile, &site.stack, &frame));
    assert_true(frame.line_offset == 2 && frame.column == 9 && frame.is_inline);
    assert_true(pm_profile_next_frame(profile, &site.stack, &frame));
    assert_true(frame.guid == 0xdb956436e78dd5faU && !frame.is_inline);
    assert_false(pm_profile_next_frame(profile, &site.stack, &frame));
    assert_false(pm_profile_next_frame(profile, &(uint64_t){UINT64_MAX}, &frame));
    pm_profile_free(profile);
}

static void errors_are_values(void **state)
{
    (void)state;
    struct pm_profile *profile = (void *)&profile;
    fails(pm_profile_open("absent.profraw", NULL, &profile), PM_ERROR_SYSTEM, "absent.profraw: ");
    assert_null(profile);
    fails(pm_profile_open_memory("\x81rforpl\xff", 8, NULL, &profile), PM_ERROR_TRUNCATED,
          "profile in memory: truncated");
    struct pm_error *const error = pm_profile_open_memory("", 0, NULL, &profile);
    assert_non_null(pm_error_note(error));
    fails(error, PM_ERROR_UNSUPPORTED, "empty");
    pm_error_free(NULL);
    pm_profile_free(NULL);
    pm_merger_free(NULL);
}

static void a_bad_input_adds_nothing(void **state)
{
    (void)state;
    struct pm_merger *const merger = new_merger();
    succeeds(add_text(merger, counts, 2));
    fails(add_text(merger, "main\n7\n2\n1\n40\nwork\nnumber\n", 1), PM_ERROR_MALFORMED, "line 7");
    fails(add_text(merger, counts, 0), PM_ERROR_USAGE, "weight");
    succeeds(add_text(merger, counts, 1));
    assert_int_equal(count_of_main(finish(merger)), 120);
}

static void a_merger_gives_one_profile_and_none_after_a_conflict(void **state)
{
    (void)state;
    struct pm_profile *profile;
    struct pm_merger *merger = new_merger();
    succeeds(pm_merger_finish(merger, &profile));
    pm_profile_free(profile);
    fails(add_text(merger, counts, 1), PM_ERROR_USAGE, "has finished");
    fails(pm_merger_finish(merger, &profile), PM_ERROR_USAGE, "has finished");
    pm_merger_free(merger);

    merger = new_merger();
    succeeds(add_text(merger, counts, 1));
    fails(add_text(merger, ":ir\nmain\n7\n1\n1\n", 1), PM_ERROR_CONFLICT, "IR");
    fails(pm_merger_finish(merger, &profile), PM_ERROR_USAGE, "failed");
    assert_null(profile);
    pm_merger_free(merger);
}

static void *add_often(void *merger)
{
    struct pm_error *error = NULL;
    for (int i = 0; i < 200 && !error; i++)
        error = add_text(merger, counts, 1) ?: add_text(merger, heap, 1);
    return error;
}

static void threads_add_at_once(void **state)
{
    (void)state;
    struct pm_merger *const merger = new_merger();
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_often, merger), 0);
    for (size_t i = 0; i < 4; i++) {
        void *error;
        pthread_join(threads[i], &error);
        succeeds(error);
    }
    struct pm_profile *const profile = finish(merger);
    struct pm_heap_site site = {.size = sizeof(site)};
    assert_true(pm_profile_find_heap_site(profile, "main", 0, &site));
    assert_int_equal(site.bytes, 800 * 96);
    assert_int_equal(count_of_main(profile), 800 * 40);
}

static void sparse_writing_leaves_the_profile_whole(void **state)
{
    (void)state;
    struct pm_profile *const whole = open_text(counts), *sparse;
    const struct pm_write_options options = {.size = sizeof(options), .flags = PM_WRITE_SPARSE};
    succeeds(pm_profile_write(whole, OUTPUT, &options));
    succeeds(pm_profile_open(OUTPUT, NULL, &sparse));
    struct pm_function function = {.size = sizeof(function)};
    assert_true(pm_profile_find_function(whole, "idle", 0, &function));
    assert_false(pm_profile_find_function(sparse, "idle", 0, &function));
    pm_profile_free(whole);
    pm_profile_free(sparse);
}

static void memory_needs_no_alignment_and_may_go_away(void **state)
{
    (void)state;
    struct pm_profile *profile = open_text(counts);
    succeeds(pm_profile_write(profile, OUTPUT, NULL));
    pm_profile_free(profile);
    char bytes[4096];
    FILE *const file = fopen(OUTPUT, "rb");
    const size_t size = fread(bytes + 1, 1, sizeof(bytes) - 1, file);
    fclose(file);
    succeeds(pm_profile_open_memory(bytes + 1, size, NULL, &profile));
    explicit_bzero(bytes, sizeof(bytes));
    assert_int_equal(count_of_main(profile), 40);
}

static void options_may_come_from_another_release(void **state)
{
    (void)state;
    struct pm_profile *const profile = open_text(counts);
    struct {
        struct pm_write_options known;
        uint64_t added;
    } newer = {.known.size = sizeof(newer)};
    succeeds(pm_profile_write(profile, OUTPUT, &newer.known));
    newer.added = 1;
    fails(pm_profile_write(profile, OUTPUT, &newer.known), PM_ERROR_UNSUPPORTED, "unknown");

    struct pm_read_options older = {.size = offsetof(struct pm_read_options, binary_count),
                                    .binaries = (const char *[]){"absent"},
                                    .binary_count = 1};
    struct pm_merger *merger;
    succeeds(pm_merger_create(&older, &merger));
    pm_merger_free(merger);
    older.size = sizeof(older);
    fails(pm_merger_create(&older, &merger), PM_ERROR_SYSTEM, "absent");

    const struct pm_write_options flagged = {.size = sizeof(flagged), .flags = 1 << 20};
    fails(pm_profile_write(profile, OUTPUT, &flagged), PM_ERROR_UNSUPPORTED, "0x100000");
    pm_profile_free(profile);
}

static void results_fit_the_callers_struct(void **state)
{
    (void)state;
    struct pm_profile *const profile = open_text(counts);
    struct pm_function older = {.size = offsetof(struct pm_function, hash), .hash = 99};
    assert_true(pm_profile_function(profile, 0, &older));
    assert_true(strcmp(older.name, "idle") == 0 && older.hash == 99);
    struct {
        struct pm_function known;
        uint64_t added;
    } newer = {.known.size = sizeof(newer), .added = 99};
    assert_true(pm_profile_function(profile, 0, &newer.known));
    assert_true(newer.known.size == sizeof(newer) && newer.known.hash == 1 && newer.added == 0);
    pm_profile_free(profile);
}

static void a_struct_without_its_size_is_refused(void **state)
{
    (void)state;
    struct pm_profile *const functions = open_text(counts), *const sites = open_text(heap);
    const size_t sizes[] = {0, sizeof(void *), 41, SIZE_MAX - 7};
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        assert_false(pm_profile_function(functions, 0, &(struct pm_function){.size = sizes[i]}));
        assert_false(pm_profile_heap_site(sites, 0, &(struct pm_heap_site){.size = sizes[i]}));
        uint64_t stack = 1;
        assert_false(pm_profile_next_frame(sites, &stack, &(struct pm_frame){.size = sizes[i]}));
        assert_int_equal(stack, 1);
        const struct pm_write_options options = {.size = sizes[i], .flags = PM_WRITE_TEXT};
        fails(pm_profile_write(functions, OUTPUT, &options), PM_ERROR_USAGE, "sizeof");
    }
    pm_profile_free(functions);
    pm_profile_free(sites);
}

static struct pm_error *merge_and_write(void)
{
    struct pm_merger *merger;
    struct pm_profile *profile = NULL;
    struct pm_error *error = pm_merger_create(NULL, &merger);
    for (int i = 0; i < 2 && !error; i++)
        error = add_text(merger, counts, 1) ?: add_text(merger, heap, 1);
    error = error ?: pm_merger_finish(merger, &profile);
    const struct pm_write_options options = {.size = sizeof(options), .flags = PM_WRITE_SPARSE};
    error = error ?: pm_profile_write(profile, OUTPUT, &options);
    pm_profile_free(profile);
    pm_merger_free(merger);
    return error;
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    allocations = 0;
    succeeds(merge_and_write());
    const size_t needed = allocations;
    assert_true(needed > 20);
    for (size_t number = 1; number <= needed; number++) {
        unlink(OUTPUT);
        allocations = 0;
        doomed = number;
        struct pm_error *const error = merge_and_write();
        doomed = 0;
        fails(error, PM_ERROR_NO_MEMORY, "out of memory");
        assert_int_not_equal(access(OUTPUT, F_OK), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_come_in_order),
        cmocka_unit_test(lookup_gives_each_hash_of_a_name),
        cmocka_unit_test(heap_sites_have_figures_and_frames),
        cmocka_unit_test(errors_are_values),
        cmocka_unit_test(a_bad_input_adds_nothing),
        cmocka_unit_test(a_merger_gives_one_profile_and_none_after_a_conflict),
        cmocka_unit_test(threads_add_at_once),
        cmocka_unit_test(sparse_writing_leaves_the_profile_whole),
        cmocka_unit_test(memory_needs_no_alignment_and_may_go_away),
        cmocka_unit_test(options_may_come_from_another_release),
        cmocka_unit_test(results_fit_the_callers_struct),
        cmocka_unit_test(a_struct_without_its_size_is_refused),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
