/*
 * The report for a terminal. Names of C++ functions leave no room for many columns, so each site is
 * a paragraph beside the one figure that ranks it.
 */
#include "heap/ops/wrapper.h"
#include "heap/report/printer.h"
#include "heap/report/wording.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    EXAMPLE_CALLERS = 2,
    WRAPPER_CALLERS = 5,
};

static struct quantity growth_text(const struct heap_site *site, enum heap_metric metric)
{
    const __int128 growth = heap_site_growth(site, metric);
    struct quantity result;
    snprintf(result.text, sizeof(result.text), "%c%.30s", growth < 0 ? '-' : '+',
             heap_amount_text(metric, (uint64_t)(growth < 0 ? -growth : growth)).text);
    return result;
}

static void print_related_frame(struct printer *printer, const char *relation, uint32_t stack)
{
    buffer_repeat(printer->out, ' ', PRINTER_MARGIN);
    printer_style(printer, STYLE_FAINT);
    buffer_printf(printer->out, "%-10s ", relation);
    printer_frame(printer, stack, PRINTER_MARGIN + 11, STYLE_PLAIN);
}

/* The library function that the site calls, if it does not allocate by itself. */
static void print_library_entry(struct printer *printer, const struct heap_site *site)
{
    const struct heap_stacks *const stacks = &printer->ranking->profile.stacks;
    uint32_t stack = printer->ranking->entries.items[site->main_entry].stack;
    if (stack == site->stack)
        return;
    while (heap_stack_caller(stacks, stack) != site->stack)
        stack = heap_stack_caller(stacks, stack);
    if (heap_stack_top(stacks, stack)->function)
        print_related_frame(printer, "via", stack);
}

/* The site's own frames, and then the next few of its main context. */
static void print_callers(struct printer *printer, const struct heap_site *site,
                          size_t example_limit)
{
    const struct heap_stacks *const stacks = &printer->ranking->profile.stacks;
    uint32_t callee = site->stack, stack;
    for (size_t i = 1, examples = 0; (stack = heap_stack_caller(stacks, callee)) &&
                                     (i < site->depth || examples < example_limit);
         i++, callee = stack) {
        const bool is_example = i >= site->depth;
        if (is_example && heap_label_of(printer->ranking, stack)->is_library)
            continue;
        const char *relation =
            heap_stack_top(stacks, callee)->is_inline ? "inlined in" : "called by";
        if (is_example && examples++ == 0 && site->entry_count > 1)
            relation = "e.g. from";
        print_related_frame(printer, relation, stack);
    }
}

static void print_wrapper(struct printer *printer, const struct heap_wrapper *wrapper)
{
    const struct heap_ranking *const ranking = printer->ranking;
    const enum heap_metric metric = ranking->options.metric;
    buffer_printf(&printer->text,
                  "a wrapper with %s callers, which --callers=%" PRIu64 " ranks; the largest:",
                  grouped(wrapper->callers.count).text, wrapper->calls);
    printer_paragraph(printer, PRINTER_MARGIN, STYLE_YELLOW);
    for (size_t i = 0; i < MIN(wrapper->callers.count, (size_t)WRAPPER_CALLERS); i++) {
        const struct heap_wrapper_caller *const caller = &wrapper->callers.items[i];
        print_related_frame(printer, heap_amount_text(metric, caller->amount).text, caller->stack);
    }
}

/* Appends the amounts that are not 0, as a list that goes on from something else. */
static void list_amounts(struct printer *printer, const struct heap_site *site)
{
    const bool at_exit = !printer->ranking->profile.origin.runs_dumped_early;
    const char *const phrases[] = {
        [HEAP_PEAK] = "at the peak", [HEAP_LEAKS] = at_exit ? "never freed" : "not freed yet",
        [HEAP_LOST] = "lost",        [HEAP_SHORT_LIVED] = "short-lived",
        [HEAP_COLD] = "cold",
    };
    static const enum heap_metric order[] = {HEAP_PEAK, HEAP_LEAKS, HEAP_LOST, HEAP_SHORT_LIVED,
                                             HEAP_COLD};
    buffer_printf(&printer->text, "%s in %s block%s", in_bytes(site->now.of[HEAP_BYTES]).text,
                  grouped(site->now.of[HEAP_COUNT]).text, plural(site->now.of[HEAP_COUNT]));
    if (site->verdict.contexts > 1)
        buffer_printf(&printer->text, " from %s contexts", grouped(site->verdict.contexts).text);
    for (size_t i = 0; i < ARRAY_SIZE(order); i++)
        if (site->now.of[order[i]])
            buffer_printf(&printer->text, ", %s %s",
                          heap_amount_text(order[i], site->now.of[order[i]]).text,
                          phrases[order[i]]);
}

