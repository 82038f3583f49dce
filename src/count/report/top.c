#include "count/report/top.h"

#include "count/ops/ranking.h"
#include "output/function_name.h"
#include "output/json.h"

/* A main target is among the first few, and takes this much of the function's indirect calls. */
enum {
    MOST_TARGETS = 3,
    LEAST_TARGET_PERCENT = 5,
};

struct top {
    const struct top_options *options;
    struct buffer *out;
    struct ranking ranking;
    struct symbols names;
    size_t ran, shown;

    /* Of the function at hand. */
    VECTOR(struct value_count) targets;
    double calls;
    struct buffer text;
};

static void top_destroy(struct top *top)
{
    ranking_destroy(&top->ranking);
    symbols_destroy(&top->names);
    vector_destroy(&top->targets);
    buffer_destroy(&top->text);
}

/* Leaves the targets of all the function's sites in `top->targets`, the most called first. */
static struct error *gather_targets(struct top *top, const struct function *function)
{
    top->targets.count = 0;
    uint64_t unknown = 0;
    for (size_t i = 0; i < function->site_counts[VALUE_CALL_TARGET]; i++) {
        const struct value_site *const site = function_site(function, VALUE_CALL_TARGET, i);
        for (const struct value_count *item = site->items; item < site->items + site->count; item++)
            if (symbols_find(&top->names, item->value))
                TRY_ALLOC(vector_push(&top->targets, *item));
            else
                unknown = saturating_add(unknown, item->count);
    }
    if (unknown)
        TRY_ALLOC(vector_push(&top->targets, (struct value_count){0, unknown}));
    struct value_site all = {.items = top->targets.items, .count = (uint32_t)top->targets.count};
    value_site_combine_equals(&all, VALUE_CALL_TARGET);
    value_site_sort_by_count(&all);
    top->targets.count = all.count;
    top->calls = (double)value_site_total(&all);
    return NULL;
}

static void print_targets(const struct top *top, int indent)
{
    const struct terminal *const terminal = &top->options->terminal;
    for (size_t i = 0; i < MIN(top->targets.count, MOST_TARGETS); i++) {
        const struct value_count target = top->targets.items[i];
        const double share = percent((double)target.count, top->calls);
        if (i > 0 && share < (double)LEAST_TARGET_PERCENT)
            break;
        const struct symbol *const symbol = symbols_find(&top->names, target.value);
        terminal_style(terminal, STYLE_FAINT, top->out);
        buffer_printf(top->out, "%*s  -> %3.0f%% ", indent, "", share);
        function_name_fitted(terminal, symbol ? symbol->name : SPAN("(outside the profile)"),
                             (size_t)indent + strlen("  -> 100% "), top->out);
        terminal_style(terminal, STYLE_PLAIN, top->out);
        buffer_char(top->out, '\n');
    }
}

static enum style heat(double share)
{
    if (share >= 10)
        return STYLE_RED;
    return share >= 1 ? STYLE_YELLOW : STYLE_PLAIN;
}

static struct error *print_table(struct top *top)
{
    const struct terminal *const terminal = &top->options->terminal;
    const struct weighed_function *const rows = top->ranking.functions.items;
    const char *const unit = top->options->of_samples ? "Samples" : "Counts";
    const int width = (int)MAX(strlen(grouped(rows->weight).text), strlen(unit));
    const int indent = width + (int)strlen("100.0%  100.0%    ");
    terminal_style(terminal, STYLE_BOLD, top->out);
    buffer_printf(top->out, " Share  Cumul.  %*s  Function", width, unit);
    terminal_style(terminal, STYLE_PLAIN, top->out);
    buffer_char(top->out, '\n');
    double sum = 0;
    for (const struct weighed_function *row = rows; row < rows + top->shown; row++) {
        const double share = percent((double)row->weight, top->ranking.total);
        sum += (double)row->weight;
        terminal_style(terminal, heat(share), top->out);
        buffer_printf(top->out, "%5.1f%%", share);
        terminal_style(terminal, STYLE_PLAIN, top->out);
        buffer_printf(top->out, "  %5.1f%%  %*s  ", percent(sum, top->ranking.total), width,
                      grouped(row->weight).text);
        function_name_fitted(terminal, row->function->name, (size_t)indent, top->out);
        buffer_char(top->out, '\n');
        TRY(gather_targets(top, row->function));
        print_targets(top, indent);
    }
    return NULL;
}

static struct error *print_text(struct top *top)
{
    if (top->shown)
        TRY(print_table(top));
    const size_t count = top->ranking.functions.count;
    buffer_printf(top->out, "%s of %s function%s %s", grouped(top->ran).text, grouped(count).text,
                  plural(count), top->options->of_samples ? "had samples" : "ran");
    if (top->shown < top->ran)
        buffer_text(top->out, "; -n 0 lists them all");
    buffer_char(top->out, '\n');
    return NULL;
}

static void write_names(struct top *top, struct json *json, struct span name)
{
    top->text.size = 0;
    function_name_readable(name, DEMANGLE_SIGNATURE, &top->text);
    json_string(json, "name", name);
    json_string(json, "demangled", buffer_contents(&top->text));
}

static void write_share(struct json *json, const char *key, double part, double whole)
{
    json_real(json, key, percent(part, whole) / 100, 6);
}

static void write_targets(struct top *top, struct json *json)
{
    json_open_array(json, "targets");
    vector_for_each(target, &top->targets) {
        const struct symbol *const symbol = symbols_find(&top->names, target->value);
        json_open_object(json, NULL);
        if (symbol)
            write_names(top, json, symbol->name);
        json_number(json, "calls", target->count);
        json_close_object(json);
    }
    json_close_array(json);
}

static struct error *write_json(struct top *top)
{
    struct json json = {.out = top->out};
    json_open_object(&json, NULL);
    json_number(&json, "function_count", top->ranking.functions.count);
    json_number(&json, "functions_run", top->ran);
    json_open_array(&json, "functions");
    double sum = 0;
    for (size_t i = 0; i < top->shown; i++) {
        const struct weighed_function *const row = &top->ranking.functions.items[i];
        sum += (double)row->weight;
        json_open_object(&json, NULL);
        write_names(top, &json, row->function->name);
        json_number(&json, "counts", row->weight);
        write_share(&json, "share", (double)row->weight, top->ranking.total);
        write_share(&json, "cumulative_share", sum, top->ranking.total);
        TRY(gather_targets(top, row->function));
        write_targets(top, &json);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
    return buffer_check(&top->text);
}

struct error *report_top(const struct profile *profile, const struct top_options *options,
                         struct buffer *out)
{
    AUTO(top) top = {.options = options, .out = out};
    TRY(ranking_build(&top.ranking, profile, options->context_sensitive));
    TRY(profile_names(profile, &top.names));
    vector_for_each(row, &top.ranking.functions)
        top.ran += row->weight > 0;
    top.shown = options->limit ? MIN(options->limit, top.ran) : top.ran;
    return options->json ? write_json(&top) : print_text(&top);
}
