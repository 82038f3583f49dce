#include "coverage/ops/line_index.h"

#include "base/hash.h"
#include "coverage/model/segments.h"
#include "coverage/ops/evaluate.h"

enum {
    SLOTS_ON_THE_STACK = 256
};

/* Lines that ran if the slot's count is positive. */
struct slot_lines {
    uint32_t slot;
    struct ran_lines lines;
};

struct indexed_record {
    const struct slot_lines *entries; /* by file and line */
    size_t count;
    bool has_namesakes; /* other records have its name and hash */
};

struct extent_vector VECTOR_OF(struct extent);

struct indexing {
    struct line_index *index;
    struct map places;            /* from the address of a file to its place */
    struct extent_vector *layers; /* for each file, sorted: where each function and macro lies */
    struct counted_region_vector regions;
    struct segment_vector segments;
    VECTOR(struct slot_lines) entries;
};

static int by_extent(const void *left, const void *right)
{
    const struct extent *const a = left, *const b = right;
    if (position_key(a->start) != position_key(b->start))
        return COMPARE(position_key(a->start), position_key(b->start));
    return COMPARE(position_key(a->end), position_key(b->end));
}

static struct error *list_layers(const struct covered_file *file, struct extent_vector *layers)
{
    vector_for_each(function, &file->instantiations)
        for (uint32_t id = 0; id < (*function)->mapping->file_count; id++)
            if ((*function)->files[id] == file && (*function)->mapping->files[id].region_count)
                TRY_ALLOC(vector_push(layers, mapping_file_extent((*function)->mapping, id)));
    vector_sort(layers, by_extent);
    size_t kept = 0;
    vector_for_each(extent, layers)
        if (!kept || !extent_equal(layers->items[kept - 1], *extent))
            layers->items[kept++] = *extent;
    layers->count = kept;
    return NULL;
}

/* The lines of a lambda are not run by the function that it stands in. */
static struct error *add_holes(struct indexing *indexing, const struct extent_vector *layers,
                               struct extent outer)
{
    size_t low = 0;
    for (size_t high = layers->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (position_key(layers->items[middle].start) <= position_key(outer.start))
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < layers->count && position_key(layers->items[low].start) < position_key(outer.end);
         low++)
        if (extent_contains(outer, layers->items[low]))
            TRY_ALLOC(vector_push(&indexing->regions,
                                  (struct counted_region){.extent = layers->items[low]}));
    return NULL;
}

/* Equal regions add their counts, which must not happen to slots. */
static bool repeats_earlier(const struct region *first, const struct region *region)
{
    for (const struct region *other = region;
         other-- > first &&
         position_key(other->extent.start) == position_key(region->extent.start);)
        if (other->kind == region->kind && extent_equal(other->extent, region->extent))
            return true;
    return false;
}

static struct error *add_entry(struct indexing *indexing, uint64_t slot, struct ran_lines lines)
{
    if (slot && lines.first <= lines.last)
        TRY_ALLOC(vector_push(&indexing->entries, (struct slot_lines){(uint32_t)slot, lines}));
    return NULL;
}

/* This follows lines_from_segments(), for segments that have slots in place of counts. */
static struct error *add_entries(struct indexing *indexing, uint32_t file)
{
    const struct segment_vector *const segments = &indexing->segments;
    struct segment carried = {.count = 0};
    for (size_t i = 0; i < segments->count; carried = segments->items[i - 1]) {
        const struct segment *const first = &segments->items[i];
        const uint32_t line = first->start.line;
        bool is_executable = !first->is_entry || first->has_count;
        size_t end = i;
        for (; end < segments->count && segments->items[end].start.line == line; end++)
            is_executable |= segments->items[end].is_entry && segments->items[end].has_count;
        TRY(add_entry(indexing, carried.count,
                      (struct ran_lines){file, carried.start.line + 1, line - !is_executable}));
        for (; i < end; i++)
            if (segments->items[i].is_entry && !segments->items[i].is_gap)
                TRY(add_entry(indexing, segments->items[i].count,
                              (struct ran_lines){file, line, line}));
    }
    return NULL;
}

static struct error *index_layer(struct indexing *indexing, const struct mapping *mapping,
                                 uint32_t file_id, size_t file)
{
    const struct region *const regions = &mapping->regions[mapping->files[file_id].first_region];
    for (size_t i = 0; i < mapping->files[file_id].region_count; i++) {
        const struct counted_region region = {regions[i].extent, regions[i].slot, regions[i].kind,
                                              0, NULL};
        if (!repeats_earlier(regions, &regions[i]))
            TRY_ALLOC(vector_push(&indexing->regions, region));
    }
    TRY(add_holes(indexing, &indexing->layers[file], mapping_file_extent(mapping, file_id)));
    TRY(segments_from_regions(&indexing->regions, FLATTEN_EXACTLY, &indexing->segments));
    return add_entries(indexing, (uint32_t)file);
}

static int compare_lines(const struct ran_lines *a, const struct ran_lines *b)
{
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->first, b->first);
}

static int by_entry_lines(const void *left, const void *right)
{
    return compare_lines(&((const struct slot_lines *)left)->lines,
                         &((const struct slot_lines *)right)->lines);
}

