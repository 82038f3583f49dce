/* Chooses functions by name, with POSIX extended regular expressions. A zeroed filter keeps all. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <regex.h>

struct name_filter {
    regex_t keep, drop;
    bool has_keep, has_drop;
};

/* Either pattern may be NULL or empty. */
MUST_CHECK struct error *name_filter_compile(struct name_filter *filter, const char *keep,
                                             const char *drop);

static inline bool name_filter_is_set(const struct name_filter *filter)
{
    return filter->has_keep || filter->has_drop;
}

bool name_filter_keeps(const struct name_filter *filter, struct span name);

void name_filter_destroy(struct name_filter *filter);
