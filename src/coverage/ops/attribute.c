#include "coverage/ops/attribute.h"

#include "base/hash.h"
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

static bool all_objects_ran(const struct coverage *coverage, const struct binary_sum *sum)
{
    vector_for_each(object, &sum->objects) {
        bool is_listed = false;
        vector_for_each(id, &sum->profile.binary_ids)
            is_listed |= span_equal(*id, coverage->objects.items[*object].build_id);
        if (!is_listed)
            return false;
    }
    return true;
}

/* Each program that ran has entered its `main`, and then took the one path that was counted. */
static bool is_main_with_one_path(const struct function *function)
{
    return span_equal(function->name, SPAN("main")) && function->counters[0] > 1 &&
           function_total(function) == function->counters[0];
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
        const struct function function = sum->profile.functions.items[i];
        if (claims[i].other) {
            if (!is_main_with_one_path(&function) || !all_objects_ran(coverage, sum)) {
                example = claims[i];
                continue;
            }
            function.counters[0] = 1;
        }
        sum->profile.functions.items[kept++] = function;
    }
    sum->profile.functions.count = kept;
    sum->lost_counts |= kept < count;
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

/* Another file that gives its local functions the same prefix, if `function` has its own file's. */
static const struct covered_file *find_like_named_file(const struct coverage *coverage,
                                                       const struct instantiation *function)
{
    const struct covered_file *const file = instantiation_file(function);
    const char *const name = basename(file->path.data);
    struct span rest = function->name, prefix;
    if (span_cut(&rest, ':', &prefix) && !span_equal(prefix, span_of(name)))
        return NULL; /* it is a header's, and so the same function in each file */
    vector_for_each(other, &coverage->all_files)
        if (*other != file && strcmp(basename((*other)->path.data), name) == 0)
            return *other;
    return NULL;
}

/* The linker keeps one mapping for each name, and profiles add up what has one name and hash. */
static struct error *drop_namesakes(const struct coverage *coverage, struct binary_sum *sum,
                                    const struct warnings *warnings)
{
    AUTO(map) by_name = {0};
    AUTO(map) dropped = {0};
    for (size_t i = 0; i < sum->namesakes.count; i++)
        TRY_ALLOC(map_add(&by_name, sum->namesakes.items[i].name_md5, i));
    const struct covered_object *const object = &coverage->objects.items[sum->objects.items[0]];
    vector_for_each(place, &object->records) {
        const struct instantiation *const function = &coverage->records.items[*place].instantiation;
        struct map_search search = map_search(&by_name, function->name_md5);
        const struct covered_file *other = NULL;
        for (size_t i; map_next(&search, &i) && (other = find_like_named_file(coverage, function));)
            TRY_ALLOC(map_add(&dropped, hash_pair(search.key, sum->namesakes.items[i].hash), 0));
        sum->lost_counts |= other != NULL;
        if (other)
            warning(
                warnings,
                "%s has two static functions named %.*s, in files such as %s and %s, and its "
                "coverage mapping cannot tell them apart; rename one, or have 'cov run --build' "
                "compile each file by itself",
                object->path, SPAN_ARGS(function->name), instantiation_file(function)->path.data,
                other->path.data);
    }
    size_t kept = 0, unused;
    vector_for_each(function, &sum->profile.functions)
        if (!map_find(&dropped, hash_pair(function->name_md5, function->hash), &unused))
            sum->profile.functions.items[kept++] = *function;
    sum->profile.functions.count = kept;
    return NULL;
}

struct error *attribute_sum(struct coverage *coverage, struct binary_sum *sum,
                            const struct warnings *warnings)
{
    if (sum->objects.count == 0)
        return NULL;
    if (sum->namesakes.count)
        TRY(drop_namesakes(coverage, sum, warnings));
    if (sum->objects.count > 1)
        TRY(drop_ambiguous(coverage, sum, warnings));
    return coverage_add_counts(coverage, &sum->profile, sum->objects.items, sum->objects.count);
}
