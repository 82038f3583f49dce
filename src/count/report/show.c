#include "count/report/show.h"

#include "count/codec/text_write.h"
#include "count/report/show_values.h"
#include "output/show_summary.h"

#include <inttypes.h>

static const enum value_kind kinds_in_order[] = {VALUE_CALL_TARGET, VALUE_VTABLE, VALUE_MEMOP_SIZE};

struct ranked_function {
    const struct function *function;
    uint64_t max_count;
};

struct show {
    const struct profile *profile;
    const struct show_options *options;
    const struct warnings *warnings;
    struct buffer *out;
    bool is_ir;
    struct symbols names;
    struct summary summary;
    struct site_statistics statistics[VALUE_KIND_COUNT];
    VECTOR(struct ranked_function) ranking;
    uint64_t wrapped_total;
    size_t shown;
    size_t below_cutoff;
};

static void show_destroy(struct show *show)
{
    symbols_destroy(&show->names);
    summary_destroy(&show->summary);
    for (size_t kind = 0; kind < VALUE_KIND_COUNT; kind++)
        vector_destroy(&show->statistics[kind].histogram);
    vector_destroy(&show->ranking);
}

static void show_name(struct buffer *out, const char *before, struct span name, const char *after)
{
    buffer_text(out, before);
    buffer_span(out, name);
    buffer_text(out, after);
}

static void show_heading(struct show *show, const struct function *function)
{
    if (show->shown++ == 0)
        buffer_text(show->out, "Counters:\n");
    show_name(show->out, "  ", function->name, ":\n");
    buffer_printf(show->out, "    Hash: 0x%016" PRIx64 "\n    Counters: %" PRIu32, function->hash,
                  function->counter_count);
    if (function_is_pseudo(function))
        buffer_text(show->out, function->counters[0] == PSEUDO_COUNT_HOT ? "    <PseudoHot>"
                                                                         : "    <PseudoWarm>");
    buffer_char(show->out, '\n');
}

static void show_counts(struct buffer *out, const struct function *function, uint32_t first)
{
    buffer_text(out, "    Block counts: [");
    for (uint32_t i = first; i < function->counter_count; i++) {
        if (i > first)
            buffer_text(out, ", ");
        buffer_decimal(out, function->counters[i]);
    }
    buffer_text(out, "]\n");
}

static bool shows_kind(const struct show *show, const struct function *function,
                       enum value_kind kind)
{
    return show->options->values[kind] && (kind != VALUE_MEMOP_SIZE || function->site_counts[kind]);
}

static struct error *show_details(struct show *show, const struct function *function)
{
    static const char *const labels[VALUE_KIND_COUNT] = {
        [VALUE_CALL_TARGET] = "Indirect Call Site Count",
        [VALUE_MEMOP_SIZE] = "Number of Memory Intrinsics Calls",
        [VALUE_VTABLE] = "Number of instrumented vtables",
    };
    show_heading(show, function);
    if (!show->is_ir)
        buffer_printf(show->out, "    Function count: %" PRIu64 "\n", function->counters[0]);
    for (size_t i = 0; i < VALUE_KIND_COUNT; i++) {
        const enum value_kind kind = kinds_in_order[i];
        if (shows_kind(show, function, kind))
            buffer_printf(show->out, "    %s: %u\n", labels[kind], function->site_counts[kind]);
    }
    if (show->options->counts)
        show_counts(show->out, function, show->is_ir ? 0 : 1);
    for (size_t i = 0; i < VALUE_KIND_COUNT; i++) {
        const enum value_kind kind = kinds_in_order[i];
        if (shows_kind(show, function, kind))
            TRY(show_sites(show->out, function, kind, &show->names, &show->statistics[kind]));
    }
    return NULL;
}

static bool has_name_filter(const struct show_options *options)
{
    return options->function && *options->function;
}

