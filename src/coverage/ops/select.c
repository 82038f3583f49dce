#include "coverage/ops/select.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "coverage/ops/union.h"
#include "output/function_name.h"

enum {
    MOST_FUNCTIONS_NAMED = 20
};

struct record_list VECTOR_OF(struct function_record *);

/* What is known of a record while the functions are chosen. */
struct candidate {
    uint32_t next_alike; /* the place, plus 1, of the next record of its chain */
    uint32_t chain;      /* the place of the first */
    uint32_t object;     /* in a chain's first: the last object with a record of it, from 1 */
    uint32_t turn;       /* and where that object's list of records to try has it */
    bool is_seen, is_chosen;
};

struct selection {
    struct coverage *coverage;
    struct candidate *candidates; /* one for each record */
    struct record_list list;      /* the records in their order, or those of one object */
    struct map chains;
};

static struct candidate *candidate_of(const struct selection *selection,
                                      const struct function_record *record)
{
    return &selection->candidates[record - selection->coverage->records.items];
}

/* Appends `record` to the chain of those with this key. */
static struct error *chain_record(struct selection *selection, struct function_record *record,
                                  uint64_t key)
{
    const size_t place = (size_t)(record - selection->coverage->records.items);
    struct candidate *const candidate = &selection->candidates[place];
    size_t first = place;
    if (map_find(&selection->chains, key, &first)) {
        candidate->next_alike = selection->candidates[first].next_alike;
        selection->candidates[first].next_alike = (uint32_t)place + 1;
    } else {
        TRY_ALLOC(map_add(&selection->chains, key, place));
    }
    candidate->chain = (uint32_t)first;
    return NULL;
}

static struct function_record *first_alike(const struct selection *selection,
                                           const struct function_record *record)
{
    return &selection->coverage->records.items[candidate_of(selection, record)->chain];
}

static struct function_record *next_alike(const struct selection *selection,
                                          const struct function_record *record)
{
    const uint32_t next = candidate_of(selection, record)->next_alike;
    return next ? &selection->coverage->records.items[next - 1] : NULL;
}

static struct error *choose(struct selection *selection, struct function_record *record)
{
    candidate_of(selection, record)->is_chosen = true;
    TRY_ALLOC(vector_push(&selection->coverage->instantiations, &record->instantiation));
    return NULL;
}

static bool is_dummy(const struct instantiation *function)
{
    const struct mapping *const mapping = function->mapping;
    return function->hash == 0 && mapping->file_count == 1 && mapping->first_counter_slot == 1 &&
           mapping_is_placeholder(mapping) && !mapping->branch_count;
}

/* Of an object's records with one name LLVM keeps the first, unless a real one follows a dummy. */
static struct error *list_first_of_each_name(struct selection *selection, size_t object)
{
    struct coverage *const coverage = selection->coverage;
    struct record_list *const list = &selection->list;
    list->count = 0;
    vector_for_each(place, &coverage->objects.items[object].records) {
        struct function_record *const record = &coverage->records.items[*place];
        struct candidate *const first = &selection->candidates[selection->candidates[*place].chain];
        if (first->object != object + 1) {
            first->object = (uint32_t)object + 1;
            first->turn = (uint32_t)list->count;
            TRY_ALLOC(vector_push(list, record));
        } else if (is_dummy(&list->items[first->turn]->instantiation) &&
                   !is_dummy(&record->instantiation)) {
            list->items[first->turn] = record;
        }
    }
    return NULL;
}

/* Across objects LLVM keeps the first function with a name and a list of paths. */
static struct error *choose_if_new(struct selection *selection, struct map *seen,
                                   struct function_record *record)
{
    const struct instantiation *const function = &record->instantiation;
    const struct mapping *const mapping = function->mapping;
    if (record->lacks_counters ||
        (record->was_entered && mapping_is_placeholder(mapping) && !mapping->branch_count))
        return NULL;
    uint64_t key = hash_span(function->name);
    for (size_t id = 0; id < mapping->file_count; id++)
        key = hash_pair(key, (uintptr_t)function->files[id]);
    size_t unused;
    if (map_find(seen, key, &unused))
        return NULL;
    TRY_ALLOC(map_add(seen, key, 0));
    return choose(selection, record);
}

