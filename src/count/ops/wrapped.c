#include "count/ops/wrapped.h"

#include "base/lock.h"
#include "count/codec/raw_run.h"

enum {
    FUNCTIONS_NAMED = 20 /* for each run */
};

static struct error *keep_report(struct wrapped_log *log, struct error *report, const char *source)
{
    TRY_ALLOC(report != &error_no_memory);
    report->llvm_phrase = WRAPPED_COUNTER_PHRASE;
    report = error_context(report, "%s", source);
    HOLD_LOCK(&log->lock);
    if (report != &error_no_memory && vector_push(&log->reports, report))
        return NULL;
    error_free(report);
    return &error_no_memory;
}

struct error *wrapped_drop(struct wrapped_log *log, struct profile *run, const char *source)
{
    size_t kept = 0, dropped = 0;
    vector_for_each(function, &run->functions) {
        if (function_max_count(function) <= RAW_COUNT_PLAUSIBLE)
            run->functions.items[kept++] = *function;
        else if (dropped++ < FUNCTIONS_NAMED)
            TRY(keep_report(log,
                            error_new(ERROR_MALFORMED,
                                      "function %.*s has an excessively large count, and is left "
                                      "out of this run; the other functions are kept",
                                      SPAN_ARGS(function->name)),
                            source));
    }
    run->functions.count = kept;
    if (dropped <= FUNCTIONS_NAMED)
        return NULL;
    return keep_report(
        log, error_new(ERROR_MALFORMED, "in all, %zu functions are left out of this run", dropped),
        source);
}

static int compare_reports(const void *left, const void *right)
{
    const struct error *const *const a = left, *const *const b = right;
    return strcmp((*a)->message, (*b)->message);
}

void wrapped_log_report(struct wrapped_log *log, const struct warnings *warnings)
{
    vector_sort(&log->reports, compare_reports);
    vector_for_each(report, &log->reports)
        warning_bad_input(warnings, *report, false);
    wrapped_log_destroy(log);
}

void wrapped_log_destroy(struct wrapped_log *log)
{
    vector_for_each(report, &log->reports)
        error_free(*report);
    vector_destroy(&log->reports);
}
