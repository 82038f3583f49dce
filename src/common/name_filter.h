/* Chooses functions by name, with POSIX extended regular expressions. A zeroed filter keeps all. */
#pragma once

#include "base/error.h"
#include "base/regex.h"
#include "base/span.h"

struct name_pattern {
    struct span text; /* borrowed; empty if there is no pattern */
    uint64_t md5;     /* of the text, taken as a name */
    bool is_regex;
    regex_t regex;
};

struct name_filter {
    struct name_pattern keep, drop;
};

/*
 * Either pattern may be NULL or empty, and both must outlive the filter. One that starts with '?'
 * is part of a name in MSVC's mangling, and stands for itself.
 */
MUST_CHECK struct error *name_filter_compile(struct name_filter *filter, const char *keep,
                                             const char *drop);

static inline bool name_filter_is_set(const struct name_filter *filter)
{
    return filter->keep.text.size || filter->drop.text.size;
}

bool name_filter_keeps(const struct name_filter *filter, struct span name);

/* For a name known only by its MD5: a pattern may match `digits`, or be the very name. */
bool name_filter_keeps_md5(const struct name_filter *filter, struct span digits, uint64_t md5);

void name_filter_destroy(struct name_filter *filter);