static struct error *select_as_llvm(struct selection *selection)
{
    struct coverage *const coverage = selection->coverage;
    AUTO(map) seen = {0};
    TRY_ALLOC(map_reserve(&seen, coverage->records.count));
    vector_for_each(record, &coverage->records)
        TRY(chain_record(selection, record, record->instantiation.name_md5));
    for (size_t object = 0; object < coverage->objects.count; object++) {
        TRY(list_first_of_each_name(selection, object));
        vector_for_each(listed, &selection->list) {
            struct candidate *const candidate = candidate_of(selection, *listed);
            const bool was_seen = candidate->is_seen;
            candidate->is_seen = true;
            if (was_seen && candidate->is_chosen)
                continue;
            if ((*listed)->has_other_hash)
                TRY_ALLOC(vector_push(&coverage->mismatched, &(*listed)->instantiation));
            else if (!was_seen)
                TRY(choose_if_new(selection, &seen, *listed));
        }
    }
    return NULL;
}

static bool overlap(const struct instantiation *a, const struct instantiation *b)
{
    const struct extent first = mapping_file_extent(a->mapping, a->mapping->main_id);
    const struct extent second = mapping_file_extent(b->mapping, b->mapping->main_id);
    return position_key(first.start) <= position_key(second.end) &&
           position_key(second.start) <= position_key(first.end);
}

/* Compilers describe a function that they emitted no code for with a record that has no counters.
 */
static bool is_unused(const struct instantiation *function)
{
    return function->mapping->counter_count == 0 && !function->counts;
}

static bool is_superseded(const struct selection *selection, const struct function_record *record)
{
    if (is_unused(&record->instantiation))
        for (const struct function_record *other = first_alike(selection, record); other;
             other = next_alike(selection, other))
            if ((!is_unused(&other->instantiation) || candidate_of(selection, other)->is_chosen) &&
                overlap(&record->instantiation, &other->instantiation))
                return true;
    return false;
}

/*
 * Builds of a function that differ only in straight code have one hash, so each is given the
 * counts of all. They become one function, or those counts would be added to themselves.
 */
static struct error *choose_with_sharers(struct selection *selection,
                                         struct function_record *record)
{
    struct coverage *const coverage = selection->coverage;
    AUTO_VECTOR(const struct instantiation *) sharers = {0};
    TRY_ALLOC(vector_push(&sharers, &record->instantiation));
    candidate_of(selection, record)->is_chosen = true;
    for (const struct function_record *other = first_alike(selection, record); other;
         other = next_alike(selection, other)) {
        struct candidate *const candidate = candidate_of(selection, other);
        if (candidate->is_chosen || !other->shares_counts ||
            other->instantiation.hash != record->instantiation.hash ||
            !overlap(&record->instantiation, &other->instantiation))
            continue;
        candidate->is_chosen = true;
        TRY_ALLOC(vector_push(&sharers, &other->instantiation));
    }
    if (sharers.count == 1)
        return choose(selection, record);
    struct instantiation *const whole = arena_new(&coverage->arena, struct instantiation, 1);
    TRY_ALLOC(whole && vector_push(&coverage->instantiations, whole));
    return instantiation_union(sharers.items, sharers.count, UNION_TAKES_MAX, &coverage->arena,
                               whole);
}

static int by_object_path(const void *left, const void *right)
{
    const struct covered_object *const a = *(const struct covered_object *const *)left;
    const struct covered_object *const b = *(const struct covered_object *const *)right;
    const int order = strcmp(a->path, b->path);
    return order ? order : COMPARE(a, b);
}

/* Lists each record once, in an order that does not depend on that of the inputs. */
static struct error *list_all_records(struct selection *selection)
{
    struct coverage *const coverage = selection->coverage;
    AUTO_VECTOR(const struct covered_object *) objects = {0};
    vector_for_each(object, &coverage->objects)
        TRY_ALLOC(vector_push(&objects, object));
    vector_sort(&objects, by_object_path);
    vector_for_each(object, &objects)
        vector_for_each(place, &(*object)->records) {
            if (selection->candidates[*place].is_seen)
                continue;
            selection->candidates[*place].is_seen = true;
            struct function_record *const record = &coverage->records.items[*place];
            const struct instantiation *const function = &record->instantiation;
            TRY_ALLOC(vector_push(&selection->list, record));
            TRY(chain_record(
                selection, record,
                hash_pair(function->name_md5, (uintptr_t)instantiation_file(function))));
        }
    return NULL;
}

