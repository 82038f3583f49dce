#include "count/ops/binary_cache.h"

#include "base/lock.h"

enum {
    FIRST_BUDGET = 1 << 20,
    LEAST_BUDGET = 4 << 20,
    LARGEST_BINARIES_KEPT = 4,
};

static void free_entry(struct cached_binary *entry)
{
    raw_binary_destroy(&entry->binary);
    free(entry->source);
    free(entry);
}

static bool drop_reference(struct binary_cache *cache, struct cached_binary *entry)
{
    HOLD_LOCK(&cache->lock);
    return --entry->references == 0;
}

struct error *binary_cache_release(struct binary_cache *cache, struct cached_binary *cached)
{
    if (!drop_reference(cache, cached))
        return NULL;
    struct error *const error =
        cached->binary.run_count ? cache->flush(cache->context, cached) : NULL;
    free_entry(cached);
    return error;
}

/* Needs the lock. The caller takes over the cache's reference. */
static struct cached_binary *remove_entry(struct binary_cache *cache, size_t index)
{
    struct cached_binary *const entry = cache->entries.items[index];
    cache->entries.items[index] = cache->entries.items[--cache->entries.count];
    return entry;
}

/*
 * Decoding a small binary again costs less than faulting in the memory to keep it. So room is made
 * for those only once one has come back.
 */
static size_t budget_of(const struct binary_cache *cache)
{
    if (cache->largest <= FIRST_BUDGET && !cache->saw_comeback)
        return FIRST_BUDGET;
    return MAX(LEAST_BUDGET, LARGEST_BINARIES_KEPT * cache->largest);
}

static struct cached_binary *remove_surplus(struct binary_cache *cache)
{
    HOLD_LOCK(&cache->lock);
    size_t total = 0, oldest = 0;
    for (size_t i = 0; i < cache->entries.count; i++) {
        total += cache->entries.items[i]->size;
        if (cache->entries.items[i]->last_use < cache->entries.items[oldest]->last_use)
            oldest = i;
    }
    if (total <= budget_of(cache) && cache->entries.count <= BINARY_CACHE_ENTRIES)
        return NULL;
    struct cached_binary *const surplus = remove_entry(cache, oldest);
    cache->evicted[cache->evictions++ % BINARY_CACHE_ENTRIES] = surplus->fingerprint;
    return surplus;
}

static struct error *make_room(struct binary_cache *cache)
{
    for (struct cached_binary *surplus; (surplus = remove_surplus(cache));)
        TRY(binary_cache_release(cache, surplus));
    return NULL;
}

/* Drops the caller's reference to an entry that proved of no use, and the cache's. */
static struct error *discard(struct binary_cache *cache, struct cached_binary *entry)
{
    {
        HOLD_LOCK(&cache->lock);
        for (size_t i = 0; i < cache->entries.count; i++)
            if (cache->entries.items[i] == entry)
                remove_entry(cache, i)->references--;
    }
    return binary_cache_release(cache, entry);
}

/* Returns a reference to the entry with this fingerprint, which may be new and not yet decoded. */
static struct cached_binary *find_or_create(struct binary_cache *cache, uint64_t fingerprint)
{
    HOLD_LOCK(&cache->lock);
    struct cached_binary *entry = NULL;
    vector_for_each(candidate, &cache->entries)
        if ((*candidate)->fingerprint == fingerprint)
            entry = *candidate;
    if (!entry) {
        for (size_t i = 0; i < MIN(cache->evictions, BINARY_CACHE_ENTRIES); i++)
            cache->saw_comeback |= cache->evicted[i] == fingerprint;
        entry = malloc(sizeof(*entry));
        if (!entry || !vector_push(&cache->entries, entry)) {
            free(entry);
            return NULL;
        }
        *entry = (struct cached_binary){
            .lock = PTHREAD_MUTEX_INITIALIZER, .fingerprint = fingerprint, .references = 1};
    }
    entry->references++;
    entry->last_use = ++cache->clock;
    return entry;
}

static void record_size(struct binary_cache *cache, struct cached_binary *entry)
{
    HOLD_LOCK(&cache->lock);
    entry->size = raw_binary_size(&entry->binary);
    cache->largest = MAX(cache->largest, entry->size);
}

/* The first thread to get here decodes, and the others wait for it. If it fails, the next tries. */
static struct error *decode_if_new(struct binary_cache *cache, struct cached_binary *entry,
                                   const struct raw_view *view, const char *source, bool *was_new)
{
    HOLD_LOCK(&entry->lock);
    *was_new = !entry->decoded;
    if (entry->decoded)
        return NULL;
    AUTO(raw_binary) binary = {0};
    TRY(cache->decode(cache->context, &binary, view));
    entry->source = strdup(source);
    TRY_ALLOC(entry->source);
    entry->binary = TAKE(binary);
    entry->decoded = true;
    record_size(cache, entry);
    return NULL;
}

struct error *binary_cache_acquire(struct binary_cache *cache, struct raw_view *view,
                                   const char *source, struct cached_binary **cached)
{
    const uint64_t fingerprint = raw_view_fingerprint(view);
    for (;;) {
        TRY(make_room(cache));
        struct cached_binary *const entry = find_or_create(cache, fingerprint);
        TRY_ALLOC(entry);
        bool was_new;
        struct error *const error = decode_if_new(cache, entry, view, source, &was_new);
        if (!error && (was_new || raw_views_share_binary(&entry->binary.view, view,
                                                         entry->binary.site_count > 0))) {
            *cached = entry;
            return NULL;
        }
        /* A lost flush matters more than a bad input. */
        struct error *const lost = discard(cache, entry);
        if (lost)
            error_free(error);
        if (lost || error)
            return lost ? lost : error;
    }
}

struct error *binary_cache_flush(struct binary_cache *cache)
{
    while (cache->entries.count)
        TRY(binary_cache_release(cache, remove_entry(cache, 0)));
    return NULL;
}

void binary_cache_destroy(struct binary_cache *cache)
{
    vector_for_each(entry, &cache->entries)
        free_entry(*entry);
    vector_destroy(&cache->entries);
}
