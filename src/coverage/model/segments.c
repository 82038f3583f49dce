#include "coverage/model/segments.h"

#include "base/number.h"

enum {
    SHORT_RUN = 16
};

/* Outer regions come before those within them. */
static inline bool comes_before(const struct counted_region *a, const struct counted_region *b)
{
    if (position_key(a->extent.start) != position_key(b->extent.start))
        return position_key(a->extent.start) < position_key(b->extent.start);
    if (position_key(a->extent.end) != position_key(b->extent.end))
        return position_key(a->extent.end) > position_key(b->extent.end);
    return a->kind < b->kind;
}

static void insertion_sort(struct counted_region *regions, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (!comes_before(&regions[i], &regions[i - 1]))
            continue;
        const struct counted_region moved = regions[i];
        size_t j = i;
        for (; j && comes_before(&moved, &regions[j - 1]); j--)
            regions[j] = regions[j - 1];
        regions[j] = moved;
    }
}

/* A merge sort, which takes linear time for regions as compilers write them: almost in order. */
static void sort_regions(struct counted_region *regions, size_t count, struct counted_region *spare)
{
    if (count <= SHORT_RUN) {
        insertion_sort(regions, count);
        return;
    }
    const size_t half = count / 2;
    sort_regions(regions, half, spare);
    sort_regions(regions + half, count - half, spare);
    size_t kept = half;
    while (kept && comes_before(&regions[half], &regions[kept - 1]))
        kept--;
    memcpy(spare, regions + kept, (half - kept) * sizeof(*spare));
    for (size_t left = 0, right = half, out = kept; left < half - kept; out++) {
        const bool takes_right = right < count && comes_before(&regions[right], &spare[left]);
        regions[out] = takes_right ? regions[right++] : spare[left++];
    }
}

/*
 * Of regions with one extent the first stays, and adds the counts of those of its kind. But clang
 * gives one extent to all the parts of a system macro, and to those of any macro that end outside
 * it, so a layer adds only its largest count.
 */
static void collapse_regions(struct counted_region_vector *regions, enum flattening how)
{
    struct counted_region *kept = NULL;
    uint64_t added = 0; /* by the layer that `kept` now names */
    vector_for_each(region, regions) {
        if (!kept || !extent_equal(kept->extent, region->extent)) {
            added = region->count;
            kept = kept ? kept + 1 : regions->items;
            *kept = *region;
            if (kept->sum)
                kept->count = 0;
        } else if (region->kind == kept->kind && (!kept->sum || region->sum != kept->sum)) {
            if (how != FLATTEN_EXACTLY || region->layer != kept->layer)
                added = 0;
            kept->count =
                flattened_sum(how, kept->count, region->count - MIN(added, region->count));
            kept->layer = region->layer;
            added = MAX(added, region->count);
        } else if (region->kind == REGION_SKIPPED && how == FLATTEN_EXACTLY && !kept->sum) {
            /* The code that was to follow here is a discarded `if constexpr`. */
            *kept = *region;
        }
    }
    regions->count = kept ? (size_t)(kept - regions->items) + 1 : 0;
}

struct open_region {
    uint64_t end;
    const struct counted_region *region;
};

/* The vectors have room for all that a sweep adds. */
struct sweep {
    struct segment *first, *next;
    struct open_region *by_end; /* a heap; of equal ends the first opened is on top */
    size_t open_count;
    struct open_region *by_opening; /* a stack, in which some may have ended */
    size_t depth;
};

static inline bool closes_before(struct open_region a, struct open_region b)
{
    return a.end != b.end ? a.end < b.end : a.region < b.region;
}

static void open_region(struct sweep *sweep, const struct counted_region *region)
{
    const struct open_region opened = {position_key(region->extent.end), region};
    sweep->by_opening[sweep->depth++] = opened;
    size_t place = sweep->open_count++;
    for (; place && closes_before(opened, sweep->by_end[(place - 1) / 2]); place = (place - 1) / 2)
        sweep->by_end[place] = sweep->by_end[(place - 1) / 2];
    sweep->by_end[place] = opened;
}

