#include "count/ops/staleness.h"

#include "base/folder.h"
#include "base/hash.h"
#include "count/ops/correlate_probes.h"
#include "object/binary_set.h"

#define SHORT_HASH_MASK (UINT64_MAX >> 4)

enum {
    MOST_WARNINGS = 5
};

static struct error *read_probes(struct probe_table *table, const char *path,
                                 const struct warnings *warnings)
{
    AUTO(object_file) file = {0};
    TRY(object_file_open(&file, path));
    TRY(error_note(probe_table_begin(table, &file),
                   "build it with the flags that the profile came from, such as "
                   "-fprofile-generate, and not with -fprofile-use"));
    const struct probe_sections *const kinds[] = {&loaded_probe_sections, &unloaded_probe_sections};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (object_file_holds(&file, kinds[i]->records))
            TRY(probes_from_sections(table, &file, kinds[i], 0));
    if (table->probes.count)
        return NULL;
    if (!object_file_holds(&file, SECTION_DEBUG_INFO))
        return error_note(
            error_new(ERROR_MISMATCH, "%s: its functions were stripped from it", path),
            "pass the unstripped binary");
    const struct dwarf_probe_options options = {.max_warnings = MOST_WARNINGS,
                                                .warnings = warnings};
    return probes_from_dwarf(table, &file, &options);
}

static uint64_t hash_without_folder(struct span name)
{
    const struct span file = symbol_split_name(name).file;
    const char *const slash = memrchr(file.data, '/', file.size);
    return hash_span(span_from(name, slash ? (size_t)(slash - name.data) + 1 : 0));
}

static struct error *add_binary(struct build *build, const char *path,
                                const struct warnings *warnings)
{
    AUTO(probe_table) table = {.names = &build->names};
    TRY(read_probes(&table, path, warnings));
    vector_for_each(probe, &table.probes) {
        const size_t index = build->functions.count;
        TRY_ALLOC(map_add(&build->by_name, probe->symbol.md5, index) &&
                  vector_push(&build->functions, *probe));
        if (symbol_split_name(probe->symbol.name).file.size)
            TRY_ALLOC(map_add(&build->statics, hash_without_folder(probe->symbol.name), index));
    }
    return NULL;
}

struct error *build_add_path(struct build *build, const char *path, const struct warnings *warnings)
{
    if (!is_folder(path))
        return add_binary(build, path, warnings);
    AUTO(binary_set) found = {0};
    TRY(binary_set_add(&found, path, warnings));
    const size_t before = build->functions.count;
    vector_for_each(binary, &found.binaries) {
        AUTO(object_file) file = {0};
        TRY(object_file_open(&file, binary->path));
        if (!object_file_holds(&file, SECTION_COUNTERS))
            continue;
        /* A stripped copy may lie beside the binary that has all that is needed. */
        struct error *const error = add_binary(build, binary->path, warnings);
        if (error && error->code != ERROR_MISMATCH)
            return error;
        if (error)
            warning(warnings, "%s", error->message);
        error_free(error);
    }
    if (build->functions.count > before)
        return NULL;
    return error_new(ERROR_USAGE, "%s: the folder holds no instrumented binary", path);
}

void build_destroy(struct build *build)
{
    name_cache_destroy(&build->names);
    vector_destroy(&build->functions);
    map_destroy(&build->by_name);
    map_destroy(&build->statics);
}

/*
 * Clang 22 shortens front-end hashes, but still matches an older profile's long ones. A binary's
 * counters may include a timestamp, whose size only the profile's variant tells.
 */
static bool fits(const struct profile *profile, const struct function *function,
                 const struct raw_function *built)
{
    const uint64_t variant = profile->variant;
    const uint32_t timestamp = variant & VARIANT_TEMPORAL ? 8 / raw_counter_size(variant) : 0;
    const bool same_hash =
        built->hash == function->hash ||
        (!(variant & VARIANT_IR) && built->hash == (function->hash & SHORT_HASH_MASK));
    return same_hash && (built->counter_count == function->counter_count ||
                         built->counter_count == function->counter_count + timestamp);
}

static struct error *add_misfit(struct staleness *staleness, struct misfit misfit)
{
    TRY_ALLOC(vector_push(&staleness->misfits, misfit));
    staleness->counts[misfit.fate]++;
    return NULL;
}

static int compare_to_name(const void *name, const void *function)
{
    return span_compare(*(const struct span *)name, ((const struct function *)function)->name);
}

