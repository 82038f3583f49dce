/* Writes the binary encoding of sample profiles. The extensible one puts its parts in sections. */
#include "sample/codec/encodings.h"

static void mark_names(struct sample_name_table *table, const struct sample_body *body)
{
    vector_for_each(line, &body->lines)
        if (line->name)
            table->places[line->name->index] = 1;
    vector_for_each(vtable, &body->vtables) {
        table->places[vtable->name->index] = 1;
        table->has_vtables = true;
    }
    vector_for_each(call, &body->callees) {
        table->places[call->name->index] = 1;
        mark_names(table, call->callee);
    }
}

struct error *sample_name_table_build(struct sample_name_table *table,
                                      const struct sample_profile *profile)
{
    TRY_ALLOC(table->places = calloc(profile->names.list.count + 1, sizeof(*table->places)));
    vector_for_each(function, &profile->functions) {
        for (size_t i = 0; i < function->context.depth; i++)
            table->places[function->context.frames[i].name->index] = 1;
        mark_names(table, function->body);
    }
    vector_for_each(name, &profile->names.list)
        if (table->places[(*name)->index])
            TRY_ALLOC(vector_push(&table->list, *name));
    sample_name_list_sort(&table->list);
    for (uint32_t place = 0; place < table->list.count; place++)
        table->places[table->list.items[place]->index] = place;
    return NULL;
}

void sample_name_table_destroy(struct sample_name_table *table)
{
    vector_destroy(&table->list);
    free(table->places);
}

struct error *sample_encode_summary(const struct sample_profile *profile, struct buffer *out)
{
    AUTO(summary) summary = {0};
    TRY(sample_profile_summarize(profile, &summary));
    buffer_uleb128(out, summary.total);
    buffer_uleb128(out, summary.max_count);
    buffer_uleb128(out, summary.max_function_count);
    buffer_uleb128(out, summary.block_count);
    buffer_uleb128(out, summary.function_count);
    buffer_uleb128(out, summary.entries.count);
    vector_for_each(entry, &summary.entries) {
        buffer_uleb128(out, entry->cutoff);
        buffer_uleb128(out, entry->min_count);
        buffer_uleb128(out, entry->block_count);
    }
    return NULL;
}

void sample_encode_texts(const struct sample_name_list *names, struct buffer *out)
{
    vector_for_each(name, names)
        buffer_bytes(out, (*name)->text.data, (*name)->text.size + 1);
}

static void encode_named_counts(const struct sample_encoder *encoder,
                                const struct sample_entry *entries, size_t count)
{
    buffer_uleb128(encoder->out, count);
    for (size_t i = 0; i < count; i++) {
        sample_encode_name(encoder, entries[i].name);
        buffer_uleb128(encoder->out, entries[i].count);
    }
}

static struct error *encode_lines(const struct sample_encoder *encoder,
                                  const struct sample_body *body, struct sample_entries *targets)
{
    buffer_uleb128(encoder->out, sample_body_line_count(body));
    sample_for_each_location(run, &body->lines) {
        sample_encode_location(encoder->out, run.items->location);
        buffer_uleb128(encoder->out, run.items->count);
        const bool needs_ranking = run.count > 2;
        if (needs_ranking)
            TRY(sample_rank_targets(run, targets));
        encode_named_counts(encoder, needs_ranking ? targets->items : run.items + 1, run.count - 1);
    }
    return NULL;
}

static void encode_vtables(const struct sample_encoder *encoder, const struct sample_list *vtables)
{
    size_t locations = 0;
    sample_for_each_location(run, vtables)
        locations++;
    buffer_uleb128(encoder->out, locations);
    sample_for_each_location(run, vtables) {
        sample_encode_location(encoder->out, run.items->location);
        encode_named_counts(encoder, run.items, run.count);
    }
}

static struct error *encode_body(const struct sample_encoder *encoder,
                                 const struct sample_body *body, struct sample_entries *targets)
{
    buffer_uleb128(encoder->out, body->total);
    TRY(encode_lines(encoder, body, targets));
    buffer_uleb128(encoder->out, body->callees.count);
    vector_for_each(call, &body->callees) {
        sample_encode_location(encoder->out, call->location);
        sample_encode_name(encoder, call->name);
        TRY(encode_body(encoder, call->callee, targets));
    }
    if (encoder->vtables)
        encode_vtables(encoder, &body->vtables);
    return NULL;
}

struct error *sample_encode_function(const struct sample_encoder *encoder, uint64_t identity,
                                     const struct sample_body *body)
{
    AUTO_FREE struct sample_entries targets = {0};
    buffer_uleb128(encoder->out, body->head);
    buffer_uleb128(encoder->out, identity);
    return encode_body(encoder, body, &targets);
}

struct error *sample_binary_write(const struct sample_profile *profile, struct buffer *out)
{
    AUTO(sample_name_table) names = {0};
    TRY(sample_name_table_build(&names, profile));
    buffer_uleb128(out, SAMPLE_MAGIC_BINARY);
    buffer_uleb128(out, SAMPLE_VERSION);
    TRY(sample_encode_summary(profile, out));
    buffer_uleb128(out, names.list.count);
    sample_encode_texts(&names.list, out);
    const struct sample_encoder encoder = {.out = out, .names = &names};
    vector_for_each(function, &profile->functions) {
        const uint32_t place = names.places[sample_context_leaf(function->context)->index];
        TRY(sample_encode_function(&encoder, place, function->body));
    }
    return buffer_check(out);
}
