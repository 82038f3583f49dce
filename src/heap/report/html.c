/*
 * The report as one page: the files in page/, and the profile as packed data, which keeps large
 * ones small and leaves no way for a name to be taken for markup. page/profile.js reads it.
 *
 * Numbers are ULEB128, a text is its size and its bytes, and a list is its length and its items:
 *
 *   title, advice, headline, notes, runs, compares, the ranking metric's key
 *   metrics    each: key, title, in bytes, per second, 1 if the total is unknown, total, the base's
 *   frames     each: name, file or module, line, column, 1 if inlined + 2 if library
 *   stacks     each: how far back its caller is, frame
 *   sites      each: stack, depth, process, its callers if it is a wrapper, verdict, reason,
 *              a bit for each unknown metric, contexts
 *   context    stack, then for each metric its amount and, in a comparison, the base's
 *   processes  each: name, end, bytes, peak, mapped, resident, lost, points, spikes
 *   point      ms, live, mapped, resident, and shares of: site, context, bytes, 1 if a mapping
 *   spike      point, bytes, 1 if mapped
 *
 * Contexts are numbered in the order in which the sites list them.
 */
#include "heap/ops/spikes.h"
#include "heap/ops/wrapper.h"
#include "heap/report/report.h"
#include "heap/report/wording.h"
#include "output/page/page.h"

extern const char heap_page_markup[], heap_page_style[], heap_page_script[];

enum {
    SPIKES_SHOWN = 8
};

struct packer {
    const struct heap_ranking *ranking;
    struct buffer data;
    struct buffer words; /* a text in the making */
    enum heap_metric metrics[HEAP_METRIC_COUNT];
    size_t metric_count;
    uint32_t *context_numbers; /* by entry */
    uint32_t context_count;
};

static void packer_destroy(struct packer *packer)
{
    buffer_destroy(&packer->data);
    buffer_destroy(&packer->words);
    free(packer->context_numbers);
}

static void pack_number(struct packer *packer, uint64_t number)
{
    buffer_uleb128(&packer->data, number);
}

static void pack_text(struct packer *packer, struct span text)
{
    pack_number(packer, text.size);
    buffer_span(&packer->data, text);
}

static void pack_words(struct packer *packer)
{
    pack_text(packer, buffer_contents(&packer->words));
    packer->words.size = 0;
}

static bool is_shown(const struct heap_ranking *ranking, enum heap_metric metric)
{
    if (metric == HEAP_COLD && ranking->options.metric != HEAP_COLD)
        return ranking->instrumented.contexts || ranking->total.base.of[HEAP_COLD];
    return heap_ranking_has_metric(ranking, metric);
}

static bool is_unknown(const struct packer *packer, const struct heap_site *site,
                       enum heap_metric metric)
{
    /* A site that one side lacks has nothing there. */
    return (site->now.of[HEAP_LEAKS] && !heap_amount_is_known(&site->now, metric)) ||
           (heap_ranking_compares(packer->ranking) && site->base.of[HEAP_LEAKS] &&
            !heap_amount_is_known(&site->base, metric));
}

static void pack_metrics(struct packer *packer)
{
    const struct heap_ranking *const ranking = packer->ranking;
    pack_text(packer, span_of(heap_metrics[ranking->options.metric].key));
    for (enum heap_metric metric = 0; metric < HEAP_RANKING_METRIC_COUNT; metric++)
        if (is_shown(ranking, metric))
            packer->metrics[packer->metric_count++] = metric;
    pack_number(packer, packer->metric_count);
    for (size_t i = 0; i < packer->metric_count; i++) {
        const struct heap_metric_traits *const traits = &heap_metrics[packer->metrics[i]];
        pack_text(packer, span_of(traits->key));
        pack_text(packer, span_of(traits->title));
        pack_number(packer, traits->in_bytes);
        pack_number(packer, traits->per_second);
        pack_number(packer, is_unknown(packer, &ranking->total, packer->metrics[i]));
        pack_number(packer, ranking->total.now.of[packer->metrics[i]]);
        pack_number(packer, ranking->total.base.of[packer->metrics[i]]);
    }
}

static void pack_overview(struct packer *packer, const struct heap_report *report)
{
    const struct heap_ranking *const ranking = packer->ranking;
    pack_text(packer, span_of(report->title));
    heap_verdict_advice(ranking, &packer->words);
    pack_words(packer);
    heap_describe_lost(ranking, &packer->words);
    heap_describe_memory(ranking, &packer->words);
    pack_words(packer);
    vector_for_each(note, &report->notes)
        buffer_printf(&packer->words, "%s\n", *note);
    pack_words(packer);
    pack_number(packer, ranking->profile.origin.runs);
    pack_number(packer, heap_ranking_compares(ranking));
}

static void pack_stacks(struct packer *packer)
{
    const struct heap_stacks *const stacks = &packer->ranking->profile.stacks;
    pack_number(packer, stacks->frames.count);
    for (size_t i = 0; i < stacks->frames.count; i++) {
        const struct heap_frame *const frame = &stacks->frames.items[i];
        const struct heap_label *const label = &packer->ranking->labels.items[i];
        pack_text(packer, label->name);
        pack_text(packer, span_of(frame->file ?: frame->module ?: ""));
        pack_number(packer, frame->line);
        pack_number(packer, frame->column);
        pack_number(packer, frame->is_inline + 2U * label->is_library);
    }
    pack_number(packer, stacks->nodes.count);
    for (uint32_t stack = 1; stack <= stacks->nodes.count; stack++) {
        pack_number(packer, stack - heap_stack_caller(stacks, stack));
        pack_number(packer, heap_stack_top_index(stacks, stack));
    }
}

