#include "coverage/ops/union.h"

#include "base/hash.h"
#include "coverage/ops/layers.h"
#include "coverage/ops/test_vectors.h"
#include "format/bytes.h"

static void combine(uint64_t *sum, uint64_t count, enum union_counts how)
{
    *sum = how == UNION_ADDS ? saturating_add(*sum, count) : MAX(*sum, count);
}

static bool have_one_mapping(const struct instantiation *a, const struct instantiation *b)
{
    return a->mapping == b->mapping &&
           memcmp((const void *)a->files, (const void *)b->files,
                  a->mapping->file_count * sizeof(struct covered_file *)) == 0;
}

/* The usual case, in which `whole` can share the mapping of `member`. */
static struct error *add_alike(struct instantiation *whole, const struct instantiation *member,
                               enum union_counts how, struct arena *arena)
{
    const struct mapping *const mapping = whole->mapping;
    if (member->counts && !whole->counts)
        TRY_ALLOC(whole->counts = arena_new(arena, uint64_t, mapping_slot_count(mapping)));
    for (size_t slot = 0; member->counts && slot < mapping_slot_count(mapping); slot++)
        combine(&whole->counts[slot], member->counts[slot], how);
    if (member->vectors && !whole->vectors)
        TRY_ALLOC(whole->vectors = arena_new(arena, struct test_vectors, mapping->decision_count));
    for (size_t i = 0; member->vectors && i < mapping->decision_count; i++)
        TRY(test_vectors_unite(&mapping->decisions[i], &whole->vectors[i], &member->vectors[i],
                               arena));
    return NULL;
}

/* A file id, region, branch or decision of the union. */
struct part {
    struct extent extent;
    enum region_kind kind;
    uint32_t file_id;     /* of the union */
    uint32_t expanded_id; /* likewise */
    uint32_t place;       /* in the union's mapping */
    size_t last_member;   /* the last that has it, from 1 */
    bool is_counted[2];   /* by some member's slot; a region uses the first */
    bool is_dropped;
    uint64_t counts[2];
    const struct decision *decision; /* of the first member that has it */
    const uint32_t *branch_parts;    /* of that member */
    struct test_vectors vectors;
};

/* Where the pieces of one member went. */
struct placement {
    uint32_t *file_ids;
    uint32_t *region_parts, *branch_parts;
};

struct uniting {
    enum union_counts how;
    struct arena *arena;
    struct arena scratch;
    const struct instantiation *member;
    size_t member_number;
    struct placement *placement; /* the member's */
    VECTOR(struct part) parts;
    struct map parts_by_key;
    VECTOR(struct covered_file *) files;
    VECTOR(struct part *) ordered; /* by file id and start */
    struct counted_region_vector regions;
    struct segment_vector segments;
};

/* `detail` tells apart what else may differ between parts of one kind and extent. */
static struct error *find_part(struct uniting *uniting, struct part wanted, uint64_t detail,
                               uint32_t *index)
{
    uint64_t key = hash_pair(detail, (uint64_t)wanted.file_id << 3 | wanted.kind);
    key = hash_pair(hash_pair(key, position_key(wanted.extent.start)),
                    position_key(wanted.extent.end));
    struct map_search search = map_search(&uniting->parts_by_key, key);
    size_t found = uniting->parts.count;
    for (size_t i; map_next(&search, &i);) {
        const struct part *const part = &uniting->parts.items[i];
        if (i < found && part->last_member != uniting->member_number && part->kind == wanted.kind &&
            part->file_id == wanted.file_id && extent_equal(part->extent, wanted.extent))
            found = i;
    }
    if (found == uniting->parts.count) {
        TRY_ALLOC(map_add(&uniting->parts_by_key, key, found));
        TRY_ALLOC(vector_push(&uniting->parts, wanted));
    }
    uniting->parts.items[found].last_member = uniting->member_number;
    *index = (uint32_t)found;
    return NULL;
}

static void count_part(struct uniting *uniting, uint32_t index, size_t side, uint32_t slot)
{
    struct part *const part = &uniting->parts.items[index];
    part->is_counted[side] |= slot != 0;
    combine(&part->counts[side], slot_count(uniting->member, slot), uniting->how);
}

/* Tells which text a file id holds: one name may be a different macro in each build. */
static uint64_t text_identity(const struct instantiation *member, uint32_t file_id)
{
    const struct mapping_file *const file = &member->mapping->files[file_id];
    const struct region *const first = &member->mapping->regions[file->first_region];
    return hash_pair((uintptr_t)member->files[file_id],
                     file->region_count ? position_key(first->extent.start) : 0);
}

