/* Takes an object through every view and report of coverage, with counts made up from its bytes. */
#pragma once

#include "coverage/ops/count.h"
#include "coverage/ops/line_index.h"
#include "coverage/ops/load.h"
#include "coverage/ops/select.h"
#include "coverage/report/export_json.h"
#include "coverage/report/lcov.h"
#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MADE_UP_COUNTERS = 64,
    MOST_LINES_EXPORTED = 10000,
};

static struct error *make_up_profile(const struct coverage *coverage, struct span bytes,
                                     struct profile *profile)
{
    uint64_t *const counters = arena_new(&profile->arena, uint64_t, MADE_UP_COUNTERS);
    TRY_ALLOC(counters);
    for (size_t i = 0; i < MADE_UP_COUNTERS; i++)
        counters[i] = (uint8_t)bytes.data[bytes.size - 1 - i % bytes.size] % 4;
    vector_for_each(record, &coverage->records) {
        const struct function function = {.name = record->instantiation.name,
                                          .name_md5 = record->instantiation.name_md5,
                                          .hash = record->instantiation.hash,
                                          .counters = counters,
                                          .counter_count = MADE_UP_COUNTERS,
                                          .bitmap = (uint8_t *)bytes.data,
                                          .bitmap_size = (uint32_t)MIN(bytes.size, 64)};
        TRY_ALLOC(vector_push(&profile->functions, function));
    }
    return NULL;
}

static struct error *view_everything(const struct coverage *coverage)
{
    AUTO(view) view = {0}, inner = {0};
    AUTO(buffer) out = {0};
    vector_for_each(file, &coverage->files) {
        TRY(view_file(&view, coverage, *file));
        vector_for_each(expansion, &view.expansions)
            TRY(view_expansion(&inner, coverage, *expansion));
        vector_for_each(group, &view.groups)
            TRY(view_function(&inner, coverage, group->whole ? group->whole : group->members[0]));
        if (!view.lines.count || view.lines.items[view.lines.count - 1].last < MOST_LINES_EXPORTED)
            TRY(lcov_write_record(&out, coverage, &view, &(struct lcov_options){0}));
    }
    return json_export("/dev/null", coverage, &coverage->files, &(struct json_export_options){0});
}

static struct error *check_rules(const char *path, struct span bytes, struct coverage_rules rules)
{
    const struct warnings silence = {0};
    AUTO(coverage) coverage = {.rules = rules, .threads = 1};
    TRY(coverage_load(&coverage, &(struct coverage_input){path, NULL}, 1,
                      &(struct coverage_load_options){0}, &silence));
    AUTO(profile) profile = {0};
    TRY(make_up_profile(&coverage, bytes, &profile));
    TRY(coverage_add_counts(&coverage, &profile, NULL, 0));
    TRY(coverage_finish(&coverage, &silence));
    AUTO(line_index) index = {0};
    AUTO_FREE struct ran_lines_vector lines = {0};
    TRY(line_index_build(&index, &coverage));
    TRY(line_index_query(&index, &profile, 0, &lines));
    return view_everything(&coverage);
}

static void check_coverage(struct span bytes)
{
    const int descriptor = memfd_create("object", 0);
    if (descriptor < 0 || write(descriptor, bytes.data, bytes.size) != (ssize_t)bytes.size)
        abort();
    char path[32];
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    error_free(check_rules(path, bytes, (struct coverage_rules){0}));
    error_free(check_rules(path, bytes, (struct coverage_rules){true, bytes.size % 3}));
    close(descriptor);
}
