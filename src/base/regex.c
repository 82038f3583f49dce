#include "base/regex.h"

#include "base/number.h"

#include <limits.h>

struct error *regex_compile(regex_t *regex, const char *pattern)
{
    const int failure = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (!failure)
        return NULL;
    char cause[128];
    regerror(failure, regex, cause, sizeof(cause));
    return error_new(ERROR_USAGE, "'%s' is not a regular expression: %s", pattern, cause);
}

bool regex_matches(const regex_t *regex, struct span text)
{
    /* Unlike regexec(), this takes a text that does not end in a NUL. It locks the pattern. */
    const regoff_t size = (regoff_t)MIN(text.size, INT_MAX);
    return re_search((regex_t *)regex, text.data, size, 0, size, NULL) >= 0;
}
