#include "heap/codec/table.h"

#include "common/indexed_table.h"

static struct error *read_entry(struct cursor *in, bool has_key_size, const char *what,
                                heap_table_visitor *visit, void *context)
{
    const size_t start = in->offset;
    const uint64_t hash = cursor_u64(in);
    const uint64_t key_size = has_key_size ? cursor_u64(in) : sizeof(uint64_t);
    const uint64_t data_size = cursor_u64(in);
    const uint64_t key = cursor_u64(in);
    struct cursor data = cursor_take_part(in, data_size);
    TRY(cursor_check(in, what));
    if (key_size != sizeof(uint64_t) || key != hash)
        return malformed_at(start, "an entry of %s has a damaged key", what);
    TRY(visit(context, key, &data));
    return cursor_check(&data, what);
}

struct error *heap_table_read(struct span file, struct heap_table table, const char *what,
                              heap_table_visitor *visit, void *context)
{
    struct cursor in = cursor_of(file);
    cursor_seek(&in, table.buckets_offset);
    const uint64_t bucket_count = cursor_u64(&in);
    uint64_t left = cursor_u64(&in);
    cursor_require(&in, bucket_count, sizeof(uint64_t));
    TRY(cursor_check(&in, what));
    if (table.entries_offset > table.buckets_offset)
        return malformed_at(table.buckets_offset, "the parts of %s are out of order", what);
    in = cursor_of(file);
    cursor_seek(&in, table.entries_offset);
    in = cursor_take_part(&in, table.buckets_offset - table.entries_offset);
    while (left) {
        const uint16_t count = cursor_u16(&in);
        TRY(cursor_check(&in, what));
        if (!count || count > left)
            return malformed_at(in.offset, "the buckets of %s do not add up to its size", what);
        for (uint16_t i = 0; i < count; i++)
            TRY(read_entry(&in, table.has_key_sizes, what, visit, context));
        left -= count;
    }
    return NULL;
}

static struct error *write_chain(const struct heap_table_source *source,
                                 const struct table_entry *entries, uint32_t first,
                                 bool has_key_sizes, struct buffer *out)
{
    size_t count = 0;
    for (uint32_t i = first; i != TABLE_END; i = entries[i].next)
        count++;
    if (count > UINT16_MAX)
        return error_new(ERROR_UNSUPPORTED, "more than %d GUIDs end in the same bits", UINT16_MAX);
    buffer_uint(out, count, sizeof(uint16_t));
    for (uint32_t i = first; i != TABLE_END; i = entries[i].next) {
        buffer_u64(out, entries[i].md5);
        if (has_key_sizes)
            buffer_u64(out, sizeof(entries[i].md5));
        const size_t size_offset = out->size;
        buffer_u64(out, 0);
        buffer_u64(out, entries[i].md5);
        const size_t data_offset = out->size;
        source->write_data(source->context, i, out);
        buffer_patch_u64(out, size_offset, out->size - data_offset);
    }
    return NULL;
}

struct error *heap_table_write(const struct heap_table_source *source, struct heap_table *table,
                               struct buffer *out)
{
    AUTO(indexed_table) chains = {0};
    for (size_t i = 0; i < source->count; i++)
        TRY_ALLOC(vector_push(&chains.entries,
                              (struct table_entry){.md5 = source->key(source->context, i)}));
    TRY(indexed_table_link(&chains));
    AUTO(buffer) buckets = {0};
    table->entries_offset = out->size;
    for (size_t bucket = 0; bucket < chains.bucket_count; bucket++) {
        const uint32_t first = chains.buckets[bucket];
        buffer_u64(&buckets, first == TABLE_END ? 0 : out->size);
        if (first != TABLE_END)
            TRY(write_chain(source, chains.entries.items, first, table->has_key_sizes, out));
    }
    buffer_align(out, 8);
    table->buckets_offset = out->size;
    buffer_u64(out, chains.bucket_count);
    buffer_u64(out, source->count);
    buffer_span(out, buffer_contents(&buckets));
    return buffer_check(&buckets);
}
