#include "count/codec/name_section.h"

#include "base/hash.h"
#include "base/lock.h"
#include "base/md5_batch.h"
#include "base/parallel.h"
#include "base/zlib.h"

enum {
    /* Distinct names take more than a bit each, however well they compress. */
    MOST_NAMES_PER_BYTE = 8,
    /* Less than this is decoded before a thread has started. */
    BYTES_WORTH_A_THREAD = 64 * 1024,
};

/* A chunk as the file has it. */
struct stored_chunk {
    size_t offset;
    struct span bytes;
    uint64_t size;
    bool compressed;
    struct wide_hash hash;
    size_t cached; /* its place in the cache, once it is there */
};

struct name_chunk {
    struct wide_hash hash;
    uint32_t *names; /* places in the list of interned names */
    size_t name_count;
};

struct section_reader {
    struct name_cache *cache;
    VECTOR(struct stored_chunk) chunks;
    VECTOR(struct stored_chunk *) unknown;
    uint64_t unknown_size;
};

static struct error *split_section(struct section_reader *reader, struct cursor in)
{
    while (cursor_left(&in)) {
        struct stored_chunk chunk = {.offset = in.offset, .size = cursor_uleb128(&in)};
        if (chunk.size == 0)
            continue; /* padding, or a chunk without names */
        const uint64_t compressed_size = cursor_uleb128(&in);
        chunk.compressed = compressed_size != 0;
        chunk.bytes = cursor_take(&in, chunk.compressed ? compressed_size : chunk.size);
        TRY(cursor_check(&in, "the names"));
        chunk.hash = hash_wide(span_slice(in.input, chunk.offset, in.offset - chunk.offset));
        TRY_ALLOC(vector_push(&reader->chunks, chunk));
    }
    return NULL;
}

/* Needs the lock. */
static bool find_chunk(const struct name_cache *cache, struct stored_chunk *stored)
{
    struct map_search search = map_search(&cache->chunks_by_hash, stored->hash.low);
    while (map_next(&search, &stored->cached))
        if (cache->chunks.items[stored->cached].hash.high == stored->hash.high)
            return true;
    return false;
}

static bool is_known(struct name_cache *cache, struct stored_chunk *stored)
{
    HOLD_LOCK(&cache->lock);
    return find_chunk(cache, stored);
}

static struct error *list_unknown_chunks(struct section_reader *reader)
{
    HOLD_LOCK(&reader->cache->lock);
    vector_for_each(stored, &reader->chunks) {
        if (find_chunk(reader->cache, stored))
            continue;
        TRY_ALLOC(vector_push(&reader->unknown, stored));
        reader->unknown_size = saturating_add(reader->unknown_size, stored->size);
    }
    return NULL;
}

static struct error *remember_chunk(struct name_cache *cache, struct stored_chunk *stored,
                                    const struct symbol_vector *symbols)
{
    HOLD_LOCK(&cache->lock);
    if (find_chunk(cache, stored))
        return NULL; /* another thread was quicker */
    const struct name_chunk chunk = {
        stored->hash, arena_new(&cache->arena, uint32_t, symbols->count), symbols->count};
    TRY_ALLOC(chunk.names && cache->interned.list.count + symbols->count <= UINT32_MAX);
    TRY_ALLOC(map_reserve(&cache->interned.by_md5, cache->interned.list.count + symbols->count));
    vector_for_each(symbol, symbols)
        map_prefetch(&cache->interned.by_md5, symbol->md5);
    for (size_t i = 0, index; i < symbols->count; i++) {
        TRY(symbols_intern(&cache->interned, symbols->items[i], &cache->arena, &index));
        chunk.names[i] = (uint32_t)index;
    }
    stored->cached = cache->chunks.count;
    TRY_ALLOC(vector_push(&cache->chunks, chunk));
    TRY_ALLOC(map_add(&cache->chunks_by_hash, stored->hash.low, stored->cached));
    return NULL;
}

static void hash_names(const struct symbol_vector *symbols)
{
    for (size_t first = 0; first < symbols->count; first += MD5_BATCH) {
        const size_t count = MIN(symbols->count - first, MD5_BATCH);
        struct span names[MD5_BATCH];
        uint64_t md5s[MD5_BATCH];
        for (size_t i = 0; i < count; i++)
            names[i] = symbols->items[first + i].name;
        name_md5_batch(names, count, md5s);
        for (size_t i = 0; i < count; i++)
            symbols->items[first + i].md5 = md5s[i];
    }
}

