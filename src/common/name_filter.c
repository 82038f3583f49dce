#include "common/name_filter.h"

#include "base/hash.h"
#include "base/number.h"

#include <limits.h>

static struct error *compile(struct name_pattern *pattern, const char *text)
{
    pattern->text = span_of(text);
    pattern->md5 = name_md5(pattern->text);
    if (!*text || *text == '?')
        return NULL;
    const int failure = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
    pattern->is_regex = failure == 0;
    if (pattern->is_regex)
        return NULL;
    char cause[128];
    regerror(failure, &pattern->regex, cause, sizeof(cause));
    return error_new(ERROR_USAGE, "'%s' is not a regular expression: %s", text, cause);
}

struct error *name_filter_compile(struct name_filter *filter, const char *keep, const char *drop)
{
    TRY(compile(&filter->keep, keep ?: ""));
    return compile(&filter->drop, drop ?: "");
}

/* `md5` is NULL for a name whose text is known. */
static bool matches(const struct name_pattern *pattern, struct span name, const uint64_t *md5)
{
    if (md5 && *md5 == pattern->md5)
        return true;
    if (!pattern->is_regex)
        return span_contains(name, pattern->text);
    regmatch_t range = {0, (regoff_t)MIN(name.size, INT_MAX)};
    return regexec(&pattern->regex, name.data, 1, &range, REG_STARTEND) == 0;
}

static bool keeps(const struct name_filter *filter, struct span name, const uint64_t *md5)
{
    return (!filter->keep.text.size || matches(&filter->keep, name, md5)) &&
           (!filter->drop.text.size || !matches(&filter->drop, name, md5));
}

bool name_filter_keeps(const struct name_filter *filter, struct span name)
{
    return keeps(filter, name, NULL);
}

bool name_filter_keeps_md5(const struct name_filter *filter, struct span digits, uint64_t md5)
{
    return keeps(filter, digits, &md5);
}

void name_filter_destroy(struct name_filter *filter)
{
    if (filter->keep.is_regex)
        regfree(&filter->keep.regex);
    if (filter->drop.is_regex)
        regfree(&filter->drop.regex);
    *filter = (struct name_filter){0};
}