static struct error *place_file_id(struct uniting *uniting, uint32_t own_id, uint32_t file_id);

/* Places the file id that an expansion opens. */
static struct error *place_opened(struct uniting *uniting, uint32_t own_id, uint32_t expansion)
{
    if (!uniting->parts.items[expansion].expanded_id) {
        uniting->parts.items[expansion].expanded_id = (uint32_t)uniting->files.count;
        TRY_ALLOC(vector_push(&uniting->files, uniting->member->files[own_id]));
    }
    return place_file_id(uniting, own_id, uniting->parts.items[expansion].expanded_id);
}

static struct error *place_file_id(struct uniting *uniting, uint32_t own_id, uint32_t file_id)
{
    const struct mapping *const mapping = uniting->member->mapping;
    const struct mapping_file *const file = &mapping->files[own_id];
    uniting->placement->file_ids[own_id] = file_id;
    for (size_t i = file->first_region; i < file->first_region + file->region_count; i++) {
        const struct region *const region = &mapping->regions[i];
        const bool expands = region->kind == REGION_EXPANSION;
        uint32_t *const index = &uniting->placement->region_parts[i];
        TRY(find_part(uniting, (struct part){region->extent, region->kind, .file_id = file_id},
                      expands ? text_identity(uniting->member, region->expanded_id) : 0, index));
        count_part(uniting, *index, 0, region->slot);
        if (expands)
            TRY(place_opened(uniting, region->expanded_id, *index));
    }
    for (size_t i = file->first_branch; i < file->first_branch + file->branch_count; i++) {
        const struct branch *const branch = &mapping->branches[i];
        uint32_t *const index = &uniting->placement->branch_parts[i];
        TRY(find_part(uniting, (struct part){branch->extent, REGION_BRANCH, .file_id = file_id}, 0,
                      index));
        count_part(uniting, *index, false, branch->slots[false]);
        count_part(uniting, *index, true, branch->slots[true]);
    }
    return NULL;
}

static struct error *place_decision(struct uniting *uniting, const struct decision *decision)
{
    const struct placement *const placement = uniting->placement;
    uint64_t structure = 0;
    for (size_t i = 0; i < decision->condition_count; i++) {
        const struct condition *const condition = &decision->conditions[i];
        structure =
            hash_pair(structure, (uint64_t)placement->branch_parts[condition->branch] << 32 |
                                     load_u32(condition->next));
    }
    const struct part wanted = {decision->extent, REGION_DECISION,
                                placement->file_ids[decision->file_id], .decision = decision,
                                .branch_parts = placement->branch_parts};
    uint32_t index;
    TRY(find_part(uniting, wanted, hash_pair(structure, decision->condition_count), &index));
    return test_vectors_unite(decision, &uniting->parts.items[index].vectors,
                              decision_vectors(uniting->member, decision), uniting->arena);
}

static struct error *place_member(struct uniting *uniting)
{
    const struct mapping *const mapping = uniting->member->mapping;
    struct placement *const placement = uniting->placement;
    struct arena *const scratch = &uniting->scratch;
    TRY_ALLOC(placement->file_ids = arena_new(scratch, uint32_t, mapping->file_count));
    TRY_ALLOC(placement->region_parts = arena_new(scratch, uint32_t, mapping->region_count));
    TRY_ALLOC(placement->branch_parts = arena_new(scratch, uint32_t, mapping->branch_count));
    TRY(place_file_id(uniting, mapping->main_id, 0));
    for (uint32_t id = mapping->main_id + 1; id < mapping->file_count; id++) {
        if (mapping->files[id].opened_by)
            continue;
        /* A file id that nothing opens is matched through an expansion that is never shown. */
        uint32_t index;
        TRY(find_part(uniting, (struct part){.kind = REGION_EXPANSION, .is_dropped = true},
                      text_identity(uniting->member, id), &index));
        TRY(place_opened(uniting, id, index));
    }
    for (size_t i = 0; i < mapping->decision_count; i++)
        TRY(place_decision(uniting, &mapping->decisions[i]));
    return NULL;
}

