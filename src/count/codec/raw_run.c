#include "count/codec/raw_run.h"

#include "base/simd.h"
#include "count/codec/value_block.h"

#include <inttypes.h>

/* Turns one run's addresses into names, with the binary's map if the run only moved it. */
struct translator {
    const struct address_map *map; /* NULL until the first address */
    struct address_map own;
    uint64_t slide;
};

struct value_reader {
    struct raw_run *run;
    const struct raw_binary *binary;
    const struct raw_view *view;
    struct translator translators[VALUE_KIND_COUNT];
    size_t next_site;
};

static void value_reader_destroy(struct value_reader *reader)
{
    for (size_t kind = 0; kind < VALUE_KIND_COUNT; kind++)
        vector_destroy(&reader->translators[kind].own);
}

static struct error *translate(struct value_reader *reader, enum value_kind kind,
                               struct value_count *items, size_t count)
{
    struct translator *const translator = &reader->translators[kind];
    if (!translator->map) {
        translator->map = &reader->binary->addresses[kind];
        if (!address_slide(&reader->binary->view, reader->view, kind, &translator->slide)) {
            translator->map = &translator->own;
            TRY(address_map_build(&translator->own, reader->view, kind));
        }
    }
    for (size_t i = 0; i < count; i++)
        items[i].value = address_map_find(translator->map, items[i].value - translator->slide);
    return NULL;
}

static struct error *read_kind(struct value_reader *reader, enum value_kind kind,
                               const struct value_block_kind *stored)
{
    struct raw_run *const run = reader->run;
    const size_t count = stored->pairs.size / sizeof(struct value_count);
    TRY_ALLOC(vector_reserve(&run->values, run->values.count + count));
    struct value_count *const items = run->values.items + run->values.count;
    run->values.count += count;
    value_pairs_decode(items, stored->pairs, reader->view->layout.big_endian);
    for (size_t i = 0; i < stored->site_sizes.size; i++) {
        const struct filled_site site = {reader->next_site + i,
                                         (uint8_t)stored->site_sizes.data[i]};
        if (site.count)
            TRY_ALLOC(vector_push(&run->sites, site));
    }
    return kind == VALUE_MEMOP_SIZE ? NULL : translate(reader, kind, items, count);
}

static struct error *read_block(struct value_reader *reader, const struct site_owner *owner,
                                struct cursor *in)
{
    const size_t offset = in->offset;
    struct value_block block;
    const struct raw_binary *const binary = reader->binary;
    const bool is_last = owner + 1 == binary->site_owners.items + binary->site_owners.count;
    TRY(value_block_take(in, is_last, &block));
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        if (block.kinds[kind].site_sizes.size != owner->site_counts[kind])
            return malformed_at(offset, "a value profile has other sites than its function");
        if (block.kinds[kind].pairs.size)
            TRY(read_kind(reader, kind, &block.kinds[kind]));
        reader->next_site += owner->site_counts[kind];
    }
    return NULL;
}

static uint64_t counter_at(const struct raw_run *run, const struct raw_view *view, size_t index)
{
    if (view->variant & VARIANT_BYTE_COVERAGE)
        return coverage_byte_is_set((uint8_t)run->counters.data[index]);
    return load_uint(run->counters.data + index * 8, 8, view->layout.big_endian);
}

/* Timestamps and gaps between functions may hold anything. */
static struct error *check_each_counter(const struct raw_run *run, const struct raw_binary *binary,
                                        const struct raw_view *view)
{
    vector_for_each(function, &binary->profile.functions) {
        const size_t first = (size_t)(function->counters - binary->counters);
        for (size_t i = first; i < first + function->counter_count; i++)
            if (counter_at(run, view, i) > RAW_COUNT_PLAUSIBLE)
                return malformed_at(raw_view_cursor(view, view->counters).offset + i * 8,
                                    "function %.*s has the excessively large count %" PRIu64
                                    "; did the program overwrite its counters?",
                                    SPAN_ARGS(function->name), counter_at(run, view, i));
    }
    return NULL;
}

static uint64_t bound_counters(const struct raw_run *run, const struct raw_view *view)
{
    if (view->variant & VARIANT_BYTE_COVERAGE)
        return 1;
    const uint64_t bits = simd_or_words(run->counters.data, run->counters.size / 8);
    return view->layout.big_endian ? __builtin_bswap64(bits) : bits;
}