static struct error *select_all_builds(struct selection *selection)
{
    TRY(list_all_records(selection));
    vector_for_each(listed, &selection->list) {
        struct function_record *const record = *listed;
        if (candidate_of(selection, record)->is_chosen || is_superseded(selection, record))
            continue;
        TRY(record->shares_counts ? choose_with_sharers(selection, record)
                                  : choose(selection, record));
    }
    return NULL;
}

static struct error *warn_of_function(const struct instantiation *function, const char *problem,
                                      const struct warnings *warnings)
{
    AUTO(buffer) name = {0};
    function_name_readable(function->name, DEMANGLE_NAME, &name);
    TRY(buffer_check(&name));
    warning(warnings, "%s:%u: %.*s %s", instantiation_file(function)->path.data,
            instantiation_start(function).line, SPAN_ARGS(buffer_contents(&name)), problem);
    return NULL;
}

static struct error *warn_of_counts(struct coverage *coverage, const struct record_list *records,
                                    const struct warnings *warnings)
{
    size_t inconsistent = 0;
    vector_for_each(listed, records) {
        const struct instantiation *const function = &(*listed)->instantiation;
        if (instantiation_file(function)->is_dropped)
            continue;
        const bool is_stale = (*listed)->is_stale && !function->counts;
        if (is_stale)
            TRY_ALLOC(vector_push(&coverage->mismatched, &(*listed)->instantiation));
        if (is_stale && coverage->mismatched.count <= MOST_FUNCTIONS_NAMED)
            TRY(warn_of_function(function,
                                 "counts as not run: the profile has that name only with a "
                                 "different structure, from a stale build or another program",
                                 warnings));
        if ((*listed)->is_inconsistent && ++inconsistent <= MOST_FUNCTIONS_NAMED)
            TRY(warn_of_function(function,
                                 "has counters that give a negative count, as threads, longjmp "
                                 "and fork can; it is unknown how often that code ran, so it shows "
                                 "what the counters prove, or 0",
                                 warnings));
    }
    const size_t stale = coverage->mismatched.count;
    if (stale > MOST_FUNCTIONS_NAMED)
        warning(warnings, "%zu more functions count as not run, for the same reason",
                stale - MOST_FUNCTIONS_NAMED);
    if (inconsistent > MOST_FUNCTIONS_NAMED)
        warning(warnings, "%zu more functions have counters that give a negative count",
                inconsistent - MOST_FUNCTIONS_NAMED);
    return NULL;
}

static struct error *list_by_file(struct coverage *coverage)
{
    vector_for_each(function, &coverage->instantiations)
        for (size_t id = 0; id < (*function)->mapping->file_count; id++) {
            struct covered_file *const file = (*function)->files[id];
            struct instantiation_list *const list = &file->instantiations;
            if (!list->count && !file->is_dropped)
                TRY_ALLOC(vector_push(&coverage->files, file));
            if (!list->count || list->items[list->count - 1] != *function)
                TRY_ALLOC(vector_push(list, *function));
        }
    covered_files_sort(&coverage->files);
    return NULL;
}

static void selection_destroy(struct selection *selection)
{
    free(selection->candidates);
    vector_destroy(&selection->list);
    map_destroy(&selection->chains);
}

struct error *coverage_finish(struct coverage *coverage, const struct warnings *warnings)
{
    AUTO(selection) selection = {.coverage = coverage};
    TRY_ALLOC(selection.candidates = calloc(coverage->records.count + 1, sizeof(struct candidate)));
    TRY_ALLOC(map_reserve(&selection.chains, coverage->records.count));
    if (coverage->rules.as_llvm) {
        TRY(select_as_llvm(&selection));
        if (coverage->mismatched.count)
            warning(warnings, "%zu functions have mismatched data", coverage->mismatched.count);
    } else {
        TRY(select_all_builds(&selection));
        TRY(warn_of_counts(coverage, &selection.list, warnings));
    }
    return list_by_file(coverage);
}
