/*
 * The report for a terminal. Names of C++ functions leave no room for many columns, so each site is
 * a paragraph beside the one figure that ranks it.
 */
#include "heap/report/report.h"
#include "heap/report/wording.h"
#include "output/quantity.h"

#include <stdio.h>

enum {
    AMOUNT_WIDTH = 13,
    MARGIN = AMOUNT_WIDTH + 9, /* where the paragraphs start */
    EXAMPLE_CALLERS = 2,
    NAME_LIMIT = 100, /* beyond which template arguments go, even if there is room */
};

struct table {
    const struct heap_report *report;
    const struct heap_ranking *ranking;
    struct buffer *out;
    struct buffer text; /* a part of a line, before it is fitted */
};

static void set_style(const struct table *table, enum style style)
{
    terminal_style(&table->report->terminal, style, table->out);
}

static void end_line(struct table *table)
{
    set_style(table, STYLE_PLAIN);
    buffer_char(table->out, '\n');
    table->text.size = 0;
}

/* Up to the next comma if that fits in `room`, or else up to the next space. */
static struct span take_phrase(struct span *rest, size_t room)
{
    const char *const comma = memmem(rest->data, rest->size, ", ", 2);
    struct span phrase = {rest->data, comma ? (size_t)(comma - rest->data) + 1 : rest->size};
    if (phrase.size <= room)
        *rest = span_from(*rest, MIN(phrase.size + 1, rest->size));
    else
        span_cut(rest, ' ', &phrase);
    return phrase;
}

/* Prints `table->text`, which is our own ASCII. Beside a margin, it is a list of short phrases. */
static void print_wrapped(struct table *table, size_t margin, enum style style)
{
    const size_t width = table->report->terminal.width ?: SIZE_MAX;
    size_t column = margin;
    buffer_repeat(table->out, ' ', margin);
    set_style(table, style);
    for (struct span rest = buffer_contents(&table->text), word; rest.size; column += word.size) {
        word = take_phrase(&rest, margin && width > margin ? width - margin : 0);
        if (column > margin && column + 1 + word.size > width) {
            buffer_char(table->out, '\n');
            buffer_repeat(table->out, ' ', column = margin);
        } else if (column > margin) {
            buffer_char(table->out, ' ');
            column++;
        }
        buffer_span(table->out, word);
    }
    end_line(table);
}

static struct quantity amount_text(enum heap_metric metric, uint64_t amount)
{
    struct quantity result = in_bytes(amount);
    if (!heap_metrics[metric].in_bytes)
        snprintf(result.text, sizeof(result.text), "%s", grouped(amount).text);
    return result;
}

static struct quantity growth_text(const struct heap_site *site, enum heap_metric metric)
{
    const __int128 growth = heap_site_growth(site, metric);
    struct quantity result;
    snprintf(result.text, sizeof(result.text), "%c%.30s", growth < 0 ? '-' : '+',
             amount_text(metric, (uint64_t)(growth < 0 ? -growth : growth)).text);
    return result;
}

/* The brackets in operator<, operator<< and operator-> are not a template's. */
static size_t operator_length(struct span text)
{
    if (!span_starts_with(text, SPAN("operator")))
        return 0;
    size_t length = strlen("operator");
    while (length < text.size && strchr("<>=-", text.data[length]))
        length++;
    return length;
}

static void append_without_template_arguments(struct buffer *out, struct span name)
{
    size_t depth = 0;
    for (size_t i = 0, length; i < name.size; i += length) {
        const char c = name.data[i];
        length = MAX(operator_length(span_from(name, i)), 1);
        if (c == '<' && i > 0 && depth++ == 0)
            buffer_text(out, "<...>");
        else if (c == '>' && depth > 0)
            depth -= name.data[i - 1] != '-';
        else if (depth == 0)
            buffer_span(out, span_slice(name, i, length));
    }
}

static const char *short_path(const char *path, const char *folder)
{
    const size_t length = folder ? strlen(folder) : 0;
    if (!length || strncmp(path, folder, length) != 0 || path[length] != '/')
        return basename(path);
    path += length + 1;
    return span_starts_with(span_of(path), SPAN("./")) ? path + 2 : path;
}

static void spell_place(const struct heap_frame *frame, const char *folder, struct buffer *out)
{
    if (frame->file)
        buffer_printf(out, frame->line ? "  %s:%u" : "  %s", short_path(frame->file, folder),
                      frame->line);
    else if (frame->function && frame->module)
        buffer_printf(out, "  %s", basename(frame->module));
    else if (frame->guid)
        buffer_printf(out, "  line +%u", frame->line_offset);
}