/* A member that has no such region still says how often that place ran, or that it is code. */
static void account_for_absence(struct uniting *uniting, struct part *part)
{
    const struct segment_vector *const segments = &uniting->segments;
    const struct segment *const at = segment_at(segments, part->extent.start);
    if (part->kind != REGION_SKIPPED) {
        combine(&part->counts[0], at ? at->count : 0, uniting->how);
        part->is_counted[0] |= part->counts[0] != 0;
        return;
    }
    /* An empty skipped region is a blank line, which is blank in every build. */
    if (position_key(part->extent.start) == position_key(part->extent.end))
        return;
    const struct segment *const end = segments->items + segments->count;
    for (const struct segment *next = at ? at : segments->items;
         next < end && (next == at || position_key(next->start) < position_key(part->extent.end));
         next++)
        part->is_dropped |= next->has_count;
}

/* `firsts` has, for each file id of the union and one more, where its parts start in order. */
static struct error *fill_in_from_member(struct uniting *uniting, const size_t *firsts)
{
    const struct mapping *const mapping = uniting->member->mapping;
    for (size_t i = 0; i < mapping->region_count; i++)
        uniting->parts.items[uniting->placement->region_parts[i]].last_member =
            uniting->member_number;
    for (uint32_t own_id = 0; own_id < mapping->file_count; own_id++) {
        const uint32_t id = uniting->placement->file_ids[own_id];
        bool has_segments = false;
        for (size_t i = firsts[id]; mapping->files[own_id].region_count && i < firsts[id + 1];
             i++) {
            struct part *const part = uniting->ordered.items[i];
            if (part->kind >= REGION_BRANCH || part->last_member == uniting->member_number)
                continue;
            if (!has_segments)
                TRY(layer_segments(uniting->member, own_id, FLATTEN_EXACTLY, &uniting->regions,
                                   &uniting->segments));
            has_segments = true;
            account_for_absence(uniting, part);
        }
    }
    return NULL;
}

static int by_file_id_and_start(const void *left, const void *right)
{
    const struct part *const a = *(struct part *const *)left, *const b =
                                                                  *(struct part *const *)right;
    if (a->file_id != b->file_id)
        return COMPARE(a->file_id, b->file_id);
    const uint64_t a_start = position_key(a->extent.start), b_start = position_key(b->extent.start);
    return a_start != b_start ? COMPARE(a_start, b_start) : COMPARE(a, b);
}

static uint32_t add_slot(struct instantiation *whole, struct mapping *mapping,
                         const struct part *part, size_t side)
{
    if (!part->is_counted[side])
        return 0;
    whole->counts[mapping->first_counter_slot] = part->counts[side];
    return mapping->first_counter_slot++;
}

/* An expansion comes before the file id that it opens, so the sites are known in time. */
static void lay_out_part(struct instantiation *whole, struct mapping *mapping, struct part *part)
{
    struct mapping_file *const file = &mapping->files[part->file_id];
    if (part->kind == REGION_BRANCH) {
        part->place = mapping->branch_count++;
        if (!file->branch_count++)
            file->first_branch = part->place;
        struct branch *const branch = &mapping->branches[part->place];
        *branch = (struct branch){part->extent, .file_id = part->file_id, .kind = part->kind};
        for (size_t side = 0; side < 2; side++)
            branch->slots[side] = add_slot(whole, mapping, part, side);
        return;
    }
    if (!file->region_count++)
        file->first_region = mapping->region_count;
    struct region *const region = &mapping->regions[mapping->region_count++];
    *region = (struct region){part->extent, add_slot(whole, mapping, part, 0), part->file_id,
                              part->expanded_id & 0x1fffffff, part->kind & 7};
    if (part->kind == REGION_EXPANSION) {
        mapping->files[part->expanded_id].opened_by = region;
        mapping->files[part->expanded_id].site = part->file_id ? file->site : region;
    }
}

static struct error *lay_out_decision(const struct uniting *uniting, struct instantiation *whole,
                                      struct mapping *mapping, const struct part *part)
{
    whole->vectors[mapping->decision_count] = part->vectors;
    struct decision *const decision = &mapping->decisions[mapping->decision_count++];
    *decision = *part->decision;
    decision->file_id = part->file_id;
    decision->conditions = arena_copy(uniting->arena, decision->conditions,
                                      decision->condition_count * sizeof(struct condition));
    TRY_ALLOC(decision->conditions);
    for (size_t i = 0; i < decision->condition_count; i++) {
        uint32_t *const branch = &decision->conditions[i].branch;
        *branch = uniting->parts.items[part->branch_parts[*branch]].place;
        mapping->branches[*branch].kind = REGION_CONDITION;
    }
    return NULL;
}