static void pack_context(struct packer *packer, const struct heap_entry *entry)
{
    packer->context_numbers[entry - packer->ranking->entries.items] = packer->context_count++;
    pack_number(packer, entry->stack);
    for (size_t i = 0; i < packer->metric_count; i++) {
        pack_number(packer, entry->now.of[packer->metrics[i]]);
        if (heap_ranking_compares(packer->ranking))
            pack_number(packer, entry->base.of[packer->metrics[i]]);
    }
}

static struct error *pack_site(struct packer *packer, const struct heap_site *site)
{
    const struct heap_entry *const entries = packer->ranking->entries.items;
    pack_number(packer, site->stack);
    pack_number(packer, site->depth);
    pack_number(packer, site->process);
    AUTO(heap_wrapper) wrapper = {0};
    TRY(heap_wrapper_find(packer->ranking, site, &wrapper));
    pack_number(packer, wrapper.callers.count);
    const bool has_verdict = heap_site_has_verdict(site);
    pack_text(packer, span_of(has_verdict ? heap_verdict_word(&site->verdict) : ""));
    if (has_verdict)
        heap_verdict_reason(&site->verdict, packer->ranking->options.thresholds, &packer->words);
    pack_words(packer);
    uint64_t unknown = 0;
    for (size_t i = 0; i < packer->metric_count; i++)
        unknown |= (uint64_t)is_unknown(packer, site, packer->metrics[i]) << i;
    pack_number(packer, unknown);
    pack_number(packer, site->entry_count);
    pack_context(packer, &entries[site->main_entry]);
    for (uint32_t i = site->first_entry; i != HEAP_NO_ENTRY; i = entries[i].next)
        if (i != site->main_entry)
            pack_context(packer, &entries[i]);
    return NULL;
}

static void pack_point(struct packer *packer, const struct heap_timeline *timeline,
                       const struct heap_point *point)
{
    const struct heap_ranking *const ranking = packer->ranking;
    pack_number(packer, point->ms);
    pack_number(packer, point->live_bytes);
    pack_number(packer, point->mapped_bytes);
    pack_number(packer, point->rss_bytes);
    pack_number(packer, point->share_count);
    for (size_t i = 0; i < point->share_count; i++) {
        const struct heap_share *const share = &timeline->shares.items[point->first_share + i];
        const struct heap_entry *const entry = &ranking->entries.items[share->context];
        pack_number(packer, entry->site);
        pack_number(packer, packer->context_numbers[share->context]);
        pack_number(packer, share->bytes);
        pack_number(packer, entry->now.of[HEAP_MAPPED] > 0);
    }
}

static void pack_process(struct packer *packer, const struct heap_process *process)
{
    heap_describe_process(process, &packer->words);
    pack_words(packer);
    heap_describe_end(process, &packer->words);
    pack_words(packer);
    pack_number(packer, process->bytes);
    pack_number(packer, process->peak_bytes);
    pack_number(packer, process->mapped_bytes);
    pack_number(packer, process->max_rss_bytes);
    pack_number(packer, process->lost_bytes);
    pack_number(packer, process->timeline.points.count);
    vector_for_each(point, &process->timeline.points)
        pack_point(packer, &process->timeline, point);

    struct heap_spikes spikes;
    heap_spikes_find(packer->ranking, &process->timeline, &spikes);
    heap_spikes_keep(&spikes, SPIKES_SHOWN);
    pack_number(packer, spikes.count);
    for (size_t i = 0; i < spikes.count; i++) {
        pack_number(packer, spikes.items[i].point);
        pack_number(packer, spikes.items[i].bytes);
        pack_number(packer, spikes.items[i].is_mapped);
    }
}

struct error *heap_report_html(const struct heap_report *report, struct buffer *out)
{
    AUTO(packer) packer = {.ranking = report->ranking};
    packer.context_numbers = calloc(report->ranking->entries.count + 1, sizeof(uint32_t));
    TRY_ALLOC(packer.context_numbers);
    pack_overview(&packer, report);
    pack_metrics(&packer);
    pack_stacks(&packer);
    pack_number(&packer, report->ranking->sites.count);
    vector_for_each(site, &report->ranking->sites)
        TRY(pack_site(&packer, site));
    pack_number(&packer, report->ranking->profile.processes.count);
    vector_for_each(process, &report->ranking->profile.processes)
        pack_process(&packer, process);
    TRY(buffer_check(&packer.data));
    TRY(buffer_check(&packer.words));

    const struct page page = {.style = heap_page_style, .script = heap_page_script};
    buffer_printf(&packer.words, "%s · heap profile", report->title);
    TRY(buffer_check(&packer.words));
    page_begin(&page, buffer_contents(&packer.words), out);
    buffer_text(out, heap_page_markup);
    TRY(page_data(out, "profile", buffer_contents(&packer.data)));
    page_end(&page, out);
    return buffer_check(out);
}
