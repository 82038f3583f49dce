#include "base/md5_batch.h"
#include "common/indexed_header.h"
#include "count/codec/binary_ids.h"
#include "count/codec/name_section.h"
#include "count/codec/profile_read.h"
#include "count/codec/value_block.h"
#include "count/model/hashes.h"

#include <inttypes.h>

enum {
    ENTRY_HEADER_SIZE = 24,
    SUMMARY_ENTRY_SIZE = 24
};

struct reader {
    struct indexed_header header;
    struct span file;
    struct span buckets;
    struct md5_memo *memo;
    struct profile *profile;
    bool has_repeated_name;

    /* The names whose MD5s are yet to be checked. */
    struct span names[MD5_BATCH];
    size_t entry_offsets[MD5_BATCH];
    size_t unchecked;
};

static bool has(const struct reader *reader, enum indexed_feature feature)
{
    return indexed_has(reader->header.version, feature);
}

static struct cursor cursor_at_section(const struct reader *reader, enum indexed_section section)
{
    struct cursor in = cursor_of(reader->file);
    cursor_seek(&in, reader->header.offsets[section]);
    return in;
}

static struct error *read_counters(const struct reader *reader, struct cursor *in,
                                   struct function *function)
{
    const size_t offset = in->offset;
    const uint64_t count =
        has(reader, INDEXED_COUNTER_COUNTS) ? cursor_u64(in) : cursor_left(in) / 8;
    const struct span counters = cursor_take_array(in, count, 8);
    TRY(cursor_check(in, "a function's counters"));
    if (count == 0 || count > UINT32_MAX)
        return malformed_at(offset, "a function has %" PRIu64 " counters", count);
    function->counter_count = (uint32_t)count;
    function->counters = arena_copy(&reader->profile->arena, counters.data, counters.size);
    TRY_ALLOC(function->counters);
    return NULL;
}

static struct error *read_bitmap(const struct reader *reader, struct cursor *in,
                                 struct function *function)
{
    const size_t offset = in->offset;
    const size_t stride = has(reader, INDEXED_UNIFORMITY) ? 1 : 8;
    const uint64_t size = cursor_u64(in);
    const struct span bytes = cursor_take_array(in, size, stride);
    cursor_take(in, -bytes.size % 8);
    TRY(cursor_check(in, "an MC/DC bitmap"));
    if (size == 0)
        return NULL;
    if (size > UINT32_MAX)
        return malformed_at(offset, "an MC/DC bitmap has %" PRIu64 " bytes", size);
    function->bitmap_size = (uint32_t)size;
    function->bitmap = arena_alloc(&reader->profile->arena, size);
    TRY_ALLOC(function->bitmap);
    for (size_t i = 0; i < size; i++)
        function->bitmap[i] = (uint8_t)bytes.data[i * stride];
    return NULL;
}

static struct error *skip_uniformity(const struct reader *reader, struct cursor *in)
{
    const struct span bits = cursor_take(in, cursor_u64(in));
    cursor_take(in, -bits.size % 8);
    reader->profile->has_gpu_uniformity |= bits.size > 0;
    return cursor_check(in, "a function's uniformity bits");
}

static struct error *read_values(struct arena *arena, struct cursor *in, struct function *function)
{
    if (value_block_skip_empty(in))
        return NULL;
    struct value_block block;
    TRY(value_block_take(in, false, &block));
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        function->site_counts[kind] = (uint16_t)block.kinds[kind].site_sizes.size;
    if (function_site_count(function) == 0)
        return NULL;
    struct value_site *site = arena_new(arena, struct value_site, function_site_count(function));
    TRY_ALLOC(site);
    function->sites = site;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        const struct value_block_kind *const stored = &block.kinds[kind];
        struct value_count *items = arena_alloc(arena, stored->pairs.size);
        TRY_ALLOC(items);
        value_pairs_decode(items, stored->pairs, false);
        for (size_t i = 0; i < stored->site_sizes.size; i++) {
            const uint8_t count = (uint8_t)stored->site_sizes.data[i];
            *site++ = (struct value_site){items, count, count};
            items += count;
        }
    }
    return NULL;
}

