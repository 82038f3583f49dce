#include "heap/codec/yaml_write_data.h"

#include "output/yaml_text.h"

void heap_yaml_data_summary(const struct heap_data_access *access, struct buffer *out)
{
    const struct heap_data_counts counts = heap_data_access_count(access);
    if (access->data.count)
        buffer_printf(out,
                      "#   Num hot symbols and string literals: %zu\n"
                      "#   Num known cold symbols: %zu\n"
                      "#   Num known cold string literals: %zu\n",
                      counts.sampled, counts.cold_symbols, counts.cold_literals);
}

/* The sampled ones, hottest first; then the cold symbols by name; then the cold literals. */
static int in_listed_order(const void *left, const void *right)
{
    const struct heap_datum *const a = *(const struct heap_datum *const *)left;
    const struct heap_datum *const b = *(const struct heap_datum *const *)right;
    int order = COMPARE(a->kind, b->kind);
    if (a->kind == HEAP_DATUM_SAMPLED) {
        order = order ? order : COMPARE(b->count, a->count);
        return order ? order : COMPARE(a, b);
    }
    order = order ? order : COMPARE(!a->symbol.size, !b->symbol.size);
    order = order ? order : span_compare(a->symbol, b->symbol);
    return order ? order : COMPARE(a->hash, b->hash);
}

static void write_number(struct buffer *out, const char *lead, const char *key, uint64_t value)
{
    yaml_key(out, lead, key);
    buffer_decimal(out, value);
}

static void write_sampled(const struct heap_data_access *access, const struct heap_datum *datum,
                          struct file_stream *stream)
{
    struct buffer *const out = &stream->buffer;
    if (datum->symbol.size) {
        yaml_key(out, "\n    - ", "Symbol");
        yaml_string(out, datum->symbol);
    } else {
        write_number(out, "\n    - ", "Hash", datum->hash);
    }
    write_number(out, "\n      ", "AccessCount", datum->count);
    const size_t count = heap_datum_location_count(access, datum);
    if (count)
        buffer_text(out, "\n      Locations:");
    for (size_t i = 1; file_stream_drain(stream) && i <= count; i++) {
        yaml_key(out, "\n        - ", "FileName");
        yaml_string(out, datum[i].file);
        write_number(out, "\n          ", "Line", datum[i].line);
    }
}

static void write_cold_literals(const struct heap_datum *const *data, size_t count,
                                struct buffer *out)
{
    yaml_key(out, "\n  ", "KnownColdStrHashes");
    struct yaml_flow flow = yaml_flow_open(out, '[');
    for (size_t i = 0; i < count; i++) {
        yaml_flow_item(&flow);
        buffer_decimal(out, data[i]->hash);
    }
    buffer_text(out, " ]");
}

void heap_yaml_data(const struct heap_data_access *access, struct file_stream *stream)
{
    struct buffer *const out = &stream->buffer;
    AUTO_VECTOR(const struct heap_datum *) sorted = {0};
    vector_for_each(datum, &access->data)
        if (datum->kind != HEAP_DATUM_LOCATION && !vector_push(&sorted, datum))
            out->failed = true;
    if (!sorted.count || out->failed)
        return;
    vector_sort(&sorted, in_listed_order);
    const struct heap_data_counts counts = heap_data_access_count(access);
    const struct heap_datum *const *next = sorted.items;
    buffer_text(out,
                counts.sampled ? "DataAccessProfiles:\n  SampledRecords:" : "DataAccessProfiles:");
    for (size_t i = 0; i < counts.sampled; i++)
        write_sampled(access, *next++, stream);
    if (counts.cold_symbols)
        buffer_text(out, "\n  KnownColdSymbols:");
    for (size_t i = 0; i < counts.cold_symbols; i++) {
        buffer_text(out, "\n    - ");
        yaml_string(out, (*next++)->symbol);
    }
    if (counts.cold_literals)
        write_cold_literals(next, counts.cold_literals, out);
    buffer_char(out, '\n');
}
