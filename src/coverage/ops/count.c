#include "coverage/ops/count.h"

#include "base/hash.h"
#include "base/parallel.h"
#include "count/model/hashes.h"
#include "coverage/ops/evaluate.h"
#include "coverage/ops/test_vectors.h"

enum {
    MATCHES_PER_TASK = 512
};

/* What the build ids in the profile say of an object. */
enum authorship {
    WROTE_IT,
    MAY_HAVE_WRITTEN_IT, /* the profile or the object has no id */
    DID_NOT_WRITE_IT,    /* unless it has been linked again since */
};

struct match {
    struct function_record *record;
    const struct function *counted;
};

/* The first record that took a function of the profile. */
struct claim {
    struct function_record *record;
    enum authorship authorship;
};

struct counting {
    struct coverage *coverage;
    const struct profile *profile;
    struct map first_by_name;
    struct claim *claims;          /* for each function of the profile */
    VECTOR(struct match) matches;  /* of functions that ran */
    VECTOR(struct match) suspects; /* with the first function of their name, whose hash differs */
    VECTOR(struct arena) arenas;   /* one for each thread */
};

static enum authorship authorship_of(const struct counting *counting,
                                     const struct covered_object *object)
{
    if (counting->coverage->rules.as_llvm || !object->build_id.size ||
        !counting->profile->binary_ids.count)
        return MAY_HAVE_WRITTEN_IT;
    vector_for_each(id, &counting->profile->binary_ids)
        if (span_equal(*id, object->build_id))
            return WROTE_IT;
    return DID_NOT_WRITE_IT;
}

static const struct function *next_of_name(const struct profile *profile,
                                           const struct function *function)
{
    const struct function *const end = profile->functions.items + profile->functions.count;
    return function + 1 < end && function[1].name_md5 == function->name_md5 ? function + 1 : NULL;
}

static struct error *take_counts(struct counting *counting, struct function_record *record,
                                 const struct function *counted, enum authorship authorship)
{
    struct claim *const claim = &counting->claims[counted - counting->profile->functions.items];
    /* The `main`s of two programs often have one hash. The counts are of the one that ran. */
    if (claim->record && claim->authorship == WROTE_IT && authorship == DID_NOT_WRITE_IT)
        return NULL;
    record->was_entered |= counted->counters[0] > 0;
    const struct mapping *const mapping = record->instantiation.mapping;
    if (mapping->counter_count > counted->counter_count) {
        record->lacks_counters = record->is_stale = true;
        return NULL;
    }
    if (!mapping->counter_count)
        return NULL;
    if (claim->record)
        claim->record->shares_counts = record->shares_counts = true;
    else
        *claim = (struct claim){record, authorship};
    if (function_ran(counted))
        TRY_ALLOC(vector_push(&counting->matches, (struct match){record, counted}));
    return NULL;
}

static struct error *match_record(struct counting *counting, struct function_record *record,
                                  enum authorship authorship)
{
    const struct instantiation *const function = &record->instantiation;
    size_t place;
    if (!map_find(&counting->first_by_name, function->name_md5, &place))
        return NULL;
    const struct function *const first = &counting->profile->functions.items[place];
    /* After 14, LLVM takes a hash that differs in this bit for another kind of profile. */
    const uint64_t kind_bit =
        counting->coverage->rules.release == COVERAGE_RELEASE_14 ? 0 : HASH_CONTEXT_SENSITIVE;
    bool has_other_hash = false;
    for (const struct function *at = first; at; at = next_of_name(counting->profile, at)) {
        if (at->hash == function->hash)
            return take_counts(counting, record, at, authorship);
        has_other_hash |= !((at->hash ^ function->hash) & kind_bit);
    }
    /* A record that never ran cannot be told from a copy. LLVM gives it the copy's counts. */
    for (const struct function *at = first; at; at = next_of_name(counting->profile, at))
        if (hashes_is_copy_of(counting->profile, at, function->hash))
            return counting->coverage->rules.as_llvm ? take_counts(counting, record, at, authorship)
                                                     : NULL;
    record->has_other_hash |= has_other_hash;
    if (authorship != WROTE_IT && function->mapping->counter_count)
        TRY_ALLOC(vector_push(&counting->suspects, (struct match){record, first}));
    return NULL;
}

