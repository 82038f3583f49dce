#include "jobs/llvm_cov/patterns.h"

struct error *pattern_list_compile(struct pattern_list *list, const char *const *texts,
                                   size_t count)
{
    TRY_ALLOC(vector_reserve(list, count));
    for (size_t i = 0; i < count; i++) {
        /* Scripts pass an empty one for "none", and in LLVM it matches nothing. */
        if (!*texts[i])
            continue;
        TRY(regex_compile(&list->items[list->count], texts[i]));
        list->count++;
    }
    return NULL;
}

bool pattern_list_matches(const struct pattern_list *list, struct span text)
{
    vector_for_each(regex, list)
        if (regex_matches(regex, text))
            return true;
    return false;
}

void pattern_list_destroy(struct pattern_list *list)
{
    vector_for_each(regex, list)
        regfree(regex);
    vector_destroy(list);
}
