#include "count/codec/raw_run.h"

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
        if (!address_slide_find(&reader->binary->view, reader->view, kind, &translator->slide)) {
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

static size_t site_owner_site_count(const struct site_owner *owner)
{
    size_t count = 0;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        count += owner->site_counts[kind];
    return count;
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

static uint64_t counter_at(const char *counters, const struct raw_view *view, size_t index)
{
    if (view->variant & VARIANT_BYTE_COVERAGE)
        return coverage_byte_is_set((uint8_t)counters[index]);
    return load_uint(counters + index * 8, 8, view->layout.big_endian);
}

/*
 * Most counters of a run are zero. Keeping only the others makes the copy small, and shortens the
 * time for which a thread holds the sum.
 */
static struct error *copy_counters(struct sparse_words *copy, const struct raw_binary *binary,
                                   const struct raw_view *view)
{
    const char *const counters = view->counters.data + binary->counter_skew;
    const size_t count = view->header.counter_count - (binary->counter_skew > 0);
    const size_t blocks = count / SIMD_BLOCK_WORDS + 1;
    copy->words = reallocarray(NULL, blocks, SIMD_BLOCK_WORDS * sizeof(*copy->words));
    copy->places = reallocarray(NULL, blocks, sizeof(*copy->places));
    TRY_ALLOC(copy->words && copy->places);

    const bool is_native = !(view->variant & VARIANT_BYTE_COVERAGE) && !view->layout.big_endian;
    const size_t native_blocks = is_native ? blocks - 1 : 0;
    simd_gather_blocks(copy, counters, native_blocks, 0);
    enum {
        BLOCKS_AT_ONCE = 64
    };
    for (size_t block = native_blocks; block < blocks; block += BLOCKS_AT_ONCE) {
        uint64_t words[BLOCKS_AT_ONCE * SIMD_BLOCK_WORDS];
        const size_t first = block * SIMD_BLOCK_WORDS, taken = MIN(blocks - block, BLOCKS_AT_ONCE);
        const size_t known = MIN(count - first, ARRAY_SIZE(words));
        for (size_t i = 0; i < known; i++)
            words[i] = counter_at(counters, view, first + i);
        memset(words + known, 0, (taken * SIMD_BLOCK_WORDS - known) * sizeof(*words));
        simd_gather_blocks(copy, words, taken, block);
    }
    return NULL;
}

/* Timestamps and gaps between functions may hold anything. */
static struct error *check_each_counter(struct raw_run *run, const struct raw_binary *binary,
                                        const struct raw_view *view)
{
    vector_for_each(function, &binary->profile.functions) {
        const size_t first = (size_t)(function->counters - binary->counters);
        for (size_t i = first; i < first + function->counter_count; i++) {
            const uint64_t count = counter_at(view->counters.data + binary->counter_skew, view, i);
            if (count <= RAW_COUNT_PLAUSIBLE)
                continue;
            run->has_wrapped_counter = true;
            return error_note(
                error_with_llvm_phrase(
                    malformed_at(raw_view_cursor(view, view->counters).offset + i * 8,
                                 "function %.*s has the excessively large count %" PRIu64
                                 "; did the program overwrite its counters?",
                                 SPAN_ARGS(function->name), count),
                    WRAPPED_COUNTER_PHRASE),
                "'profmill merge --salvage' leaves out just that function");
        }
    }
    return NULL;
}

struct error *raw_run_decode(struct raw_run *run, const struct raw_binary *binary,
                             const struct raw_view *view, struct cursor *in)
{
    AUTO(value_reader) reader = {.run = run, .binary = binary, .view = view};
    vector_for_each(owner, &binary->site_owners) {
        if (value_block_skip_unused(in, owner->site_counts))
            reader.next_site += site_owner_site_count(owner);
        else
            TRY(read_block(&reader, owner, in));
    }
    if (view->bitmap.size)
        buffer_span(&run->bitmap, view->bitmap);
    TRY(buffer_check(&run->bitmap));
    TRY(copy_counters(&run->counters, binary, view));
    return run->counters.bits > RAW_COUNT_PLAUSIBLE ? check_each_counter(run, binary, view) : NULL;
}

static void add_counters(const struct sparse_words *counters, struct raw_binary *binary,
                         uint64_t weight)
{
    binary->counter_bound =
        saturating_add(binary->counter_bound, saturating_multiply(counters->bits, weight));
    if (weight == 1 && binary->counter_bound <= COUNT_LIMIT) {
        simd_add_blocks(binary->counters, counters);
        return;
    }
    for (size_t block = 0; block < counters->count; block++) {
        uint64_t *const sums = binary->counters + counters->places[block] * SIMD_BLOCK_WORDS;
        for (size_t i = 0; i < SIMD_BLOCK_WORDS; i++)
            sums[i] = count_add(sums[i], counters->words[block * SIMD_BLOCK_WORDS + i], weight,
                                COUNT_LIMIT, &binary->saturated);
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
    add_counters(&run->counters, binary, weight);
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
    free(run->counters.words);
    free(run->counters.places);
    buffer_destroy(&run->bitmap);
    vector_destroy(&run->sites);
    vector_destroy(&run->values);
}