static struct error *match_object(struct counting *counting, const struct covered_object *object,
                                  enum authorship authorship)
{
    struct coverage *const coverage = counting->coverage;
    vector_for_each(place, &object->records) {
        struct function_record *const record = &coverage->records.items[*place];
        if (record->last_profile == coverage->profile_count)
            continue;
        record->last_profile = coverage->profile_count;
        TRY(match_record(counting, record, authorship));
    }
    return NULL;
}

/* Another hash is no sign of change if it belongs to another function of the same name. */
static void mark_stale(const struct counting *counting)
{
    const struct profile *const profile = counting->profile;
    vector_for_each(suspect, &counting->suspects)
        for (const struct function *at = suspect->counted; at; at = next_of_name(profile, at))
            if (!counting->claims[at - profile->functions.items].record)
                suspect->record->is_stale = true;
}

static struct error *evaluate_match(const struct coverage *coverage, struct match match,
                                    struct arena *arena)
{
    struct instantiation *const function = &match.record->instantiation;
    const struct mapping *const mapping = function->mapping;
    const size_t slots = mapping_slot_count(mapping);
    AUTO_FREE uint64_t *addend = function->counts ? malloc(slots * sizeof(*addend)) : NULL;
    uint64_t *const counts =
        function->counts ? addend : arena_alloc(arena, slots * sizeof(*counts));
    TRY_ALLOC(counts);
    if (coverage->rules.as_llvm)
        mapping_evaluate_wrapping(mapping, match.counted->counters, counts);
    else
        TRY(mapping_evaluate(mapping, match.counted->counters, counts,
                             &match.record->is_inconsistent));
    if (!function->counts)
        function->counts = counts;
    for (size_t slot = 0; addend && slot < slots; slot++)
        function->counts[slot] = saturating_add(function->counts[slot], addend[slot]);
    const struct span bitmap = {(const char *)match.counted->bitmap, match.counted->bitmap_size};
    return test_vectors_add_bitmap(function, bitmap, coverage->rules, arena);
}

static struct error *evaluate_matches(void *context, size_t task, unsigned worker)
{
    const struct counting *const counting = context;
    const size_t end = MIN((task + 1) * MATCHES_PER_TASK, counting->matches.count);
    for (size_t i = task * MATCHES_PER_TASK; i < end; i++)
        TRY(evaluate_match(counting->coverage, counting->matches.items[i],
                           &counting->arenas.items[worker]));
    return NULL;
}

static void counting_destroy(struct counting *counting)
{
    vector_for_each(arena, &counting->arenas)
        arena_absorb(&counting->coverage->arena, arena);
    map_destroy(&counting->first_by_name);
    free(counting->claims);
    vector_destroy(&counting->matches);
    vector_destroy(&counting->suspects);
    vector_destroy(&counting->arenas);
}

struct error *coverage_add_counts(struct coverage *coverage, const struct profile *profile,
                                  const size_t *objects, size_t object_count)
{
    AUTO(counting) counting = {.coverage = coverage, .profile = profile};
    const size_t count = profile->functions.count;
    coverage->profile_count++;
    coverage->is_single_byte |= (profile->variant & VARIANT_BYTE_COVERAGE) != 0;
    TRY_ALLOC(counting.claims = calloc(count + 1, sizeof(*counting.claims)));
    TRY_ALLOC(map_reserve(&counting.first_by_name, count));
    for (size_t i = 0; i < count; i++) {
        const uint64_t name = profile->functions.items[i].name_md5;
        if (i == 0 || name != profile->functions.items[i - 1].name_md5)
            TRY_ALLOC(map_add(&counting.first_by_name, name, i));
    }

    if (!objects)
        object_count = coverage->objects.count;
    for (enum authorship turn = WROTE_IT; turn <= DID_NOT_WRITE_IT; turn++)
        for (size_t i = 0; i < object_count; i++) {
            const struct covered_object *const object =
                &coverage->objects.items[objects ? objects[i] : i];
            if (authorship_of(&counting, object) == turn)
                TRY(match_object(&counting, object, turn));
        }
    mark_stale(&counting);

    const size_t tasks = (counting.matches.count + MATCHES_PER_TASK - 1) / MATCHES_PER_TASK;
    const unsigned width = parallel_width(coverage->threads, tasks);
    while (counting.arenas.count < width)
        TRY_ALLOC(vector_push(&counting.arenas, (struct arena){0}));
    return parallel_for(tasks, width, evaluate_matches, &counting);
}
