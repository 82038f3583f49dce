/* `profmill top`: the hottest functions of a merged profile, and where their indirect calls go. */
#pragma once

#include "count/model/profile.h"
#include "output/terminal.h"

struct top_options {
    uint64_t limit; /* 0 for all that ran */
    bool context_sensitive;
    bool of_samples; /* the counters hold samples, which only changes the words */
    bool json;
    struct terminal terminal;
};

MUST_CHECK struct error *report_top(const struct profile *profile,
                                    const struct top_options *options, struct buffer *out);
