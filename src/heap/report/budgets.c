/* Says which budgets were not met, and why. */
#include "heap/report/printer.h"
#include "heap/report/wording.h"

static const char *why_unknown(const struct heap_budget *budget, const struct heap_origin *origin)
{
    if (origin->runs_with_gaps)
        return "not every process could be profiled; --process=NAME picks those that count";
    if (budget->metric == HEAP_COLD)
        return "accesses were not counted";
    if (origin->runs_with_usage < origin->runs)
        return "only raw files from profmill's runtime have that figure";
    if (origin->runs_with_timeline < origin->runs)
        return "an earlier release of the runtime did not record that figure";
    if (budget->metric == HEAP_LOST)
        return "a process was not scanned for lost blocks, which happens when it exits";
    return "a process ended before that figure was recorded";
}

static struct error *warn_of_excess(const struct heap_report *report,
                                    const struct heap_budget *budget,
                                    const struct warnings *warnings)
{
    warning(warnings, "the budget %s is exceeded by %s: the profile has %s", budget->text,
            heap_amount_text(budget->metric, budget->amount - budget->limit).text,
            heap_amount_text(budget->metric, budget->amount).text);
    const struct heap_report plain = {.folder = report->folder};
    AUTO(buffer) line = {0};
    AUTO(printer) printer = {&plain, report->ranking, &line, {0}};
    for (size_t i = 0; i < budget->blamed_count; i++, line.size = 0) {
        printer_frame(&printer, report->ranking->sites.items[budget->blamed[i].site].stack, 0,
                      STYLE_PLAIN);
        TRY(buffer_check(&line));
        warning_note(warnings, "%10s  %.*s",
                     heap_amount_text(budget->metric, budget->blamed[i].amount).text,
                     (int)line.size - 1, line.data);
    }
    return NULL;
}

struct error *heap_report_budgets(const struct heap_report *report, const struct warnings *warnings)
{
    size_t failed = 0;
    vector_for_each(budget, &report->budgets) {
        failed += budget->outcome != HEAP_BUDGET_MET;
        if (budget->outcome == HEAP_BUDGET_EXCEEDED)
            TRY(warn_of_excess(report, budget, warnings));
        if (budget->outcome == HEAP_BUDGET_UNKNOWN)
            warning(warnings, "the budget %s cannot be checked: %s", budget->text,
                    why_unknown(budget, &report->ranking->profile.origin));
    }
    if (!failed)
        return NULL;
    return error_new(ERROR_MISMATCH, "%zu of %zu budget%s not met", failed, report->budgets.count,
                     plural(report->budgets.count));
}