/* Ends a line of `used` columns with the innermost frame. The place gets up to half the room. */
static void print_frame(struct table *table, uint32_t stack, size_t used, enum style style)
{
    const struct terminal *const terminal = &table->report->terminal;
    const size_t room = terminal->width ? MAX(terminal->width, used) - used : SIZE_MAX;
    struct span name = heap_label_of(table->ranking, stack)->name;
    spell_place(heap_stack_top(&table->ranking->profile.stacks, stack), table->report->folder,
                &table->text);
    const size_t place_size = table->text.size;
    if (name.size + place_size > room || name.size > NAME_LIMIT) {
        append_without_template_arguments(&table->text, name);
        name = span_from(buffer_contents(&table->text), place_size);
    }
    const size_t name_width = MIN(name.size, room - MIN(place_size, room / 2));
    set_style(table, style);
    terminal_text(terminal, name, terminal->width - MIN(name_width, terminal->width), table->out);
    set_style(table, STYLE_FAINT);
    terminal_text(terminal, span_slice(buffer_contents(&table->text), 0, place_size),
                  used + name_width, table->out);
    end_line(table);
}

static void print_related_frame(struct table *table, const char *relation, uint32_t stack)
{
    buffer_repeat(table->out, ' ', MARGIN);
    set_style(table, STYLE_FAINT);
    buffer_printf(table->out, "%-11s", relation);
    print_frame(table, stack, MARGIN + 11, STYLE_PLAIN);
}

/* The library function that the site calls, if it does not allocate by itself. */
static void print_library_entry(struct table *table, const struct heap_site *site)
{
    const struct heap_stacks *const stacks = &table->ranking->profile.stacks;
    uint32_t stack = table->ranking->entries.items[site->main_entry].stack;
    if (stack == site->stack)
        return;
    while (heap_stack_caller(stacks, stack) != site->stack)
        stack = heap_stack_caller(stacks, stack);
    if (heap_stack_top(stacks, stack)->function)
        print_related_frame(table, "via", stack);
}

/* The site's own frames, and then the next few of its main context. */
static void print_callers(struct table *table, const struct heap_site *site)
{
    const struct heap_stacks *const stacks = &table->ranking->profile.stacks;
    uint32_t callee = site->stack, stack;
    for (size_t i = 1, examples = 0;
         (stack = heap_stack_caller(stacks, callee)) && examples < EXAMPLE_CALLERS;
         i++, callee = stack) {
        const bool is_example = i >= site->depth;
        if (is_example && heap_label_of(table->ranking, stack)->is_library)
            continue;
        const char *relation =
            heap_stack_top(stacks, callee)->is_inline ? "inlined in" : "called by";
        if (is_example && examples++ == 0 && site->entry_count > 1)
            relation = "e.g. from";
        print_related_frame(table, relation, stack);
    }
}

/* Appends the amounts that are not 0, as a list that goes on from something else. */
static void list_amounts(struct table *table, const struct heap_site *site)
{
    const bool at_exit = !table->ranking->profile.origin.runs_dumped_early;
    const char *const phrases[] = {
        [HEAP_PEAK] = "at the peak",
        [HEAP_LEAKS] = at_exit ? "never freed" : "not freed yet",
        [HEAP_SHORT_LIVED] = "short-lived",
        [HEAP_COLD] = "cold",
    };
    buffer_printf(&table->text, "%s in %s block%s", in_bytes(site->now.of[HEAP_BYTES]).text,
                  grouped(site->now.of[HEAP_COUNT]).text, plural(site->now.of[HEAP_COUNT]));
    if (site->verdict.contexts > 1)
        buffer_printf(&table->text, " from %s contexts", grouped(site->verdict.contexts).text);
    for (enum heap_metric metric = HEAP_PEAK; metric <= HEAP_COLD; metric++)
        if (site->now.of[metric])
            buffer_printf(&table->text, ", %s %s", amount_text(metric, site->now.of[metric]).text,
                          phrases[metric]);
}

static void print_figure(struct table *table, const struct heap_site *site)
{
    const enum heap_metric metric = table->ranking->options.metric;
    const uint64_t now = site->now.of[metric], base = site->base.of[metric];
    const bool compares = heap_ranking_compares(table->ranking);
    set_style(table, compares ? STYLE_RED : STYLE_BOLD);
    buffer_printf(table->out, "%*s ", AMOUNT_WIDTH,
                  (compares ? growth_text(site, metric) : amount_text(metric, now)).text);
    set_style(table, STYLE_PLAIN);
    const double growth = percent((double)(now - base), (double)base);
    if (!compares)
        buffer_printf(table->out, "%5.1f%%  ",
                      percent((double)now, (double)table->ranking->total.now.of[metric]));
    else if (base && growth < 9999)
        buffer_printf(table->out, "%+5.0f%%  ", growth);
    else
        buffer_printf(table->out, "%6s  ", base ? ">100x" : "new");
}

