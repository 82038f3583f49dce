#include "jobs/merge/sample_totals.h"

#include "count/model/profile_sum.h"
#include "jobs/merge/samples.h"

static struct error *add_targets(struct profile *records, const struct sample_body *body,
                                 struct value_site *site)
{
    TRY_ALLOC(site->items = arena_new(&records->arena, struct value_count, body->lines.count));
    site->capacity = body->lines.count;
    vector_for_each(entry, &body->lines) {
        if (!entry->name)
            continue;
        const struct symbol target = {entry->name->text, sample_name_md5(entry->name)};
        TRY(symbols_add(&records->callees, target));
        site->items[site->count++] = (struct value_count){target.md5, entry->count};
    }
    value_site_combine_equals(site, VALUE_CALL_TARGET);
    return NULL;
}

/* Appends a record for the body, and one for each callee that was inlined into it. */
static struct error *add_body(struct profile *records, const struct sample_name *name,
                              const struct sample_body *body)
{
    uint64_t own = body->total;
    vector_for_each(entry, &body->callees) {
        own -= MIN(own, entry->callee->total);
        TRY(add_body(records, entry->name, entry->callee));
    }
    own = MIN(own, COUNT_LIMIT);
    const struct function record = {.name = name->text,
                                    .name_md5 = sample_name_md5(name),
                                    .counters = arena_copy(&records->arena, &own, sizeof(own)),
                                    .counter_count = 1,
                                    .sites = arena_new(&records->arena, struct value_site, 1),
                                    .site_counts[VALUE_CALL_TARGET] = 1};
    TRY_ALLOC(record.counters && record.sites && vector_push(&records->functions, record));
    return add_targets(records, body, record.sites);
}

struct error *sample_totals_read(struct inputs *inputs, const struct reading_options *reading,
                                 struct profile *totals)
{
    AUTO(sample_merger) merger = {.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(merge_sample_inputs(&merger, inputs, reading, &(struct remapping){0}));
    AUTO(profile) records = {0};
    vector_for_each(function, &merger.sum.functions)
        TRY(add_body(&records, sample_context_leaf(function->context), function->body));
    AUTO(profile_sum) sum = {0};
    TRY(profile_sum_add(&sum, &records, 1, "the samples"));
    TRY(profile_sum_finish(&sum, totals, reading->warnings));
    /* A sum has no place for the names of callees that had no samples. */
    vector_for_each(callee, &records.callees.list)
        TRY(symbols_intern(&totals->callees, *callee, &totals->arena, &(size_t){0}));
    return NULL;
}