static struct error *read_record(const struct reader *reader, struct cursor *in,
                                 struct symbol symbol)
{
    /* Filled in place, but counted only once it is whole. */
    struct profile *const profile = reader->profile;
    TRY_ALLOC(vector_reserve(&profile->functions, profile->functions.count + 1));
    struct function *const function = &profile->functions.items[profile->functions.count];
    *function = (struct function){.name = symbol.name, .name_md5 = symbol.md5};
    function->hash = cursor_u64(in);
    TRY(read_counters(reader, in, function));
    if (has(reader, INDEXED_BITMAPS))
        TRY(read_bitmap(reader, in, function));
    if (has(reader, INDEXED_UNIFORMITY))
        TRY(skip_uniformity(reader, in));
    if (has(reader, INDEXED_VALUES))
        TRY(read_values(&profile->arena, in, function));
    profile->functions.count++;
    return NULL;
}

static struct error *check_names(struct reader *reader)
{
    uint64_t md5s[MD5_BATCH];
    const size_t count = TAKE(reader->unchecked);
    name_md5_batch(reader->names, count, md5s);
    for (size_t i = 0; i < count; i++) {
        const size_t offset = reader->entry_offsets[i];
        if (reader->names[i].size == 0 || md5s[i] != load_u64(reader->file.data + offset))
            return malformed_at(offset, "a function's name does not match its MD5");
        if (reader->memo)
            md5_memo_remember(reader->memo, reader->names[i], md5s[i]);
    }
    return NULL;
}

/* A compiler finds a function through its MD5 and bucket, so both must be right. */
static struct error *read_entry(struct reader *reader, struct cursor *in, size_t chain)
{
    const size_t offset = in->offset;
    const uint64_t md5 = cursor_u64(in);
    const uint64_t name_size = cursor_u64(in);
    const uint64_t data_size = cursor_u64(in);
    const struct span name = cursor_take(in, name_size);
    struct cursor data = cursor_take_part(in, data_size);
    TRY(cursor_check(in, "a function"));
    const bool is_misplaced =
        reader->buckets.size &&
        load_u64(reader->buckets.data + (md5 & (reader->buckets.size / 8 - 1)) * 8) != chain;
    if (!reader->memo || !md5_memo_knows(reader->memo, name, md5)) {
        reader->names[reader->unchecked] = name;
        reader->entry_offsets[reader->unchecked++] = offset;
    }
    /* Without the table, the file is being salvaged, and each function is kept as it is read. */
    if (reader->unchecked == MD5_BATCH || is_misplaced || !reader->buckets.size)
        TRY(check_names(reader));
    if (is_misplaced)
        return malformed_at(offset, "the hash table does not lead to %.*s", SPAN_ARGS(name));

    const struct symbol symbol = {arena_copy_span(&reader->profile->arena, name), md5};
    TRY_ALLOC(symbol.name.data);
    do {
        TRY(read_record(reader, &data, symbol));
        reader->has_repeated_name |= cursor_left(&data) > 0;
    } while (cursor_left(&data));
    return NULL;
}

/* `in` stands at the first chain. The chains end where the table starts. */
static struct error *read_functions(struct reader *reader, struct cursor *in)
{
    struct cursor table = cursor_at_section(reader, INDEXED_SECTION_TABLE);
    const size_t table_offset = table.offset;
    const uint64_t bucket_count = cursor_u64(&table);
    uint64_t entries_left = cursor_u64(&table);
    reader->buckets = cursor_take_array(&table, bucket_count, 8);
    TRY(cursor_check(&table, "the hash table"));
    if (table_offset < in->offset || __builtin_popcountll(bucket_count) != 1 ||
        entries_left > (table_offset - in->offset) / ENTRY_HEADER_SIZE)
        return malformed_at(table_offset, "the header of the hash table is impossible");
    TRY_ALLOC(vector_reserve(&reader->profile->functions, entries_left));

    struct cursor chains = cursor_take_part(in, table_offset - in->offset);
    while (entries_left) {
        const size_t chain = chains.offset;
        const uint16_t length = cursor_u16(&chains);
        if (length == 0 || length > entries_left)
            return malformed_at(chain, "the hash table's chains do not add up to its size");
        entries_left -= length;
        for (uint16_t i = 0; i < length; i++)
            TRY(read_entry(reader, &chains, chain));
    }
    TRY(check_names(reader));
    if (cursor_left(&chains) >= ENTRY_HEADER_SIZE)
        return malformed_at(chains.offset, "the hash table leaves out the functions from here on");
    return NULL;
}

