#include "ops/name_filter.h"

#include "base/hash.h"
#include "base/number.h"

#include <limits.h>

static struct error *compile(regex_t *regex, const char *pattern, bool *compiled)
{
    if (!pattern || !*pattern)
        return NULL;
    const int failure = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    *compiled = failure == 0;
    if (*compiled)
        return NULL;
    char cause[128];
    regerror(failure, regex, cause, sizeof(cause));
    return error_new(ERROR_USAGE, "'%s' is not a regular expression: %s", pattern, cause);
}

struct error *name_filter_compile(struct name_filter *filter, const char *keep, const char *drop)
{
    filter->keep_md5 = name_md5(span_of(keep ?: ""));
    filter->drop_md5 = name_md5(span_of(drop ?: ""));
    TRY(compile(&filter->keep, keep, &filter->has_keep));
    return compile(&filter->drop, drop, &filter->has_drop);
}

static bool matches(const regex_t *regex, struct span name)
{
    regmatch_t range = {0, (regoff_t)MIN(name.size, INT_MAX)};
    return regexec(regex, name.data, 1, &range, REG_STARTEND) == 0;
}

bool name_filter_keeps(const struct name_filter *filter, struct span name)
{
    return (!filter->has_keep || matches(&filter->keep, name)) &&
           (!filter->has_drop || !matches(&filter->drop, name));
}

bool name_filter_keeps_md5(const struct name_filter *filter, struct span digits, uint64_t md5)
{
    return (!filter->has_keep || md5 == filter->keep_md5 || matches(&filter->keep, digits)) &&
           (!filter->has_drop || (md5 != filter->drop_md5 && !matches(&filter->drop, digits)));
}

void name_filter_destroy(struct name_filter *filter)
{
    if (filter->has_keep)
        regfree(&filter->keep);
    if (filter->has_drop)
        regfree(&filter->drop);
    filter->has_keep = filter->has_drop = false;
}