static struct error *index_record(struct indexing *indexing, size_t place)
{
    struct line_index *const index = indexing->index;
    const struct instantiation *const function =
        &index->coverage->records.items[place].instantiation;
    struct indexed_record *const record = &index->records[place];
    if (!function->mapping || !function->mapping->counter_count)
        return NULL;
    indexing->entries.count = 0;
    for (uint32_t id = 0; id < function->mapping->file_count; id++) {
        size_t file;
        if (function->mapping->files[id].region_count &&
            map_find(&indexing->places, (uintptr_t)function->files[id], &file))
            TRY(index_layer(indexing, function->mapping, id, file));
    }
    if (function->mapping->file_count > 1)
        vector_sort(&indexing->entries, by_entry_lines);
    record->count = indexing->entries.count;
    TRY_ALLOC(record->entries = arena_copy(&index->arena, indexing->entries.items,
                                           record->count * sizeof(*record->entries)));
    const uint64_t key = hash_pair(function->name_md5, function->hash);
    size_t namesake;
    if (map_find(&index->records_by_key, key, &namesake))
        record->has_namesakes = index->records[namesake].has_namesakes = true;
    TRY_ALLOC(map_add(&index->records_by_key, key, place));
    return NULL;
}

static void indexing_destroy(struct indexing *indexing)
{
    for (size_t i = 0; indexing->layers && i < indexing->index->coverage->files.count; i++)
        vector_destroy(&indexing->layers[i]);
    free(indexing->layers);
    map_destroy(&indexing->places);
    vector_destroy(&indexing->regions);
    vector_destroy(&indexing->segments);
    vector_destroy(&indexing->entries);
}

struct error *line_index_build(struct line_index *index, const struct coverage *coverage)
{
    index->coverage = coverage;
    AUTO(indexing) indexing = {.index = index};
    TRY_ALLOC(indexing.layers = calloc(coverage->files.count + 1, sizeof(*indexing.layers)));
    for (size_t i = 0; i < coverage->files.count; i++) {
        TRY_ALLOC(map_add(&indexing.places, (uintptr_t)coverage->files.items[i], i));
        TRY(list_layers(coverage->files.items[i], &indexing.layers[i]));
    }
    TRY_ALLOC(index->records =
                  arena_new(&index->arena, struct indexed_record, coverage->records.count));
    TRY_ALLOC(map_reserve(&index->records_by_key, coverage->records.count));
    for (size_t place = 0; place < coverage->records.count; place++)
        TRY(index_record(&indexing, place));
    for (size_t object = 0; object < coverage->objects.count; object++)
        vector_for_each(place, &coverage->objects.items[object].records)
            if (index->records[*place].has_namesakes)
                TRY_ALLOC(map_add(&index->held_namesakes, object << 32 | *place, 0));
    return NULL;
}

void line_index_destroy(struct line_index *index)
{
    map_destroy(&index->records_by_key);
    map_destroy(&index->held_namesakes);
    arena_destroy(&index->arena);
}

/* Joins `lines` to the last range if they follow on from it. */
static bool join_last(struct ran_lines_vector *all, struct ran_lines lines)
{
    struct ran_lines *const last = all->count ? &all->items[all->count - 1] : NULL;
    if (!last || last->file != lines.file || lines.first < last->first ||
        lines.first > last->last + 1)
        return false;
    last->last = MAX(last->last, lines.last);
    return true;
}

static struct error *add_ran_lines(const struct indexed_record *record,
                                   const struct mapping *mapping, const struct function *counted,
                                   struct ran_lines_vector *lines)
{
    uint64_t few[SLOTS_ON_THE_STACK];
    const size_t slots = mapping_slot_count(mapping);
    AUTO_FREE uint64_t *many = slots > ARRAY_SIZE(few) ? malloc(slots * sizeof(*many)) : NULL;
    uint64_t *const counts = slots > ARRAY_SIZE(few) ? many : few;
    TRY_ALLOC(counts && vector_reserve(lines, lines->count + record->count));
    bool is_inconsistent = false;
    TRY(mapping_evaluate(mapping, counted->counters, counts, &is_inconsistent));
    for (size_t i = 0; i < record->count; i++)
        if (counts[record->entries[i].slot] && !join_last(lines, record->entries[i].lines))
            lines->items[lines->count++] = record->entries[i].lines;
    return NULL;
}

static int by_lines(const void *left, const void *right)
{
    return compare_lines(left, right);
}

struct error *line_index_query(const struct line_index *index, const struct profile *profile,
                               size_t object, struct ran_lines_vector *lines)
{
    size_t records = 0;
    lines->count = 0;
    vector_for_each(counted, &profile->functions) {
        if (!function_ran(counted))
            continue;
        struct map_search search =
            map_search(&index->records_by_key, hash_pair(counted->name_md5, counted->hash));
        for (size_t place, unused; map_next(&search, &place);) {
            const struct mapping *const mapping =
                index->coverage->records.items[place].instantiation.mapping;
            if (mapping->counter_count > counted->counter_count ||
                (object != SIZE_MAX && index->records[place].has_namesakes &&
                 !map_find(&index->held_namesakes, object << 32 | place, &unused)))
                continue;
            TRY(add_ran_lines(&index->records[place], mapping, counted, lines));
            records++;
        }
    }
    if (records < 2)
        return NULL;
    vector_sort(lines, by_lines);
    const size_t count = TAKE(lines->count);
    for (size_t i = 0; i < count; i++)
        if (!join_last(lines, lines->items[i]))
            lines->items[lines->count++] = lines->items[i];
    return NULL;
}
