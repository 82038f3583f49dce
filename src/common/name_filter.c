#include "common/name_filter.h"

#include "base/hash.h"

static struct error *compile(struct name_pattern *pattern, const char *text)
{
    pattern->text = span_of(text);
    pattern->md5 = name_md5(pattern->text);
    if (!*text || *text == '?')
        return NULL;
    TRY(regex_compile(&pattern->regex, text));
    pattern->is_regex = true;
    return NULL;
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
    return pattern->is_regex ? regex_matches(&pattern->regex, name)
                             : span_contains(name, pattern->text);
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