/* Summaries follow from the counters, so they are computed afresh when needed. */
static void skip_summary(struct cursor *in)
{
    const uint64_t field_count = cursor_u64(in);
    const uint64_t entry_count = cursor_u64(in);
    cursor_take_array(in, field_count, 8);
    cursor_take_array(in, entry_count, SUMMARY_ENTRY_SIZE);
}

static struct error *read_binary_ids(const struct reader *reader)
{
    struct cursor in = cursor_at_section(reader, INDEXED_SECTION_BINARY_IDS);
    const struct cursor section = cursor_take_part(&in, cursor_u64(&in));
    TRY(cursor_check(&in, "the binary ids"));
    return binary_ids_read(section, reader->profile);
}

static struct error *read_vtable_names(const struct reader *reader)
{
    struct cursor in = cursor_at_section(reader, INDEXED_SECTION_VTABLE_NAMES);
    const struct cursor section = cursor_take_part(&in, cursor_u64(&in));
    TRY(cursor_check(&in, "the vtable names"));
    AUTO(name_cache) names = {0};
    TRY(name_section_read(section, &names, &reader->profile->vtables));
    arena_absorb(&reader->profile->arena, &names.arena);
    return NULL;
}

static struct error *read_traces(const struct reader *reader)
{
    struct cursor in = cursor_at_section(reader, INDEXED_SECTION_TRACES);
    const uint64_t count = cursor_u64(&in);
    reader->profile->traces.seen = cursor_u64(&in);
    for (uint64_t i = 0; i < count && !in.needed; i++) {
        const uint64_t weight = cursor_u64(&in);
        const struct span functions = cursor_take_array(&in, cursor_u64(&in), 8);
        const struct trace *const trace =
            trace_set_append(&reader->profile->traces, weight, functions.size / 8);
        TRY_ALLOC(trace);
        memcpy(trace->functions, functions.data, functions.size);
    }
    return cursor_check(&in, "the temporal traces");
}

/* Leaves `in` at the first chain. */
static struct error *read_opening(struct reader *reader, struct cursor *in)
{
    struct profile *const profile = reader->profile;
    TRY(indexed_header_take(in, &reader->header));
    profile->variant = reader->header.variant & ~VARIANT_CORRELATED;
    profile->origin.indexed_versions = 1U << reader->header.version;
    profile->origin.needs_old_version = !has(reader, INDEXED_SHORT_HASHES);
    if (has(reader, INDEXED_SUMMARY)) {
        skip_summary(in);
        if (profile->variant & VARIANT_CONTEXT_SENSITIVE)
            skip_summary(in);
        TRY(cursor_check(in, "the summary"));
    }
    return NULL;
}

static struct error *read_file(struct reader *reader)
{
    struct cursor in = cursor_of(reader->file);
    TRY(read_opening(reader, &in));
    TRY(read_functions(reader, &in));
    if (reader->has_repeated_name)
        TRY(hashes_fold_copies(reader->profile));
    if (has(reader, INDEXED_BINARY_IDS))
        TRY(read_binary_ids(reader));
    if (has(reader, INDEXED_VTABLES))
        TRY(read_vtable_names(reader));
    return reader->header.offsets[INDEXED_SECTION_TRACES] ? read_traces(reader) : NULL;
}

struct error *indexed_read(struct span contents, struct md5_memo *memo, struct profile *profile)
{
    return read_file(&(struct reader){.file = contents, .memo = memo, .profile = profile});
}

struct error *indexed_read_functions(struct span contents, struct profile *profile)
{
    struct reader reader = {.file = contents, .profile = profile};
    struct cursor in = cursor_of(contents);
    TRY(read_opening(&reader, &in));
    profile->variant &= ~(VARIANT_HEAP | VARIANT_TEMPORAL);
    const uint64_t table = reader.header.offsets[INDEXED_SECTION_TABLE];
    struct error *error = NULL;
    while (!error && cursor_left(&in) && in.offset + ENTRY_HEADER_SIZE <= table)
        for (unsigned left = cursor_u16(&in); left > 0 && !error; left--)
            error = read_entry(&reader, &in, 0);
    struct error *const fold_error = hashes_fold_copies(profile);
    if (fold_error)
        error_free(error);
    return fold_error ?: error;
}
