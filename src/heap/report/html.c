/*
 * The report as one page: the files in page/, and the profile as packed data, which keeps large
 * ones small and leaves no way for a name to be taken for markup. page/profile.js reads it.
 *
 * Numbers are ULEB128, a text is its size and its bytes, and a list is its length and its items:
 *
 *   title, advice, runs, compares, the ranking metric's key
 *   metrics   each: key, title, in bytes
 *   frames    each: name, file or module, line, column, 1 if inlined + 2 if library
 *   stacks    each: how far back its caller is, frame
 *   sites     each: stack, depth, verdict, reason, its contexts with the main one first
 *   context   stack, then for each metric its amount and, in a comparison, the base's
 */
#include "heap/report/report.h"
#include "heap/report/wording.h"
#include "output/page/page.h"

extern const char heap_page_markup[], heap_page_style[], heap_page_script[];

struct packer {
    const struct heap_ranking *ranking;
    struct buffer data;
    struct buffer words; /* a text in the making */
    enum heap_metric metrics[HEAP_METRIC_COUNT];
    size_t metric_count;
};

static void packer_destroy(struct packer *packer)
{
    buffer_destroy(&packer->data);
    buffer_destroy(&packer->words);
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

static void pack_overview(struct packer *packer, const char *title)
{
    const struct heap_ranking *const ranking = packer->ranking;
    pack_text(packer, span_of(title));
    heap_verdict_advice(ranking, &packer->words);
    pack_words(packer);
    pack_number(packer, ranking->profile.origin.runs);
    pack_number(packer, heap_ranking_compares(ranking));
    pack_text(packer, span_of(heap_metrics[ranking->options.metric].key));
    for (enum heap_metric metric = 0; metric <= HEAP_COLD; metric++)
        if (heap_ranking_has_metric(ranking, metric))
            packer->metrics[packer->metric_count++] = metric;
    pack_number(packer, packer->metric_count);
    for (size_t i = 0; i < packer->metric_count; i++) {
        pack_text(packer, span_of(heap_metrics[packer->metrics[i]].key));
        pack_text(packer, span_of(heap_metrics[packer->metrics[i]].title));
        pack_number(packer, heap_metrics[packer->metrics[i]].in_bytes);
    }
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
    pack_number(packer, entry->stack);
    for (size_t i = 0; i < packer->metric_count; i++) {
        pack_number(packer, entry->now.of[packer->metrics[i]]);
        if (heap_ranking_compares(packer->ranking))
            pack_number(packer, entry->base.of[packer->metrics[i]]);
    }
}

static void pack_site(struct packer *packer, const struct heap_site *site)
{
    const struct heap_entry *const entries = packer->ranking->entries.items;
    pack_number(packer, site->stack);
    pack_number(packer, site->depth);
    pack_text(packer, span_of(heap_verdict_word(&site->verdict)));
    heap_verdict_reason(&site->verdict, packer->ranking->options.thresholds, &packer->words);
    pack_words(packer);
    pack_number(packer, site->entry_count);
    pack_context(packer, &entries[site->main_entry]);
    for (uint32_t i = site->first_entry; i != HEAP_NO_ENTRY; i = entries[i].next)
        if (i != site->main_entry)
            pack_context(packer, &entries[i]);
}

struct error *heap_report_html(const struct heap_report *report, struct buffer *out)
{
    AUTO(packer) packer = {.ranking = report->ranking};
    pack_overview(&packer, report->title);
    pack_stacks(&packer);
    pack_number(&packer, report->ranking->sites.count);
    vector_for_each(site, &report->ranking->sites)
        pack_site(&packer, site);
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
