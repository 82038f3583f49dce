/* A histogram that outgrows its record moves to a new one, which readers then prefer. */
#include "heap/contexts.h"
#include "heap/records.h"
#include "heap/shadow.h"

/* Zeros are not stored, so that a huge untouched block costs no memory. */
static void copy_counts(uint64_t *to, const uint64_t *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (to[i] != from[i])
            to[i] = from[i];
}

static bool lengthen(struct context *context, enum histogram_use use, size_t length)
{
    struct histogram *histogram = &context->histograms[use];
    if (length > histogram->capacity) {
        const size_t capacity = heap_rule_max(length, 2 * histogram->capacity);
        struct heap_histogram_record *record =
            pmh_record_begin(HEAP_RECORD_HISTOGRAM, context_number(context),
                             sizeof *record + capacity * sizeof *record->counts);
        if (!record)
            return false;
        record->of_census = use == OF_CENSUS;
        if (histogram->record)
            copy_counts(record->counts, histogram->record->counts, histogram->length);
        pmh_record_finish();
        histogram->record = record;
        histogram->capacity = capacity;
    }
    if (length > histogram->length)
        histogram->record->length = histogram->length = length;
    return true;
}

void pmh_histogram_add(struct context *context, enum histogram_use use, const void *block,
                       size_t size)
{
    const size_t length = smaller(accesses_in(size), UINT32_MAX);
    if (!lengthen(context, use, length))
        return;
    const uint8_t *counters = shadow_byte(block);
    for (size_t i = 0; i < length; i++)
        if (counters[i] > 0)
            context->histograms[use].record->counts[i] += counters[i];
}

void pmh_histogram_begin_census(struct context *context)
{
    const struct histogram *freed = &context->histograms[OF_FREED_BLOCKS];
    const struct histogram *census = &context->histograms[OF_CENSUS];
    if (!lengthen(context, OF_CENSUS, freed->length))
        return;
    if (freed->length > 0)
        copy_counts(census->record->counts, freed->record->counts, freed->length);
    for (size_t i = freed->length; i < census->length; i++)
        if (census->record->counts[i] > 0)
            census->record->counts[i] = 0;
}