static const struct counted_region *close_earliest(struct sweep *sweep)
{
    struct open_region *const heap = sweep->by_end;
    const struct counted_region *const closed = heap[0].region;
    const struct open_region last = heap[--sweep->open_count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < sweep->open_count; place = child) {
        child += child + 1 < sweep->open_count && closes_before(heap[child + 1], heap[child]);
        if (!closes_before(heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return closed;
}

static void add_blank(struct sweep *sweep, struct position position, bool is_entry)
{
    *sweep->next++ = (struct segment){.start = position, .is_entry = is_entry};
}

static void add_mark(struct sweep *sweep, const struct counted_region *region,
                     struct position position, bool is_entry)
{
    struct segment segment = {position, region->count, region->kind != REGION_SKIPPED, is_entry,
                              region->kind == REGION_GAP};
    const struct segment *const summed = region->sum ? segment_at(region->sum, position) : NULL;
    if (summed) {
        segment.count += summed->count;
        segment.has_count = summed->has_count;
        segment.is_gap = summed->is_gap;
        segment.is_entry =
            summed->is_entry && position_key(summed->start) == position_key(position);
    }
    if (!segment.is_entry && sweep->next != sweep->first) {
        const struct segment *const last = sweep->next - 1;
        if (!last->is_entry && last->has_count == segment.has_count && last->count == segment.count)
            return;
    }
    *sweep->next++ = segment;
}

static const struct counted_region *last_opened(const struct sweep *sweep)
{
    return sweep->depth ? sweep->by_opening[sweep->depth - 1].region : NULL;
}

/* Closes the regions that end at or before `limit`, and marks what holds after each end. */
static void close_regions(struct sweep *sweep, uint64_t limit)
{
    const struct counted_region *previous = NULL;
    while (sweep->open_count && sweep->by_end[0].end <= limit) {
        const uint64_t end = sweep->by_end[0].end;
        const struct counted_region *closed = close_earliest(sweep);
        while (sweep->open_count && sweep->by_end[0].end == end)
            closed = close_earliest(sweep);
        if (previous)
            add_mark(sweep, closed, previous->extent.end, false);
        previous = closed;
    }
    while (sweep->depth && sweep->by_opening[sweep->depth - 1].end <= limit)
        sweep->depth--;
    if (!previous || position_key(previous->extent.end) == limit)
        return;
    if (last_opened(sweep))
        add_mark(sweep, last_opened(sweep), previous->extent.end, false);
    else
        add_blank(sweep, previous->extent.end, false);
}

static void pass_empty_region(struct sweep *sweep, const struct counted_region *region,
                              bool as_llvm, bool is_last)
{
    const struct counted_region *const around = last_opened(sweep);
    const struct position position = region->extent.start;
    const bool is_entry = region->kind != REGION_GAP;
    if (as_llvm && !is_last && region->kind != REGION_SKIPPED) {
        add_mark(sweep, around ? around : region, position, is_entry);
        return;
    }
    const bool is_blank = as_llvm || region->kind == REGION_SKIPPED;
    if (is_blank)
        add_blank(sweep, position, is_entry);
    else
        add_mark(sweep, region, position, is_entry);
    if (around)
        add_mark(sweep, around, position, false);
    else if (!is_blank)
        add_blank(sweep, position, false);
}

struct error *segments_from_regions(struct counted_region_vector *regions, enum flattening how,
                                    struct segment_vector *segments)
{
    /* The room past the regions serves for sorting them, and then for the open ones. */
    _Static_assert(2 * sizeof(struct open_region) <= sizeof(struct counted_region), "no room");
    segments->count = 0;
    if (!regions->count)
        return NULL;
    TRY_ALLOC(vector_reserve(regions, 2 * regions->count));
    sort_regions(regions->items, regions->count, regions->items + regions->count);
    collapse_regions(regions, how);
    const size_t count = TAKE(regions->count);
    TRY_ALLOC(vector_reserve(segments, 2 * count));
    struct open_region *const open = (struct open_region *)(regions->items + count);
    struct sweep sweep = {segments->items, segments->items, .by_end = open,
                          .by_opening = open + count};

    for (size_t i = 0; i < count; i++) {
        const struct counted_region *const region = &regions->items[i];
        const uint64_t start = position_key(region->extent.start);
        close_regions(&sweep, start);
        if (start == position_key(region->extent.end)) {
            pass_empty_region(&sweep, region, how != FLATTEN_EXACTLY, i + 1 == count);
            continue;
        }
        if (i + 1 == count || start != position_key(region[1].extent.start))
            add_mark(&sweep, region, region->extent.start, region->kind != REGION_GAP);
        open_region(&sweep, region);
    }
    close_regions(&sweep, UINT64_MAX);
    segments->count = (size_t)(sweep.next - sweep.first);
    return NULL;
}

/* One of the two sides of an addition, and its segment at the position that has been reached. */
struct addend {
    const struct segment *next, *end;
    struct segment current;
};

static uint64_t next_position(const struct addend *addend)
{
    return addend->next < addend->end ? position_key(addend->next->start) : UINT64_MAX;
}

static void advance(struct addend *addend, uint64_t position)
{
    addend->current.is_entry = false;
    while (next_position(addend) == position)
        addend->current = *addend->next++;
}

struct error *segments_add(const struct segment_vector *a, const struct segment_vector *b,
                           struct segment_vector *sum)
{
    sum->count = 0;
    TRY_ALLOC(vector_reserve(sum, a->count + b->count));
    struct addend left = {a->items, a->count ? a->items + a->count : a->items, {.count = 0}};
    struct addend right = {b->items, b->count ? b->items + b->count : b->items, {.count = 0}};
    for (uint64_t at; (at = MIN(next_position(&left), next_position(&right))) != UINT64_MAX;) {
        advance(&left, at);
        advance(&right, at);
        struct segment segment = left.current.has_count ? left.current : right.current;
        if (left.current.has_count == right.current.has_count) {
            segment.count = left.current.count + right.current.count;
            segment.is_entry = left.current.is_entry || right.current.is_entry;
            segment.is_gap = left.current.is_gap && right.current.is_gap;
        }
        segment.start = (struct position){(uint32_t)(at >> 32), (uint32_t)at};
        sum->items[sum->count++] = segment;
    }
    return NULL;
}

const struct segment *segment_at(const struct segment_vector *segments, struct position position)
{
    size_t low = 0;
    for (size_t high = segments->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (position_key(segments->items[middle].start) <= position_key(position))
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &segments->items[low - 1] : NULL;
}

static void add_lines(struct line_run_vector *lines, uint32_t first, uint32_t last, uint64_t count)
{
    struct line_run *const previous = lines->count ? &lines->items[lines->count - 1] : NULL;
    if (previous && previous->last + 1 == first && previous->count == count)
        previous->last = last;
    else
        lines->items[lines->count++] = (struct line_run){first, last, count};
}

struct error *lines_from_segments(const struct segment_vector *segments, bool skipped_start_hides,
                                  struct line_run_vector *lines)
{
    lines->count = 0;
    TRY_ALLOC(vector_reserve(lines, 2 * segments->count));
    struct segment carried = {.count = 0};
    for (size_t i = 0; i < segments->count;) {
        const struct segment *const first = &segments->items[i];
        const uint32_t line = first->start.line;
        if (carried.has_count && carried.start.line + 1 < line)
            add_lines(lines, carried.start.line + 1, line - 1, carried.count);

        uint64_t count = carried.count;
        bool has_entry = false;
        for (; i < segments->count && segments->items[i].start.line == line; i++) {
            const struct segment *const segment = &segments->items[i];
            if (!segment->is_entry || !segment->has_count)
                continue;
            has_entry |= !segment->is_gap || !skipped_start_hides;
            if (!segment->is_gap)
                count = MAX(count, segment->count);
        }
        const bool starts_skipped = first->is_entry && !first->has_count;
        if (starts_skipped ? has_entry && !skipped_start_hides : has_entry || carried.has_count)
            add_lines(lines, line, line, count);
        carried = segments->items[i - 1];
    }
    return NULL;
}