static struct error *decode_chunk(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct section_reader *const reader = context;
    struct stored_chunk *const stored = reader->unknown.items[index];
    if (is_known(reader->cache, stored))
        return NULL; /* from a binary that another thread is reading */
    AUTO(arena) scratch = {0};
    struct span text = stored->bytes;
    if (stored->compressed)
        TRY(error_context(zlib_inflate(stored->bytes, stored->size, &scratch, &text),
                          "the names at byte %zu", stored->offset));

    AUTO_FREE struct symbol_vector symbols = {0};
    for (struct span name; text.size;) {
        span_cut(&text, NAME_SEPARATOR, &name);
        if (name.size == 0)
            return malformed_at(stored->offset, "a name is empty");
        if (symbols.count > stored->bytes.size * MOST_NAMES_PER_BYTE)
            return malformed_at(stored->offset, "the names repeat themselves beyond reason");
        TRY_ALLOC(vector_push(&symbols, (struct symbol){.name = name}));
    }
    hash_names(&symbols);
    return remember_chunk(reader->cache, stored, &symbols);
}

static struct error *gather_names(const struct section_reader *reader, struct symbol_vector *names)
{
    struct name_cache *const cache = reader->cache;
    HOLD_LOCK(&cache->lock);
    size_t count = names->count;
    vector_for_each(stored, &reader->chunks)
        count += cache->chunks.items[stored->cached].name_count;
    TRY_ALLOC(vector_reserve(names, count));
    vector_for_each(stored, &reader->chunks) {
        const struct name_chunk *const chunk = &cache->chunks.items[stored->cached];
        for (size_t i = 0; i < chunk->name_count; i++)
            names->items[names->count++] = cache->interned.list.items[chunk->names[i]];
    }
    return NULL;
}

static void section_reader_destroy(struct section_reader *reader)
{
    vector_destroy(&reader->chunks);
    vector_destroy(&reader->unknown);
}

struct error *name_section_list(struct cursor section, struct name_cache *cache,
                                struct symbol_vector *names)
{
    AUTO(section_reader) reader = {.cache = cache};
    TRY(split_section(&reader, section));
    TRY(list_unknown_chunks(&reader));
    const size_t shares = MIN(reader.unknown.count, reader.unknown_size / BYTES_WORTH_A_THREAD);
    const unsigned width = parallel_width(MAX(cache->threads, 1), shares);
    TRY(parallel_for(reader.unknown.count, width, decode_chunk, &reader));
    return names ? gather_names(&reader, names) : NULL;
}

struct error *name_section_read(struct cursor section, struct name_cache *cache,
                                struct symbols *names)
{
    AUTO_FREE struct symbol_vector list = {0};
    TRY(name_section_list(section, cache, &list));
    return symbols_add_list(names, &list);
}

struct error *name_section_write(struct buffer *out, const struct symbols *names)
{
    if (names->list.count == 0)
        return NULL;
    AUTO(buffer) text = {0};
    vector_for_each(symbol, &names->list) {
        if (text.size)
            buffer_char(&text, NAME_SEPARATOR);
        buffer_span(&text, symbol->name);
    }
    TRY(buffer_check(&text));
    AUTO(buffer) compressed = {0};
    TRY(zlib_deflate(buffer_contents(&text), 6, &compressed));
    buffer_uleb128(out, text.size);
    buffer_uleb128(out, compressed.size);
    buffer_span(out, buffer_contents(&compressed));
    return NULL;
}

struct error *name_cache_reserve(struct name_cache *cache, size_t count)
{
    HOLD_LOCK(&cache->lock);
    TRY_ALLOC(vector_reserve(&cache->interned.list, count) &&
              map_reserve(&cache->interned.by_md5, count));
    return NULL;
}

void name_cache_destroy(struct name_cache *cache)
{
    vector_destroy(&cache->chunks);
    map_destroy(&cache->chunks_by_hash);
    symbols_destroy(&cache->interned);
    arena_destroy(&cache->arena);
}
