/* The parts of `show` that are about value sites. */
#pragma once

#include "base/buffer.h"
#include "count/model/profile.h"

/* Over the sites of one kind that were shown. Starts zeroed. */
struct site_statistics {
    uint64_t site_count;
    uint64_t value_count;
    VECTOR(uint64_t) histogram; /* how many sites have 1, 2, ... values */
};

MUST_CHECK struct error *show_sites(struct buffer *out, const struct function *function,
                                    enum value_kind kind, const struct symbols *names,
                                    struct site_statistics *statistics);

void show_site_statistics(struct buffer *out, enum value_kind kind,
                          const struct site_statistics *statistics);
