/* What can be done to the result of a merge before it is written. */
#pragma once

#include "common/name_filter.h"
#include "common/remapping.h"
#include "count/ops/prefix_map.h"
#include "jobs/merge/merge.h"
#include "jobs/merge/supplement.h"

/* Which functions to keep, and under what names. Zeroed, it changes nothing. */
struct name_edits {
    struct prefix_map prefixes; /* comes first, and is for counts alone */
    struct remapping remapping;
    struct name_filter filter; /* sees the new names */
};

void name_edits_destroy(struct name_edits *edits);

struct merge_edits {
    const char *supplement_path; /* a sample profile that corrects the counts, or NULL */
    struct sample_supplement_options supplement;
    bool random_hotness;  /* makes heap contexts cold or not at random, to test a compiler */
    uint64_t random_seed; /* 0 takes a new one */
};

MUST_CHECK struct error *merge_edit(struct merge_result *result, const struct merge_edits *edits,
                                    const struct name_edits *names,
                                    const struct warnings *warnings);
