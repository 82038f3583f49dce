#include "heap/codec/data_access.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/zlib.h"

#define SEPARATOR '\1'

static const char what[] = "the data access profile";

/* They live in the profile's arena, so that the many uses of one string share it. */
struct strings VECTOR_OF(struct span);

static struct error *read_name_block(struct cursor *in, struct arena *arena, struct strings *all)
{
    const uint64_t size = cursor_uleb128(in), compressed_size = cursor_uleb128(in);
    struct span names = cursor_take(in, compressed_size ?: size);
    TRY(cursor_check(in, what));
    if (compressed_size)
        TRY(zlib_inflate(names, size, arena, &names));
    else
        TRY_ALLOC((names = arena_copy_span(arena, names)).data);
    for (bool more = true; more;) {
        struct span name;
        more = span_cut(&names, SEPARATOR, &name);
        TRY_ALLOC(vector_push(all, name));
    }
    return NULL;
}

static struct error *read_strings(struct cursor *in, struct heap_data_access *access,
                                  struct strings *indexed)
{
    const size_t start = in->offset;
    const uint64_t indexed_count = cursor_u64(in), cold_count = cursor_u64(in);
    const uint64_t size = cursor_u64(in);
    struct cursor block = cursor_take_part(in, size);
    cursor_take(in, -size % 8);
    TRY(cursor_check(in, what));
    if (size)
        TRY(read_name_block(&block, &access->arena, indexed));
    if (saturating_add(indexed_count, cold_count) > indexed->count)
        return malformed_at(start, "%s has fewer strings than it says", what);
    for (size_t i = 0; i < cold_count; i++) {
        const struct span symbol = indexed->items[indexed_count + i];
        TRY_ALLOC(vector_push(&access->data,
                              (struct heap_datum){.kind = HEAP_DATUM_COLD, .symbol = symbol}));
    }
    indexed->count = indexed_count;
    return NULL;
}

static struct error *string_at(const struct strings *strings, uint64_t index,
                               const struct cursor *in, struct span *string)
{
    TRY(cursor_check(in, what));
    if (index >= strings->count)
        return malformed_at(in->offset, "%s uses a string that is not there", what);
    *string = strings->items[index];
    return NULL;
}

static struct error *read_sampled(struct cursor *in, const struct strings *strings,
                                  struct heap_data_access *access)
{
    const uint64_t id = cursor_u64(in);
    const bool is_literal = cursor_u8(in);
    struct heap_datum datum = {.hash = is_literal ? id : 0, .count = cursor_u64(in)};
    if (!is_literal)
        TRY(string_at(strings, id, in, &datum.symbol));
    TRY_ALLOC(vector_push(&access->data, datum));
    datum.kind = HEAP_DATUM_LOCATION;
    datum.count = 0;
    for (uint64_t left = cursor_u64(in); left; left--) {
        const uint64_t file = cursor_u64(in);
        datum.line = cursor_u32(in);
        TRY(string_at(strings, file, in, &datum.file));
        TRY_ALLOC(vector_push(&access->data, datum));
    }
    return cursor_check(in, what);
}

struct error *heap_data_access_read(struct cursor *in, struct heap_data_access *access)
{
    AUTO_FREE struct strings strings = {0};
    TRY(read_strings(in, access, &strings));
    const struct span hashes = cursor_take_array(in, cursor_u64(in), sizeof(uint64_t));
    for (size_t at = 0; at < hashes.size; at += sizeof(uint64_t)) {
        const uint64_t hash = load_u64(hashes.data + at);
        TRY_ALLOC(
            vector_push(&access->data, (struct heap_datum){.kind = HEAP_DATUM_COLD, .hash = hash}));
    }
    for (uint64_t left = cursor_u64(in); left; left--)
        TRY(read_sampled(in, &strings, access));
    return cursor_check(in, what);
}

/* LLVM's reader numbers distinct strings, so an index must not count one twice. */
struct string_index {
    struct strings strings;
    struct map map;
};

static void string_index_destroy(struct string_index *index)
{
    vector_destroy(&index->strings);
    map_destroy(&index->map);
}

static struct error *write_string_index(struct string_index *index, struct span string,
                                        struct buffer *out)
{
    struct map_search search = map_search(&index->map, hash_span(string));
    for (size_t i; map_next(&search, &i);) {
        if (span_equal(index->strings.items[i], string)) {
            buffer_u64(out, i);
            return NULL;
        }
    }
    buffer_u64(out, index->strings.count);
    TRY_ALLOC(vector_push(&index->strings, string));
    TRY_ALLOC(map_add(&index->map, hash_span(string), index->strings.count - 1));
    return NULL;
}

static struct error *write_sampled(const struct heap_data_access *access,
                                   struct string_index *index, struct buffer *out)
{
    vector_for_each(datum, &access->data) {
        if (datum->kind == HEAP_DATUM_LOCATION) {
            TRY(write_string_index(index, datum->file, out));
            buffer_uint(out, datum->line, 4);
        } else if (datum->kind == HEAP_DATUM_SAMPLED) {
            if (datum->symbol.size)
                TRY(write_string_index(index, datum->symbol, out));
            else
                buffer_u64(out, datum->hash);
            buffer_uint(out, !datum->symbol.size, 1);
            buffer_u64(out, datum->count);
            buffer_u64(out, heap_datum_location_count(access, datum));
        }
    }
    return buffer_check(out);
}

static struct error *write_names(const struct strings *strings, struct buffer *out)
{
    AUTO(buffer) names = {0};
    vector_for_each(string, strings) {
        if (memchr(string->data, SEPARATOR, string->size))
            return error_new(ERROR_UNSUPPORTED, "a name in %s contains the byte 0x01", what);
        if (string != strings->items)
            buffer_char(&names, SEPARATOR);
        buffer_span(&names, *string);
    }
    const size_t start = out->size + sizeof(uint64_t);
    buffer_u64(out, 0);
    if (strings->count) {
        buffer_uleb128(out, names.size);
        buffer_uleb128(out, 0);
        buffer_span(out, buffer_contents(&names));
    }
    buffer_patch_u64(out, start - sizeof(uint64_t), out->size - start);
    buffer_zeros(out, (start - out->size) % 8);
    return buffer_check(&names);
}

struct error *heap_data_access_write(const struct heap_data_access *access, struct buffer *out)
{
    const struct heap_data_counts counts = heap_data_access_count(access);
    AUTO(string_index) index = {0};
    AUTO(buffer) sampled = {0};
    TRY(write_sampled(access, &index, &sampled));
    buffer_u64(out, index.strings.count);
    buffer_u64(out, counts.cold_symbols);
    vector_for_each(datum, &access->data)
        if (heap_datum_is_cold_symbol(datum))
            TRY_ALLOC(vector_push(&index.strings, datum->symbol));
    TRY(write_names(&index.strings, out));
    buffer_u64(out, counts.cold_literals);
    vector_for_each(datum, &access->data)
        if (heap_datum_is_cold_literal(datum))
            buffer_u64(out, datum->hash);
    buffer_u64(out, counts.sampled);
    buffer_span(out, buffer_contents(&sampled));
    return buffer_check(out);
}
