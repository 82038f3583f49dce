#include "codec/heap_table.h"

#include "base/cleanup.h"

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

/*
 * `show` prints records in stored order. For that to be the same from our files as from LLVM's, the
 * chains are built as it builds them: newest entry first, in a table that doubles as it fills up
 * and is cut to size at the end. Links are indexes plus one.
 */
struct chains {
    const struct heap_table_source *source;
    size_t *heads, *next;
    size_t bucket_count;
};

static void chains_destroy(struct chains *chains)
{
    free(chains->heads);
    free(chains->next);
}

static void link_first(struct chains *chains, size_t index)
{
    const uint64_t key = chains->source->key(chains->source->context, index);
    size_t *const head = &chains->heads[key & (chains->bucket_count - 1)];
    chains->next[index] = *head;
    *head = index + 1;
}

static struct error *resize(struct chains *chains, size_t bucket_count)
{
    AUTO_FREE size_t *old_heads = TAKE(chains->heads);
    const size_t old_count = chains->bucket_count;
    TRY_ALLOC(chains->heads = calloc(bucket_count, sizeof(size_t)));
    chains->bucket_count = bucket_count;
    for (size_t bucket = 0; bucket < old_count; bucket++) {
        for (size_t link = old_heads[bucket], next; link; link = next) {
            next = chains->next[link - 1];
            link_first(chains, link - 1);
        }
    }
    return NULL;
}

static struct error *build_chains(struct chains *chains)
{
    const size_t count = chains->source->count;
    TRY_ALLOC(chains->next = calloc(count + 1, sizeof(size_t)));
    TRY(resize(chains, 64));
    for (size_t i = 0; i < count; i++) {
        if (4 * (i + 1) >= 3 * chains->bucket_count)
            TRY(resize(chains, 2 * chains->bucket_count));
        link_first(chains, i);
    }
    size_t fitting = 1;
    while (count > 2 && fitting <= count * 4 / 3)
        fitting *= 2;
    return fitting == chains->bucket_count ? NULL : resize(chains, fitting);
}

static struct error *write_chain(const struct chains *chains, size_t head, bool has_key_sizes,
                                 struct buffer *out)
{
    const struct heap_table_source *const source = chains->source;
    size_t count = 0;
    for (size_t link = head; link; link = chains->next[link - 1])
        count++;
    if (count > UINT16_MAX)
        return error_new(ERROR_UNSUPPORTED, "more than %d GUIDs end in the same bits", UINT16_MAX);
    buffer_uint(out, count, sizeof(uint16_t));
    for (size_t link = head; link; link = chains->next[link - 1]) {
        const uint64_t key = source->key(source->context, link - 1);
        buffer_u64(out, key);
        if (has_key_sizes)
            buffer_u64(out, sizeof(key));
        const size_t size_offset = out->size;
        buffer_u64(out, 0);
        buffer_u64(out, key);
        const size_t data_offset = out->size;
        source->write_data(source->context, link - 1, out);
        buffer_patch_u64(out, size_offset, out->size - data_offset);
    }
    return NULL;
}

struct error *heap_table_write(const struct heap_table_source *source, struct heap_table *table,
                               struct buffer *out)
{
    AUTO(chains) chains = {.source = source};
    TRY(build_chains(&chains));
    table->entries_offset = out->size;
    for (size_t bucket = 0; bucket < chains.bucket_count; bucket++) {
        const size_t head = chains.heads[bucket];
        if (!head)
            continue;
        chains.heads[bucket] = out->size;
        TRY(write_chain(&chains, head, table->has_key_sizes, out));
    }
    buffer_align(out, 8);
    table->buckets_offset = out->size;
    buffer_u64(out, chains.bucket_count);
    buffer_u64(out, source->count);
    for (size_t bucket = 0; bucket < chains.bucket_count; bucket++)
        buffer_u64(out, chains.heads[bucket]);
    return buffer_check(out);
}