static bool is_asked_for(const struct show_options *options, const struct function *function)
{
    return options->all_functions ||
           (has_name_filter(options) && span_contains(function->name, span_of(options->function)));
}

unsigned show_lists_of(const struct show_options *options, const struct function *function)
{
    if (options->covered)
        return function_max_count(function) ? SHOW_IN_NAMES : 0;
    const unsigned details = is_asked_for(options, function) ? SHOW_IN_DETAILS : 0;
    if (function_is_pseudo(function))
        return details;
    if (options->value_cutoff && function_max_count(function) < options->value_cutoff)
        return options->list_below_cutoff ? SHOW_IN_NAMES : 0;
    if (options->list_below_cutoff)
        return 0;
    return details | (options->top || options->hot_functions ? SHOW_IN_RANKING : 0);
}

static struct error *show_counted(struct show *show, const struct function *function,
                                  unsigned lists)
{
    TRY(summary_add_function(&show->summary, function->counters, function->counter_count));
    for (uint32_t i = 0; i < function->counter_count; i++)
        show->wrapped_total += function->counters[i];
    const uint64_t max_count = function_max_count(function);
    show->below_cutoff += max_count < show->options->value_cutoff;
    if (lists & SHOW_IN_NAMES) {
        show_name(show->out, "  ", function->name, ": ");
        buffer_printf(show->out, "(Max = %" PRIu64 " Sum = %" PRIu64 ")\n", max_count,
                      function_total(function));
    }
    if (lists & SHOW_IN_RANKING)
        TRY_ALLOC(vector_push(&show->ranking, (struct ranked_function){function, max_count}));
    return lists & SHOW_IN_DETAILS ? show_details(show, function) : NULL;
}

static struct error *show_function(struct show *show, const struct function *function)
{
    const struct show_options *const options = show->options;
    const unsigned lists = show_lists_of(options, function);
    if (options->text && is_asked_for(options, function)) {
        text_write_function(show->out, function, &show->names);
    } else if (options->covered) {
        if (lists)
            show_name(show->out, "", function->name, "\n");
    } else if (!function_is_pseudo(function)) {
        return show_counted(show, function, lists);
    } else if (lists) {
        show_heading(show, function);
    }
    return NULL;
}

static void show_totals(const struct show *show)
{
    const struct show_options *const options = show->options;
    const uint64_t variant = show->profile->variant;
    if (show->is_ir)
        buffer_printf(show->out,
                      "Instrumentation level: IR  entry_first = %d  instrument_loop_entries = %d\n",
                      !!(variant & VARIANT_ENTRY_FIRST), !!(variant & VARIANT_LOOP_ENTRIES));
    else
        buffer_text(show->out, "Instrumentation level: Front-end\n");
    if (options->all_functions || has_name_filter(options))
        buffer_printf(show->out, "Functions shown: %zu\n", show->shown);
    show_summary(show->out, &show->summary);
    if (options->value_cutoff)
        buffer_printf(show->out,
                      "Number of functions with maximum count (< %" PRIu64 "): %zu\n"
                      "Number of functions with maximum count (>= %" PRIu64 "): %" PRIu64 "\n",
                      options->value_cutoff, show->below_cutoff, options->value_cutoff,
                      show->summary.function_count - show->below_cutoff);
}

/* Equals keep their order in the file. */
static int compare_ranks(const void *left, const void *right)
{
    const struct ranked_function *const a = left, *const b = right;
    return a->max_count != b->max_count ? COMPARE(b->max_count, a->max_count)
                                        : COMPARE(a->function, b->function);
}

static void show_top(const struct show *show)
{
    buffer_printf(show->out, "Top %" PRIu64 " functions with the largest internal block counts: \n",
                  show->options->top);
    for (size_t i = 0; i < MIN(show->ranking.count, show->options->top); i++) {
        show_name(show->out, "  ", show->ranking.items[i].function->name, ", ");
        buffer_printf(show->out, "max count = %" PRIu64 "\n", show->ranking.items[i].max_count);
    }
}

