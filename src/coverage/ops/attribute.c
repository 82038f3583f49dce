#include "coverage/ops/attribute.h"

#include "coverage/ops/count.h"

/* For each function of the sum, the first two records of it that lie in different places. */
struct claim {
    const struct instantiation *first, *other;
};

static bool lie_in_one_place(const struct instantiation *a, const struct instantiation *b)
{
    return instantiation_file(a) == instantiation_file(b) &&
           position_key(instantiation_start(a)) == position_key(instantiation_start(b));
}

static struct error *find_claims(const struct coverage *coverage, const struct binary_sum *sum,
                                 struct claim *claims)
{
    const struct function *const functions = sum->profile.functions.items;
    AUTO(map) by_name = {0};
    for (size_t i = 0; i < sum->profile.functions.count; i++)
        TRY_ALLOC(map_add(&by_name, functions[i].name_md5, i));
    vector_for_each(object, &sum->objects) {
        vector_for_each(place, &coverage->objects.items[*object].records) {
            const struct instantiation *const record =
                &coverage->records.items[*place].instantiation;
            struct map_search search = map_search(&by_name, record->name_md5);
            for (size_t i; map_next(&search, &i);) {
                if (functions[i].hash != record->hash || mapping_is_placeholder(record->mapping))
                    continue;
                if (!claims[i].first)
                    claims[i].first = record;
                else if (!lie_in_one_place(claims[i].first, record))
                    claims[i].other = record;
            }
        }
    }
    return NULL;
}

static struct error *drop_ambiguous(const struct coverage *coverage, struct binary_sum *sum,
                                    const struct warnings *warnings)
{
    const size_t count = sum->profile.functions.count;
    AUTO_FREE struct claim *claims = calloc(count + 1, sizeof(*claims));
    TRY_ALLOC(claims);
    TRY(find_claims(coverage, sum, claims));
    size_t kept = 0;
    struct claim example = {0};
    for (size_t i = 0; i < count; i++) {
        if (claims[i].other)
            example = claims[i];
        else
            sum->profile.functions.items[kept++] = sum->profile.functions.items[i];
    }
    sum->profile.functions.count = kept;
    if (example.other)
        warning(
            warnings,
            "%s: cannot tell whether %.*s ran in %s or in %s, so it counts as not run (%zu such "
            "function%s in all); %s",
            sum->source, SPAN_ARGS(example.first->name),
            instantiation_file(example.first)->path.data,
            instantiation_file(example.other)->path.data, count - kept, plural(count - kept),
            sum->is_raw ? "link with --build-id"
                        : "give the raw files, or the folder that 'cov run --save' writes");
    return NULL;
}

struct error *attribute_sum(struct coverage *coverage, struct binary_sum *sum,
                            const struct warnings *warnings)
{
    if (sum->objects.count == 0)
        return NULL;
    if (sum->objects.count > 1)
        TRY(drop_ambiguous(coverage, sum, warnings));
    return coverage_add_counts(coverage, &sum->profile, sum->objects.items, sum->objects.count);
}
