/* The report as JSON. Frames stand once, in a table, and each context takes one line. */
#include "output/json.h"
#include "heap/report/report.h"
#include "heap/report/wording.h"

#include <inttypes.h>

enum {
    SHAPE_VERSION = 1
};

static void write_raw(struct json *json, const char *key, const char *text)
{
    json_start_value(json, key);
    buffer_text(json->out, text);
}

static void write_real(struct json *json, const char *key, double value)
{
    json_start_value(json, key);
    buffer_printf(json->out, "%.7g", value);
}

static void write_if_known(struct json *json, const char *key, const char *text)
{
    if (text)
        json_string(json, key, span_of(text));
}

static void write_place(struct json *json, const struct heap_ranking *ranking, size_t index)
{
    const struct heap_frame *const frame = &ranking->profile.stacks.frames.items[index];
    json_string(json, "function", ranking->labels.items[index].name);
    write_if_known(json, "file", frame->file);
    if (frame->line)
        json_number(json, "line", frame->line);
}

static void write_frame(struct json *json, const struct heap_ranking *ranking, size_t index)
{
    const struct heap_frame *const frame = &ranking->profile.stacks.frames.items[index];
    json_open_object(json, NULL);
    write_place(json, ranking, index);
    if (frame->column)
        json_number(json, "column", frame->column);
    write_if_known(json, "symbol", frame->function);
    write_if_known(json, "module", frame->module);
    write_raw(json, "inlined", frame->is_inline ? "true" : "false");
    write_raw(json, "library", ranking->labels.items[index].is_library ? "true" : "false");
    json_close_object(json);
}

static void append_frames(struct buffer *out, const struct heap_stacks *stacks, uint32_t stack,
                          uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++, stack = heap_stack_caller(stacks, stack)) {
        buffer_char(out, i ? ',' : '[');
        buffer_decimal(out, heap_stack_top_index(stacks, stack));
    }
    buffer_char(out, ']');
}

static void append_amounts(struct buffer *out, const struct heap_ranking *ranking,
                           const struct heap_amounts *amounts)
{
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        if (!heap_ranking_has_metric(ranking, metric))
            continue;
        buffer_text(out, metric ? ", \"" : "{\"");
        buffer_text(out, heap_metrics[metric].key);
        buffer_text(out, "\": ");
        buffer_decimal(out, amounts->of[metric]);
    }
    buffer_char(out, '}');
}

static void write_sums(struct json *json, const struct heap_ranking *ranking,
                       const struct heap_site *site)
{
    json_start_value(json, "amounts");
    append_amounts(json->out, ranking, &site->now);
    if (heap_ranking_compares(ranking)) {
        json_start_value(json, "base");
        append_amounts(json->out, ranking, &site->base);
    }
}

static void write_context(struct json *json, const struct heap_ranking *ranking,
                          const struct heap_entry *entry)
{
    const struct heap_stacks *const stacks = &ranking->profile.stacks;
    write_raw(json, NULL, "{\"frames\": ");
    append_frames(json->out, stacks, entry->stack, heap_stack_depth(stacks, entry->stack));
    buffer_text(json->out, ", \"amounts\": ");
    append_amounts(json->out, ranking, &entry->now);
    if (heap_ranking_compares(ranking)) {
        buffer_text(json->out, ", \"base\": ");
        append_amounts(json->out, ranking, &entry->base);
    }
    buffer_char(json->out, '}');
}

static void write_verdict(struct json *json, const struct heap_ranking *ranking,
                          const struct heap_verdict *verdict)
{
    json_open_object(json, "coldness");
    json_string(json, "verdict", span_of(heap_verdict_word(verdict)));
    write_raw(json, "reason", "\""); /* our own words need no escapes */
    heap_verdict_reason(verdict, ranking->options.thresholds, json->out);
    buffer_char(json->out, '"');
    json_number(json, "contexts", verdict->contexts);
    json_number(json, "cold", verdict->cold);
    json_number(json, "miss_lifetime", verdict->too_short);
    write_real(json, "longest_lifetime_ms", verdict->longest_lifetime);
    if (!verdict->uncounted) {
        json_number(json, "miss_density", verdict->too_busy);
        write_real(json, "lowest_density", verdict->lowest_density);
    }
    json_close_object(json);
}

static void write_site(struct json *json, const struct heap_ranking *ranking,
                       const struct heap_site *site, struct file_stream *out)
{
    const struct heap_entry *const entries = ranking->entries.items;
    json_open_object(json, NULL);
    write_place(json, ranking, heap_stack_top_index(&ranking->profile.stacks, site->stack));
    json_start_value(json, "frames");
    append_frames(json->out, &ranking->profile.stacks, site->stack, site->depth);
    write_sums(json, ranking, site);
    write_verdict(json, ranking, &site->verdict);
    json_open_array(json, "contexts");
    write_context(json, ranking, &entries[site->main_entry]);
    for (uint32_t i = site->first_entry; i != HEAP_NO_ENTRY && file_stream_drain(out);
         i = entries[i].next)
        if (i != site->main_entry)
            write_context(json, ranking, &entries[i]);
    json_close_array(json);
    json_close_object(json);
}

static void write_overview(struct json *json, const struct heap_ranking *ranking)
{
    const struct heap_origin *const origin = &ranking->profile.origin;
    json_number(json, "version", SHAPE_VERSION);
    json_number(json, "runs", origin->runs);
    if (origin->runs_with_usage) {
        json_number(json, "duration_ms", origin->duration);
        write_raw(json, "written_at_exit", origin->runs_dumped_early ? "false" : "true");
    }
    json_string(json, "ranked_by", span_of(heap_metrics[ranking->options.metric].key));
    json_number(json, "cold_lifetime_s", ranking->options.thresholds.lifetime);
    write_real(json, "cold_density", ranking->options.thresholds.density);
    write_sums(json, ranking, &ranking->total);
}

void heap_report_json(void *context, struct file_stream *out)
{
    const struct heap_report *const report = context;
    const struct heap_ranking *const ranking = report->ranking;
    struct json json = {.out = &out->buffer};
    json_open_object(&json, NULL);
    write_overview(&json, ranking);
    json_open_array(&json, "sites");
    for (size_t i = 0; i < MIN(ranking->sites.count, report->site_limit); i++)
        write_site(&json, ranking, &ranking->sites.items[i], out);
    json_close_array(&json);
    json_open_array(&json, "frames");
    for (size_t i = 0; i < ranking->profile.stacks.frames.count && file_stream_drain(out); i++)
        write_frame(&json, ranking, i);
    json_close_array(&json);
    json_close_object(&json);
}