struct error *raw_run_decode(struct raw_run *run, const struct raw_binary *binary,
                             const struct raw_view *view, struct cursor *in)
{
    run->sites.count = run->values.count = 0;
    AUTO(value_reader) reader = {.run = run, .binary = binary, .view = view};
    vector_for_each(owner, &binary->site_owners)
        TRY(read_block(&reader, owner, in));

    /* The counters come last, so that they are still in the cache when they are added. */
    run->counters = view->counters;
    if (binary->counter_skew)
        run->counters = span_slice(view->counters, binary->counter_skew, view->counters.size - 8);
    run->bitmap = view->bitmap;
    run->counter_bound = bound_counters(run, view);
    return run->counter_bound > RAW_COUNT_PLAUSIBLE ? check_each_counter(run, binary, view) : NULL;
}

static void add_counters(const struct raw_run *run, struct raw_binary *binary, uint64_t weight)
{
    const struct raw_view *const view = &binary->view;
    const size_t count = view->header.counter_count - (binary->counter_skew > 0);
    binary->counter_bound =
        saturating_add(binary->counter_bound, saturating_multiply(run->counter_bound, weight));
    if (weight != 1 || binary->counter_bound > COUNT_LIMIT || view->layout.big_endian) {
        for (size_t i = 0; i < count; i++)
            binary->counters[i] = count_add(binary->counters[i], counter_at(run, view, i), weight,
                                            COUNT_LIMIT, &binary->saturated);
    } else if (view->variant & VARIANT_BYTE_COVERAGE) {
        simd_count_zero_bytes(binary->counters, run->counters.data, count);
    } else {
        simd_add_words(binary->counters, run->counters.data, count);
    }
}

/* Not before the first run, whose value data proves that the records do not make the sites up. */
static struct error *attach_sites(struct raw_binary *binary)
{
    binary->sites = arena_new(&binary->profile.arena, struct value_site, binary->site_count);
    TRY_ALLOC(binary->sites);
    struct value_site *next = binary->sites;
    vector_for_each(function, &binary->profile.functions) {
        function->sites = next;
        next += function_site_count(function);
    }
    return NULL;
}

static struct error *add_all_but_values(const struct raw_run *run, struct raw_binary *binary,
                                        uint64_t weight)
{
    if (binary->run_count == 0 && binary->site_count)
        TRY(attach_sites(binary));
    binary->run_count++;
    add_counters(run, binary, weight);
    simd_or_bytes(binary->bitmap, run->bitmap.data, run->bitmap.size);
    return NULL;
}

/*
 * The sites of a run lie scattered over memory that another core may have written last. Unless this
 * is inlined, gcc takes it for a function without effect and drops the call.
 */
__attribute__((always_inline)) static inline void
prefetch_sites(const struct raw_run *run, const struct raw_binary *binary, size_t current)
{
    enum {
        AHEAD = 8
    };
    if (current + 2 * AHEAD >= run->sites.count)
        return;
    __builtin_prefetch(&binary->sites[run->sites.items[current + 2 * AHEAD].index]);
    __builtin_prefetch(binary->sites[run->sites.items[current + AHEAD].index].items, 1);
}

struct error *raw_run_add(const struct raw_run *run, struct raw_binary *binary, uint64_t weight)
{
    TRY(add_all_but_values(run, binary, weight));
    struct value_count *next = run->values.items;
    vector_for_each(filled, &run->sites) {
        prefetch_sites(run, binary, (size_t)(filled - run->sites.items));
        const struct value_site site = {next, filled->count, filled->count};
        value_site_sort_by_value(&site);
        TRY(value_site_add(&binary->sites[filled->index], &site, weight, &binary->profile.arena,
                           &binary->saturated));
        next += filled->count;
    }
    return NULL;
}

struct error *raw_run_assign(const struct raw_run *run, struct raw_binary *binary)
{
    TRY(add_all_but_values(run, binary, 1));
    struct value_count *next =
        arena_copy(&binary->profile.arena, run->values.items, run->values.count * sizeof(*next));
    TRY_ALLOC(next);
    vector_for_each(filled, &run->sites) {
        binary->sites[filled->index] = (struct value_site){next, filled->count, filled->count};
        next += filled->count;
    }
    return NULL;
}

void raw_run_destroy(struct raw_run *run)
{
    vector_destroy(&run->sites);
    vector_destroy(&run->values);
}