static void print_amounts(struct printer *printer, const struct heap_site *site)
{
    const uint64_t *const amount = site->now.of;
    if (amount[HEAP_COUNT] || !amount[HEAP_MAPPED])
        list_amounts(printer, site);
    if (amount[HEAP_MAPPED])
        buffer_printf(&printer->text, "%s%s mapped", amount[HEAP_COUNT] ? ", " : "",
                      in_bytes(amount[HEAP_MAPPED]).text);
    printer_paragraph(printer, PRINTER_MARGIN, STYLE_PLAIN);
    if (amount[HEAP_GROWTH]) {
        buffer_printf(&printer->text, "growing by %s",
                      heap_amount_text(HEAP_GROWTH, amount[HEAP_GROWTH]).text);
        printer_paragraph(printer, PRINTER_MARGIN, STYLE_RED);
    }
}

static void print_figure(struct printer *printer, const struct heap_site *site)
{
    const enum heap_metric metric = printer->ranking->options.metric;
    const uint64_t now = site->now.of[metric], base = site->base.of[metric];
    const bool compares = heap_ranking_compares(printer->ranking);
    printer_style(printer, compares ? STYLE_RED : STYLE_BOLD);
    buffer_printf(printer->out, "%*s ", PRINTER_AMOUNT_WIDTH,
                  (compares ? growth_text(site, metric) : heap_amount_text(metric, now)).text);
    printer_style(printer, STYLE_PLAIN);
    const double growth = percent((double)(now - base), (double)base);
    if (!compares)
        buffer_printf(printer->out, "%5.1f%%  ",
                      percent((double)now, (double)printer->ranking->total.now.of[metric]));
    else if (base && growth < 9999)
        buffer_printf(printer->out, "%+5.0f%%  ", growth);
    else
        buffer_printf(printer->out, "%6s  ", base ? ">100x" : "new");
}

static void print_site(struct printer *printer, const struct heap_site *site)
{
    print_figure(printer, site);
    printer_frame(printer, site->stack, PRINTER_MARGIN, STYLE_BOLD);
    print_library_entry(printer, site);
    AUTO(heap_wrapper) wrapper = {0};
    struct error *const error = heap_wrapper_find(printer->ranking, site, &wrapper);
    printer->out->failed |= error != NULL;
    error_free(error);
    print_callers(printer, site, wrapper.callers.count ? 0 : EXAMPLE_CALLERS);
    if (site->process != HEAP_EMPTY_STACK)
        print_related_frame(printer, "in process", site->process);
    print_amounts(printer, site);
    if (heap_site_has_verdict(site)) {
        buffer_printf(&printer->text, "%s: ", heap_verdict_word(&site->verdict));
        heap_verdict_reason(&site->verdict, printer->ranking->options.thresholds, &printer->text);
        printer_paragraph(printer, PRINTER_MARGIN, site->verdict.cold ? STYLE_CYAN : STYLE_FAINT);
    }
    if (wrapper.callers.count)
        print_wrapper(printer, &wrapper);
    buffer_char(printer->out, '\n');
}

static void print_summary(struct printer *printer)
{
    const struct heap_ranking *const ranking = printer->ranking;
    const struct heap_origin *const origin = &ranking->profile.origin;
    const enum heap_metric metric = ranking->options.metric;
    if (origin->runs > 1)
        buffer_printf(&printer->text, "%s %s allocated ", grouped(origin->runs).text,
                      origin->raw_runs == origin->runs ? "processes" : "runs");
    else
        buffer_text(&printer->text, "Allocated ");
    list_amounts(printer, &ranking->total);
    buffer_char(&printer->text, '.');
    heap_describe_lost(ranking, &printer->text);
    heap_describe_memory(ranking, &printer->text);
    if (origin->runs_with_usage && origin->runs_with_usage < origin->runs)
        buffer_printf(&printer->text, " Only %s of them recorded peaks and leaks.",
                      grouped(origin->runs_with_usage).text);
    if (heap_ranking_compares(ranking))
        buffer_printf(&printer->text, " %s: %s, against %s in the base (%s).",
                      heap_metrics[metric].title,
                      heap_amount_text(metric, ranking->total.now.of[metric]).text,
                      heap_amount_text(metric, ranking->total.base.of[metric]).text,
                      growth_text(&ranking->total, metric).text);
    printer_paragraph(printer, 0, STYLE_PLAIN);
    buffer_char(printer->out, '\n');
}

