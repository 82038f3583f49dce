#include "jobs/llvm_cov/patterns.h"

#include "base/number.h"

#include <limits.h>

struct error *pattern_list_compile(struct pattern_list *list, const char *const *texts,
                                   size_t count)
{
    TRY_ALLOC(vector_reserve(list, count));
    for (size_t i = 0; i < count; i++) {
        /* Scripts pass an empty one for "none", and in LLVM it matches nothing. */
        if (!*texts[i])
            continue;
        regex_t *const regex = &list->items[list->count];
        const int failure = regcomp(regex, texts[i], REG_EXTENDED | REG_NOSUB);
        if (failure) {
            char cause[128];
            regerror(failure, regex, cause, sizeof(cause));
            return error_new(ERROR_USAGE, "'%s' is not a regular expression: %s", texts[i], cause);
        }
        list->count++;
    }
    return NULL;
}

bool pattern_list_matches(const struct pattern_list *list, struct span text)
{
    /* Unlike regexec(), this takes a text that does not end in a NUL. */
    const regoff_t size = (regoff_t)MIN(text.size, INT_MAX);
    vector_for_each(regex, list)
        if (re_search(regex, text.data, size, 0, size, NULL) >= 0)
            return true;
    return false;
}

void pattern_list_destroy(struct pattern_list *list)
{
    vector_for_each(regex, list)
        regfree(regex);
    vector_destroy(list);
}
