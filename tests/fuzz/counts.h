/* The three count profile readers get the same treatment: read, show, merge, write, read back. */
#pragma once

#include "common/file_kind.h"
#include "count/codec/profile_read.h"
#include "count/ops/merger.h"
#include "count/ops/output.h"
#include "count/report/show.h"
#include "fuzz.h"

static const struct warnings silence;

static inline void show_everything(const struct profile *profile)
{
    const struct show_options options = {.all_functions = true,
                                         .counts = true,
                                         .values = {true, true, true},
                                         .top = 3,
                                         .detailed_summary = true,
                                         .binary_ids = true,
                                         .traces = true};
    AUTO(buffer) out = {0};
    succeeded(show_profile(profile, 0, &options, &silence, &out));
}

static inline struct error *merge_and_read_back(struct span contents)
{
    AUTO_MERGER merger = NULL;
    AUTO(profile) sum = {0};
    TRY(merger_create(&(struct merger_options)MERGER_DEFAULTS, &merger));
    TRY(merger_add(merger, &(struct file){.contents = contents}, 1, "first"));
    TRY(merger_add(merger, &(struct file){.contents = contents}, 3, "second"));
    TRY(merger_finish(merger, &sum, &silence));

    AUTO(buffer) text = {0};
    AUTO(buffer) indexed = {0};
    AUTO(profile) again = {0};
    TRY(profile_encode(&sum, &(struct profile_output){.text = true}, &silence, &text));
    TRY(profile_encode(&sum, &(struct profile_output){.text = false}, &silence, &indexed));
    if (!succeeded(profile_read(buffer_contents(&indexed), &again)) ||
        again.functions.count != sum.functions.count)
        abort();
    return NULL;
}

static inline int fuzz_counts(enum file_kind kind, const uint8_t *data, size_t size)
{
    const struct span contents = {(const char *)data, size};
    if (file_kind_of(contents) != kind)
        return -1;
    AUTO(profile) profile = {0};
    if (succeeded(profile_read(contents, &profile))) {
        show_everything(&profile);
        succeeded(merge_and_read_back(contents));
    }
    return 0;
}
