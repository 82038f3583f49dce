#include "jobs/pgo/usage.h"

#include "base/hash.h"

/* Two functions with one key are as unlikely as two names with one MD5, which LLVM accepts. */
static uint64_t function_key(struct span name, uint64_t hash)
{
    return hash_span(name) ^ hash;
}

static struct error *read_messages(const struct path_list *messages, struct map *used)
{
    vector_for_each(message, messages) {
        const char *const name = *message + strlen("Dump Function ");
        const char *const end = strstr(name, " Hash: ");
        if (!end)
            continue;
        const uint64_t hash = strtoull(end + strlen(" Hash: "), NULL, 10);
        TRY_ALLOC(map_add(used, function_key((struct span){name, (size_t)(end - name)}, hash), 0));
    }
    return NULL;
}

struct error *profile_usage_measure(struct profile_usage *usage, const struct profile *profile,
                                    bool context_sensitive, const struct path_list *messages)
{
    AUTO(map) used = {0};
    AUTO(ranking) ranking = {0};
    TRY(read_messages(messages, &used));
    TRY(ranking_build(&ranking, profile, context_sensitive));
    vector_for_each(weighed, &ranking.functions) {
        if (weighed->weight == 0)
            break;
        usage->function_count++;
        usage->total += (double)weighed->weight;
        const struct function *const function = weighed->function;
        if (map_find(&used, function_key(function->name, function->hash), &(size_t){0}))
            usage->used += (double)weighed->weight;
        else
            TRY_ALLOC(vector_push(&usage->unused, *weighed));
    }
    return NULL;
}

void profile_usage_destroy(struct profile_usage *usage)
{
    vector_destroy(&usage->unused);
}