static bool has_function(const struct profile *profile, struct span name)
{
    return bsearch(&name, profile->functions.items, profile->functions.count,
                   sizeof(struct function), compare_to_name);
}

/* Looks for a function that is gone under another folder. The least change of its path wins. */
static struct error *find_move(struct staleness *staleness, const struct profile *profile,
                               const struct build *build, const struct weighed_function *gone)
{
    const struct span file = symbol_split_name(gone->function->name).file;
    struct prefix_move best = {0};
    struct map_search search =
        map_search(&build->statics, hash_without_folder(gone->function->name));
    for (size_t index; file.size && map_next(&search, &index);) {
        const struct raw_function *const built = &build->functions.items[index];
        const struct prefix_move move =
            prefix_move_between(file, symbol_split_name(built->symbol.name).file);
        if (fits(profile, gone->function, built) && !has_function(profile, built->symbol.name) &&
            (!best.from.data || move.from.size < best.from.size))
            best = move;
    }
    if (!best.from.data)
        return NULL;
    staleness->has_bare_names |= !memchr(file.data, '/', file.size);
    const struct prefix_move *known = NULL;
    vector_for_each(move, &staleness->moves)
        if (span_equal(move->from, best.from))
            known = move;
    TRY_ALLOC(known || vector_push(&staleness->moves, best));
    if (known && !span_equal(known->to, best.to)) /* a folder can move to one place only */
        return NULL;
    staleness->moved_count++;
    staleness->moved += (double)gone->weight;
    return NULL;
}

/* Sets `profiled` for each built function of that name. */
static struct error *judge(struct staleness *staleness, const struct profile *profile,
                           const struct build *build, const struct weighed_function *weighed,
                           bool *profiled)
{
    const struct function *const function = weighed->function;
    bool is_built = false, matches = false;
    struct map_search search = map_search(&build->by_name, function->name_md5);
    for (size_t index; map_next(&search, &index);) {
        is_built = profiled[index] = true;
        matches |= fits(profile, function, &build->functions.items[index]);
    }
    staleness->matching += matches;
    if (matches || (!is_built && weighed->weight == 0))
        return NULL;
    staleness->lost += (double)weighed->weight;
    if (!is_built)
        TRY(find_move(staleness, profile, build, weighed));
    return add_misfit(staleness, (struct misfit){is_built ? FATE_STALE : FATE_GONE, function->name,
                                                 weighed->weight});
}

static int compare_misfits(const void *left, const void *right)
{
    const struct misfit *const a = left, *const b = right;
    return COMPARE(a->fate == FATE_MISSING, b->fate == FATE_MISSING)
               ?: COMPARE(b->weight, a->weight) ?: span_compare(a->name, b->name);
}

/* A profile may hold two passes of instrumentation, but a binary holds one. */
static bool is_second_pass(const struct profile *profile, const struct build *build)
{
    return profile->variant & VARIANT_CONTEXT_SENSITIVE && build->functions.count &&
           build->functions.items[0].hash & HASH_CONTEXT_SENSITIVE;
}

static bool is_first_of_name(const struct build *build, size_t index)
{
    size_t first = index;
    map_find(&build->by_name, build->functions.items[index].symbol.md5, &first);
    return first == index;
}

struct error *staleness_measure(struct staleness *staleness, const struct profile *profile,
                                const struct build *build)
{
    AUTO(ranking) ranking = {0};
    TRY(ranking_build(&ranking, profile, is_second_pass(profile, build)));
    staleness->total = ranking.total;
    AUTO_FREE bool *profiled = calloc(build->functions.count + 1, sizeof(*profiled));
    TRY_ALLOC(profiled);
    vector_for_each(weighed, &ranking.functions)
        TRY(judge(staleness, profile, build, weighed, profiled));
    for (size_t i = 0; i < build->functions.count; i++) {
        const struct raw_function *const built = &build->functions.items[i];
        if (!profiled[i] && is_first_of_name(build, i))
            TRY(add_misfit(staleness, (struct misfit){FATE_MISSING, built->symbol.name,
                                                      built->counter_count}));
    }
    vector_sort(&staleness->misfits, compare_misfits);
    return NULL;
}

void staleness_destroy(struct staleness *staleness)
{
    vector_destroy(&staleness->misfits);
    vector_destroy(&staleness->moves);
}