static struct error *lay_out(struct uniting *uniting, struct instantiation *whole)
{
    struct arena *const arena = uniting->arena;
    size_t branches = 0, decisions = 0;
    vector_for_each(part, &uniting->parts) {
        branches += part->kind == REGION_BRANCH;
        decisions += part->kind == REGION_DECISION;
    }
    const size_t regions = uniting->parts.count - branches - decisions, ids = uniting->files.count;
    struct mapping *const mapping = arena_new(arena, struct mapping, 1);
    TRY_ALLOC(whole->mapping = mapping);
    *mapping = (struct mapping){.file_count = (uint32_t)ids, .first_counter_slot = 1};
    TRY_ALLOC(mapping->files = arena_new(arena, struct mapping_file, ids));
    TRY_ALLOC(mapping->regions = arena_new(arena, struct region, regions));
    TRY_ALLOC(mapping->branches = arena_new(arena, struct branch, branches));
    TRY_ALLOC(mapping->decisions = arena_new(arena, struct decision, decisions));
    TRY_ALLOC(whole->vectors = arena_new(arena, struct test_vectors, decisions));
    TRY_ALLOC(whole->counts = arena_new(arena, uint64_t, 1 + regions + 2 * branches));
    TRY_ALLOC(whole->files = arena_new(arena, struct covered_file *, ids));
    for (size_t id = 0; id < ids; id++)
        whole->files[id] = uniting->files.items[id];
    vector_for_each(part, &uniting->ordered)
        if (!(*part)->is_dropped && (*part)->kind != REGION_DECISION)
            lay_out_part(whole, mapping, *part);
    vector_for_each(part, &uniting->parts)
        if (part->kind == REGION_DECISION)
            TRY(lay_out_decision(uniting, whole, mapping, part));
    return NULL;
}

static void uniting_destroy(struct uniting *uniting)
{
    arena_destroy(&uniting->scratch);
    vector_destroy(&uniting->parts);
    map_destroy(&uniting->parts_by_key);
    vector_destroy(&uniting->files);
    vector_destroy(&uniting->ordered);
    vector_destroy(&uniting->regions);
    vector_destroy(&uniting->segments);
}

static struct error *unite_unlike(struct uniting *uniting, const struct instantiation *members,
                                  size_t count, struct instantiation *whole)
{
    struct placement *const placements = arena_new(&uniting->scratch, struct placement, count);
    TRY_ALLOC(placements && vector_push(&uniting->files, instantiation_file(&members[0])));
    for (size_t i = 0; i < count; i++) {
        uniting->member = &members[i];
        uniting->member_number++;
        uniting->placement = &placements[i];
        TRY(place_member(uniting));
    }

    size_t *const firsts = arena_new(&uniting->scratch, size_t, uniting->files.count + 1);
    TRY_ALLOC(firsts);
    vector_for_each(part, &uniting->parts) {
        TRY_ALLOC(vector_push(&uniting->ordered, part));
        firsts[part->file_id + 1]++;
    }
    vector_sort(&uniting->ordered, by_file_id_and_start);
    for (size_t id = 0; id < uniting->files.count; id++)
        firsts[id + 1] += firsts[id];
    for (size_t i = 0; i < count; i++) {
        uniting->member = &members[i];
        uniting->member_number++;
        uniting->placement = &placements[i];
        TRY(fill_in_from_member(uniting, firsts));
    }
    return lay_out(uniting, whole);
}

struct error *instantiation_union(const struct instantiation *const *members, size_t count,
                                  enum union_counts how, struct arena *arena,
                                  struct instantiation *whole)
{
    /* Members with one mapping are added up first, which mostly leaves a single one. */
    AUTO_VECTOR(struct instantiation) unlike = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        while (place < unlike.count && !have_one_mapping(&unlike.items[place], members[i]))
            place++;
        if (place == unlike.count) {
            TRY_ALLOC(vector_push(&unlike, *members[i]));
            unlike.items[place].counts = NULL;
            unlike.items[place].vectors = NULL;
        }
        TRY(add_alike(&unlike.items[place], members[i], how, arena));
    }
    if (!unlike.count)
        return NULL;
    *whole = unlike.items[0];
    AUTO(uniting) uniting = {.how = how, .arena = arena};
    return unlike.count == 1 ? NULL : unite_unlike(&uniting, unlike.items, unlike.count, whole);
}
