/* The report as JSON. Frames stand once, in a table, and each context takes one line. */
#include "heap/ops/wrapper.h"
#include "heap/report/json_parts.h"
#include "heap/report/wording.h"

enum {
    SHAPE_VERSION = 1,
    REAL_DIGITS = 7,
};

static void write_if_known(struct json *json, const char *key, const char *text)
{
    if (text)
        json_string(json, key, span_of(text));
}

void heap_json_place(struct json *json, const struct heap_ranking *ranking, size_t index)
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
    heap_json_place(json, ranking, index);
    if (frame->column)
        json_number(json, "column", frame->column);
    write_if_known(json, "symbol", frame->function);
    write_if_known(json, "module", frame->module);
    json_bool(json, "inlined", frame->is_inline);
    json_bool(json, "library", ranking->labels.items[index].is_library);
    json_close_object(json);
}

static void write_frames(struct json *json, const struct heap_stacks *stacks, uint32_t stack,
                         uint32_t depth)
{
    json_open_array(json, "frames");
    json_one_line(json);
    for (uint32_t i = 0; i < depth; i++, stack = heap_stack_caller(stacks, stack))
        json_number(json, NULL, heap_stack_top_index(stacks, stack));
    json_close_array(json);
}

static void write_amounts(struct json *json, const char *key, const struct heap_ranking *ranking,
                          const struct heap_amounts *amounts)
{
    json_open_object(json, key);
    json_one_line(json);
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++)
        if (heap_ranking_has_metric(ranking, metric) && heap_amount_is_known(amounts, metric))
            json_number(json, heap_metrics[metric].key, amounts->of[metric]);
    json_close_object(json);
}

static void write_sums(struct json *json, const struct heap_ranking *ranking,
                       const struct heap_amounts *now, const struct heap_amounts *base)
{
    write_amounts(json, "amounts", ranking, now);
    if (heap_ranking_compares(ranking))
        write_amounts(json, "base", ranking, base);
}

static void write_context(struct json *json, const struct heap_ranking *ranking,
                          const struct heap_entry *entry)
{
    const struct heap_stacks *const stacks = &ranking->profile.stacks;
    json_open_object(json, NULL);
    json_one_line(json);
    write_frames(json, stacks, entry->stack, heap_stack_depth(stacks, entry->stack));
    write_sums(json, ranking, &entry->now, &entry->base);
    json_close_object(json);
}

static void write_verdict(struct json *json, const struct heap_ranking *ranking,
                          const struct heap_verdict *verdict)
{
    json_open_object(json, "coldness");
    json_string(json, "verdict", span_of(heap_verdict_word(verdict)));
    AUTO(buffer) reason = {0};
    heap_verdict_reason(verdict, ranking->options.thresholds, &reason);
    json->out->failed |= reason.failed;
    json_string(json, "reason", buffer_contents(&reason));
    json_number(json, "contexts", verdict->contexts);
    json_number(json, "cold", verdict->cold);
    json_number(json, "miss_lifetime", verdict->too_short);
    json_real(json, "longest_lifetime_ms", verdict->longest_lifetime, REAL_DIGITS);
    if (!verdict->uncounted) {
        json_number(json, "miss_density", verdict->too_busy);
        json_real(json, "lowest_density", verdict->lowest_density, REAL_DIGITS);
    }
    json_close_object(json);
}

static void write_wrapper(struct json *json, const struct heap_ranking *ranking,
                          const struct heap_site *site)
{
    AUTO(heap_wrapper) wrapper = {0};
    struct error *const error = heap_wrapper_find(ranking, site, &wrapper);
    json->out->failed |= error != NULL;
    error_free(error);
    if (!wrapper.callers.count)
        return;
    json_open_object(json, "wrapper");
    json_one_line(json);
    json_number(json, "callers", wrapper.callers.count);
    json_number(json, "calls", wrapper.calls);
    json_close_object(json);
}

static void write_site(struct json *json, const struct heap_ranking *ranking,
                       const struct heap_site *site, struct file_stream *out)
{
    const struct heap_entry *const entries = ranking->entries.items;
    json_open_object(json, NULL);
    heap_json_place(json, ranking, heap_stack_top_index(&ranking->profile.stacks, site->stack));
    write_frames(json, &ranking->profile.stacks, site->stack, site->depth);
    write_sums(json, ranking, &site->now, &site->base);
    if (site->process != HEAP_EMPTY_STACK)
        json_string(json, "process", heap_label_of(ranking, site->process)->name);
    if (heap_ranking_has_metric(ranking, HEAP_GROWTH))
        json_bool(json, "growing", site->now.of[HEAP_GROWTH] > 0);
    write_wrapper(json, ranking, site);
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
        json_bool(json, "written_at_exit", !origin->runs_dumped_early);
    }
    json_string(json, "ranked_by", span_of(heap_metrics[ranking->options.metric].key));
    json_number(json, "cold_lifetime_s", ranking->options.thresholds.lifetime);
    json_real(json, "cold_density", ranking->options.thresholds.density, REAL_DIGITS);
    write_sums(json, ranking, &ranking->total.now, &ranking->total.base);
}

static void write_budget(struct json *json, const struct heap_budget *budget)
{
    static const char *const outcomes[] = {
        [HEAP_BUDGET_MET] = "met",
        [HEAP_BUDGET_EXCEEDED] = "exceeded",
        [HEAP_BUDGET_UNKNOWN] = "unknown",
    };
    json_open_object(json, NULL);
    json_one_line(json);
    json_string(json, "metric", span_of(heap_budget_name(budget)));
    json_number(json, "limit", budget->limit);
    json_string(json, "outcome", span_of(outcomes[budget->outcome]));
    if (budget->outcome != HEAP_BUDGET_UNKNOWN)
        json_number(json, "amount", budget->amount);
    json_open_array(json, "sites");
    for (size_t i = 0; i < budget->blamed_count; i++)
        json_number(json, NULL, budget->blamed[i].site);
    json_close_array(json);
    json_close_object(json);
}

static void write_notes_and_budgets(struct json *json, const struct heap_report *report)
{
    json_open_array(json, "notes");
    vector_for_each(note, &report->notes)
        json_string(json, NULL, span_of(*note));
    json_close_array(json);
    if (!report->budgets.count)
        return;
    json_open_array(json, "budgets");
    vector_for_each(budget, &report->budgets)
        write_budget(json, budget);
    json_close_array(json);
}

void heap_report_json(void *context, struct file_stream *out)
{
    const struct heap_report *const report = context;
    const struct heap_ranking *const ranking = report->ranking;
    struct json json = {.out = &out->buffer};
    json_open_object(&json, NULL);
    write_overview(&json, ranking);
    write_notes_and_budgets(&json, report);
    heap_json_processes(&json, report);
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