static struct error *show_hot_functions(const struct show *show)
{
    const struct summary_entry *const hot = summary_entry_at(&show->summary, SUMMARY_HOT_CUTOFF);
    if (!hot)
        return error_new(ERROR_USAGE, "the list of hot functions needs a cutoff of at least %d",
                         SUMMARY_HOT_CUTOFF);
    buffer_printf(show->out, "# Hot count threshold: %" PRIu64 "\n", hot->min_count);
    vector_for_each(ranked, &show->ranking)
        if (ranked->max_count >= hot->min_count)
            show_name(show->out, "", ranked->function->name, "\n");
    return NULL;
}

static void show_binary_ids(const struct show *show)
{
    buffer_text(show->out, "Binary IDs: \n");
    vector_for_each(id, &show->profile->binary_ids) {
        buffer_hex(show->out, *id);
        buffer_char(show->out, '\n');
    }
}

static void show_traces(const struct show *show)
{
    const struct trace_set *const traces = &show->profile->traces;
    buffer_printf(show->out, "Temporal Profile Traces (samples=%zu seen=%" PRIu64 "):\n",
                  traces->kept.count, traces->seen);
    vector_for_each(trace, &traces->kept) {
        buffer_printf(show->out, "  Temporal Profile Trace %td (weight=%" PRIu64 " count=%zu):\n",
                      trace - traces->kept.items, trace->weight, trace->length);
        for (size_t i = 0; i < trace->length; i++) {
            const struct symbol *const function = symbols_find(&show->names, trace->functions[i]);
            show_name(show->out, "    ", function ? function->name : SPAN(""), "\n");
        }
    }
}

static struct error *show_ending(struct show *show, uint64_t version)
{
    const struct show_options *const options = show->options;
    if (show->summary.total != show->wrapped_total)
        warning(show->warnings, "the total count is past 2^64, and is shown wrapped round");
    show->summary.total = show->wrapped_total;
    const bool own_cutoffs = options->cutoff_count > 0;
    TRY(summary_finish(&show->summary, own_cutoffs ? options->cutoffs : summary_default_cutoffs,
                       own_cutoffs ? options->cutoff_count : SUMMARY_DEFAULT_CUTOFF_COUNT));
    show_totals(show);
    vector_sort(&show->ranking, compare_ranks);
    if (options->top)
        show_top(show);
    if (options->hot_functions)
        TRY(show_hot_functions(show));
    for (size_t i = 0; i < VALUE_KIND_COUNT; i++)
        if (show->shown && options->values[kinds_in_order[i]])
            show_site_statistics(show->out, kinds_in_order[i],
                                 &show->statistics[kinds_in_order[i]]);
    if (options->detailed_summary)
        show_detailed_summary(show->out, &show->summary);
    if (options->binary_ids)
        show_binary_ids(show);
    if (options->version)
        buffer_printf(show->out, "Profile version: %" PRIu64 "\n", version);
    if (options->traces)
        show_traces(show);
    return NULL;
}

struct error *show_profile(const struct profile *profile, uint64_t version,
                           const struct show_options *options, const struct warnings *warnings,
                           struct buffer *out)
{
    AUTO(show)
    show = {.profile = profile,
            .options = options,
            .warnings = warnings,
            .out = out,
            .is_ir = profile->variant & VARIANT_IR};
    TRY(profile_names(profile, &show.names));
    if (options->list_below_cutoff && !options->text)
        buffer_printf(out,
                      "The list of functions with the maximum counter less than %" PRIu64 ":\n",
                      options->value_cutoff);
    if (options->text && show.is_ir)
        buffer_text(out, ":ir\n");
    vector_for_each(function, &profile->functions)
        if (!show.is_ir ||
            function_is_context_sensitive(profile, function) == options->context_sensitive)
            TRY(show_function(&show, function));
    return options->text || options->covered ? NULL : show_ending(&show, version);
}