/* Those with nothing to show for the metric are left out, except those that are nearly cold. */
static size_t count_listed_sites(const struct heap_ranking *ranking)
{
    if (ranking->options.metric == HEAP_COLD && !heap_ranking_compares(ranking))
        return ranking->sites.count;
    size_t count = 0;
    vector_for_each(site, &ranking->sites)
        count += heap_site_growth(site, ranking->options.metric) > 0;
    return count;
}

static void print_heading(struct printer *printer)
{
    printer_style(printer, STYLE_FAINT);
    buffer_printf(printer->out, "%*s %6s  Site", PRINTER_AMOUNT_WIDTH,
                  heap_metrics[printer->ranking->options.metric].title,
                  heap_ranking_compares(printer->ranking) ? "Growth" : "Share");
    printer_end_line(printer);
}

/* So that a leak shows, whatever ranks the table. */
static void print_growing_sites(struct printer *printer, size_t shown)
{
    const struct heap_ranking *const ranking = printer->ranking;
    const struct heap_site *fastest = NULL;
    size_t count = 0;
    for (size_t i = shown; i < ranking->sites.count; i++) {
        const struct heap_site *const site = &ranking->sites.items[i];
        count += site->now.of[HEAP_GROWTH] > 0;
        if (site->now.of[HEAP_GROWTH] > (fastest ? fastest->now.of[HEAP_GROWTH] : 0))
            fastest = site;
    }
    if (!fastest || ranking->options.metric == HEAP_GROWTH)
        return;
    buffer_printf(&printer->text, "%s more site%s growing, which --by=growth ranks. The fastest:",
                  grouped(count).text, count == 1 ? " is" : "s are");
    printer_paragraph(printer, 0, STYLE_PLAIN);
    buffer_printf(printer->out, "%*s%*s", PRINTER_AMOUNT_WIDTH,
                  heap_amount_text(HEAP_GROWTH, fastest->now.of[HEAP_GROWTH]).text,
                  PRINTER_MARGIN - PRINTER_AMOUNT_WIDTH, "");
    printer_frame(printer, fastest->stack, PRINTER_MARGIN, STYLE_PLAIN);
    buffer_char(printer->out, '\n');
}

static void print_closing(struct printer *printer, size_t listed, size_t shown)
{
    const struct heap_ranking *const ranking = printer->ranking;
    if (!listed && heap_ranking_compares(ranking))
        buffer_text(&printer->text, "No site grew. ");
    else if (!listed && ranking->total.verdict.contexts)
        buffer_printf(&printer->text, "%s: nothing at any site. ",
                      heap_metrics[ranking->options.metric].title);
    else if (shown < listed)
        buffer_printf(&printer->text, "That is %zu of %s sites; --topn=0 lists all. ", shown,
                      grouped(listed).text);
    if (ranking->options.metric != HEAP_MAPPED &&
        ranking->total.now.of[HEAP_MAPPED] > ranking->total.now.of[HEAP_PEAK])
        buffer_text(&printer->text, "Mappings held more than the heap; --by=mapped ranks them. ");
    heap_verdict_advice(ranking, &printer->text);
    if (printer->text.size)
        printer_paragraph(printer, 0, STYLE_PLAIN);
}

static void print_notes(struct printer *printer)
{
    vector_for_each(note, &printer->report->notes) {
        buffer_printf(&printer->text, "Note: %s.", *note);
        printer_paragraph(printer, 0, STYLE_YELLOW);
    }
}

void heap_report_table(void *context, struct file_stream *out)
{
    const struct heap_report *const report = context;
    AUTO(printer) printer = {report, report->ranking, &out->buffer, {0}};
    const size_t listed = count_listed_sites(report->ranking);
    const size_t shown = MIN(listed, report->site_limit);
    print_summary(&printer);
    if (shown)
        print_heading(&printer);
    for (size_t i = 0; i < shown && file_stream_drain(out); i++)
        print_site(&printer, &report->ranking->sites.items[i]);
    print_growing_sites(&printer, shown);
    heap_print_timeline(&printer);
    heap_print_processes(&printer);
    print_closing(&printer, listed, shown);
    print_notes(&printer);
}
