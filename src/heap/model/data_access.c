#include "heap/model/data_access.h"

struct span heap_canonical_symbol(struct span symbol)
{
    const struct span unique = SPAN(".__uniq.");
    const char *const marker = memmem(symbol.data, symbol.size, unique.data, unique.size);
    const size_t from = marker ? (size_t)(marker - symbol.data) + unique.size : 0;
    const char *const dot = memchr(symbol.data + from, '.', symbol.size - from);
    return dot && dot != symbol.data ? span_slice(symbol, 0, (size_t)(dot - symbol.data)) : symbol;
}

struct error *heap_datum_add(struct heap_data_access *access, struct heap_datum datum)
{
    datum.symbol = arena_copy_span(&access->arena, datum.symbol);
    datum.file = arena_copy_span(&access->arena, datum.file);
    TRY_ALLOC(datum.symbol.data && datum.file.data && vector_push(&access->data, datum));
    return NULL;
}

static int compare_subjects(const struct heap_datum *a, const struct heap_datum *b)
{
    const int order = span_compare(a->symbol, b->symbol);
    return order ? order : COMPARE(a->hash, b->hash);
}

static int compare_data(const void *left, const void *right)
{
    const struct heap_datum *const a = left, *const b = right;
    int order = compare_subjects(a, b);
    order = order ? order : COMPARE(a->kind, b->kind);
    order = order ? order : span_compare(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

void heap_data_access_combine(struct heap_data_access *access)
{
    vector_sort(&access->data, compare_data);
    size_t kept = 0;
    vector_for_each(datum, &access->data) {
        struct heap_datum *const last = kept ? &access->data.items[kept - 1] : NULL;
        if (last && compare_data(last, datum) == 0)
            last->count = saturating_add(last->count, datum->count);
        else if (!last || datum->kind != HEAP_DATUM_COLD || compare_subjects(last, datum) != 0)
            access->data.items[kept++] = *datum;
    }
    access->data.count = kept;
}

size_t heap_datum_location_count(const struct heap_data_access *access,
                                 const struct heap_datum *sampled)
{
    const struct heap_datum *const end = access->data.items + access->data.count;
    size_t count = 0;
    while (sampled + count + 1 < end && sampled[count + 1].kind == HEAP_DATUM_LOCATION)
        count++;
    return count;
}

struct heap_data_counts heap_data_access_count(const struct heap_data_access *access)
{
    struct heap_data_counts counts = {0};
    vector_for_each(datum, &access->data) {
        counts.sampled += datum->kind == HEAP_DATUM_SAMPLED;
        counts.cold_symbols += heap_datum_is_cold_symbol(datum);
        counts.cold_literals += heap_datum_is_cold_literal(datum);
    }
    return counts;
}

void heap_data_access_destroy(struct heap_data_access *access)
{
    vector_destroy(&access->data);
    arena_destroy(&access->arena);
}
