/* `show` for count profiles. The wording and spacing are LLVM's, since scripts parse them. */
#pragma once

#include "base/buffer.h"
#include "base/warn.h"
#include "count/model/profile.h"

struct show_options {
    /* Which functions. */
    bool all_functions;
    const char *function; /* part of a name, or NULL */
    bool context_sensitive;
    uint64_t value_cutoff;

    /* What of each. */
    bool counts;
    bool values[VALUE_KIND_COUNT];

    /* In place of the details. */
    bool text;
    bool covered;
    bool list_below_cutoff;

    /* After the summary. */
    uint64_t top;
    bool hot_functions;
    bool detailed_summary;
    const uint32_t *cutoffs; /* ascending; none for the default ones */
    size_t cutoff_count;
    bool binary_ids;
    bool version;
    bool traces;
};

/* The lists that a function can be in. Text and JSON both choose by them. */
enum {
    SHOW_IN_DETAILS = 1, /* --function or --all-functions asks for it */
    SHOW_IN_RANKING = 2, /* it competes for --topn and --hot-func-list */
    SHOW_IN_NAMES = 4,   /* --covered or --list-below-cutoff lists it */
};

unsigned show_lists_of(const struct show_options *options, const struct function *function);

/* `version` is that of the file that the profile was read from. */
MUST_CHECK struct error *show_profile(const struct profile *profile, uint64_t version,
                                      const struct show_options *options,
                                      const struct warnings *warnings, struct buffer *out);
