/* Chooses functions by name, with POSIX extended regular expressions. A zeroed filter keeps all. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <regex.h>

struct name_filter {
    regex_t keep, drop;
    bool has_keep, has_drop;
    uint64_t keep_md5, drop_md5; /* of the patterns, taken as names */
};

/* Either pattern may be NULL or empty. */
MUST_CHECK struct error *name_filter_compile(struct name_filter *filter, const char *keep,
                                             const char *drop);

static inline bool name_filter_is_set(const struct name_filter *filter)
{
    return filter->has_keep || filter->has_drop;
}

bool name_filter_keeps(const struct name_filter *filter, struct span name);

/* For a name known only by its MD5: a pattern may match `digits`, or be the very name. */
bool name_filter_keeps_md5(const struct name_filter *filter, struct span digits, uint64_t md5);

void name_filter_destroy(struct name_filter *filter);
