#include "jobs/pgo/report.h"

#include "base/words.h"
#include "output/function_name.h"

#include <math.h>

enum {
    LISTED_FUNCTIONS = 5,
    SHARE_COLUMNS = 10,
};

static void report_usage(const struct profile_usage *usage, const char *counts,
                         const struct terminal *terminal, struct buffer *out)
{
    /* It rounds down, so that 100% means all. */
    const double share = usage->unused.count ? floor(10 * percent(usage->used, usage->total)) / 10
                                             : percent(usage->total, usage->total);
    buffer_printf(out, "The build used %.1f%% of the profile's %s: %s of %s function%s that ran.\n",
                  share, counts, grouped(usage->function_count - usage->unused.count).text,
                  grouped(usage->function_count).text, plural(usage->function_count));
    if (usage->unused.count)
        buffer_text(out, "The hottest that it did not use:\n");
    for (size_t i = 0; i < MIN(usage->unused.count, LISTED_FUNCTIONS); i++) {
        const struct weighed_function *const unused = &usage->unused.items[i];
        buffer_printf(out, "  %5.1f%%  ", percent((double)unused->weight, usage->total));
        function_name_fitted(terminal, unused->function->name, SHARE_COLUMNS, out);
        buffer_char(out, '\n');
    }
}

static void report_speedup(const struct speedup *speedup, struct buffer *out)
{
    buffer_printf(out, "\nPlain %.3f s, optimized %.3f s, in %zu runs of each.\n",
                  speedup->plain_seconds, speedup->optimized_seconds, speedup->runs);
    if (speedup->low > 1)
        buffer_text(out, "The optimized build is faster");
    else if (speedup->high < 1)
        buffer_text(out, "The optimized build is slower");
    else
        buffer_text(out, "The difference is within noise");
    buffer_printf(out, ": %.2f times the speed (%.2f to %.2f, with 95%% confidence).\n",
                  speedup->plain_seconds / speedup->optimized_seconds, speedup->low, speedup->high);
}

static void report_flags(const char *compiler, const struct word_list *flags, struct buffer *out)
{
    if (flags->count == 0)
        return;
    buffer_printf(out, "  %s", compiler);
    vector_for_each(flag, flags) {
        buffer_char(out, ' ');
        word_quote_for_shell(out, *flag);
    }
    buffer_char(out, '\n');
}

void pgo_report(const struct pgo_job *job, const struct terminal *terminal, struct buffer *out)
{
    report_usage(&job->usage, "counts", terminal, out);
    if (job->options.context_sensitive)
        report_usage(&job->context_usage, "context-sensitive counts", terminal, out);
    if (job->speedup.runs)
        report_speedup(&job->speedup, out);
    buffer_printf(out, "\nThe profile is in %s. To repeat the last build, compile and link with:\n",
                  job->options.output);
    report_flags(job->options.heap ? "profmill wrap clang++" : "clang", &job->clang_flags, out);
    report_flags("rustc", &job->rustc_flags, out);
}