static void print_site(struct table *table, const struct heap_site *site)
{
    print_figure(table, site);
    print_frame(table, site->stack, MARGIN, STYLE_BOLD);
    print_library_entry(table, site);
    print_callers(table, site);
    list_amounts(table, site);
    print_wrapped(table, MARGIN, STYLE_PLAIN);
    buffer_printf(&table->text, "%s: ", heap_verdict_word(&site->verdict));
    heap_verdict_reason(&site->verdict, table->ranking->options.thresholds, &table->text);
    print_wrapped(table, MARGIN, site->verdict.cold ? STYLE_CYAN : STYLE_FAINT);
    buffer_char(table->out, '\n');
}

static void print_summary(struct table *table)
{
    const struct heap_ranking *const ranking = table->ranking;
    const struct heap_origin *const origin = &ranking->profile.origin;
    const enum heap_metric metric = ranking->options.metric;
    if (origin->runs > 1)
        buffer_printf(&table->text, "%s runs allocated ", grouped(origin->runs).text);
    else
        buffer_text(&table->text, "Allocated ");
    list_amounts(table, &ranking->total);
    buffer_char(&table->text, '.');
    if (origin->runs_with_usage && origin->runs_with_usage < origin->runs)
        buffer_printf(&table->text, " Only %s of the runs recorded peaks and leaks.",
                      grouped(origin->runs_with_usage).text);
    if (heap_ranking_compares(ranking))
        buffer_printf(&table->text, " %s: %s, against %s in the base (%s).",
                      heap_metrics[metric].title,
                      amount_text(metric, ranking->total.now.of[metric]).text,
                      amount_text(metric, ranking->total.base.of[metric]).text,
                      growth_text(&ranking->total, metric).text);
    print_wrapped(table, 0, STYLE_PLAIN);
    buffer_char(table->out, '\n');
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

static void print_heading(struct table *table)
{
    set_style(table, STYLE_FAINT);
    buffer_printf(table->out, "%*s %6s  Site", AMOUNT_WIDTH,
                  heap_metrics[table->ranking->options.metric].title,
                  heap_ranking_compares(table->ranking) ? "Growth" : "Share");
    end_line(table);
}

/* Instrumented programs unwind by frame pointers, which the system's libraries tend to lack. */
static bool lacks_callers(const struct heap_ranking *ranking, size_t shown)
{
    for (size_t i = 0; i < shown; i++)
        if (!ranking->sites.items[i].verdict.uncounted &&
            heap_label_of(ranking, ranking->sites.items[i].stack)->is_library)
            return true;
    return false;
}

static void print_closing(struct table *table, size_t listed, size_t shown)
{
    const struct heap_ranking *const ranking = table->ranking;
    if (!listed && heap_ranking_compares(ranking))
        buffer_text(&table->text, "No site grew. ");
    else if (!listed && ranking->sites.count)
        buffer_printf(&table->text, "%s: nothing at any site. ",
                      heap_metrics[ranking->options.metric].title);
    else if (shown < listed)
        buffer_printf(&table->text, "That is %zu of %s sites; --topn=0 lists all. ", shown,
                      grouped(listed).text);
    heap_verdict_advice(ranking, &table->text);
    if (lacks_callers(ranking, shown))
        buffer_text(&table->text, " Some stacks end in a library that has no frame pointers; "
                                  "MEMPROF_OPTIONS=fast_unwind_on_malloc=0 finds their callers.");
    print_wrapped(table, 0, STYLE_PLAIN);
}

void heap_report_table(void *context, struct file_stream *out)
{
    const struct heap_report *const report = context;
    struct table table = {report, report->ranking, &out->buffer, {0}};
    const size_t listed = count_listed_sites(report->ranking);
    const size_t shown = MIN(listed, report->site_limit);
    print_summary(&table);
    if (shown)
        print_heading(&table);
    for (size_t i = 0; i < shown && file_stream_drain(out); i++)
        print_site(&table, &report->ranking->sites.items[i]);
    print_closing(&table, listed, shown);
    out->buffer.failed |= table.text.failed;
    buffer_destroy(&table.text);
}
