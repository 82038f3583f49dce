#include "jobs/pgo/report.h"

#include "base/words.h"
#include "output/function_name.h"
#include "output/quantity.h"

#include <math.h>

enum {
    LISTED_FUNCTIONS = 5,
    LISTED_SITES = 5,
    SHARE_COLUMNS = 10,
    SIZE_COLUMNS = 14,
    SITE_COLUMNS = 120,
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

static const char *const hint_fates[HINT_FATE_COUNT] = {
    [HINT_GIVEN] = "got a hint",
    [HINT_MALLOC] = "got none: clang hints operator new, but not malloc",
    [HINT_SHARED] = "got none: the call also makes warm blocks, which needs ThinLTO (-flto=thin)",
    [HINT_UNCLONED] = "got none: the call also makes warm blocks, and clang did not clone it",
    [HINT_LIBRARY] = "got none: a library allocates them, which the build did not compile",
    [HINT_OTHER] = "got none: most likely the call is in a try block or a destructor's scope",
};

static void report_hint_fate(const struct hint_sites *hints, enum hint_fate fate,
                             const struct terminal *terminal, struct buffer *out)
{
    const struct hint_site *first = NULL;
    uint64_t bytes = 0;
    size_t count = 0;
    vector_for_each(site, &hints->sites) {
        if (site->fate != fate)
            continue;
        first = first ?: site;
        bytes += site->bytes;
        count++;
    }
    if (count || fate == HINT_GIVEN)
        buffer_printf(out, "%s at %zu site%s %s.\n", in_bytes(bytes).text, count, plural(count),
                      hint_fates[fate]);
    for (size_t i = 0; i < MIN(count, LISTED_SITES); i++) {
        buffer_printf(out, "  %10s  ", in_bytes(first[i].bytes).text);
        /* The name of a template can fill a page, so even a file gets a width. */
        terminal_text(&(struct terminal){.width = terminal->width ?: SITE_COLUMNS},
                      span_of(first[i].place), SIZE_COLUMNS, out);
        buffer_char(out, '\n');
    }
}

static void report_hints(const struct pgo_job *job, const struct terminal *terminal,
                         struct buffer *out)
{
    uint64_t cold = 0;
    vector_for_each(site, &job->hints.sites)
        cold += site->bytes;
    buffer_printf(out,
                  "\nIn a training run of %s, %s were cold: they lived for %u s or more, with an "
                  "access density under %.2f.\n",
                  in_time((double)job->heap.origin.duration).text, in_bytes(cold).text,
                  job->thresholds.lifetime, (double)job->thresholds.density);
    if (job->heap.origin.duration < 1000)
        buffer_text(out, "Clang counts whole seconds, so train for longer.\n");
    for (enum hint_fate fate = 0; fate < HINT_FATE_COUNT; fate++)
        report_hint_fate(&job->hints, fate, terminal, out);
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

static const char *const path_notes[] = {
    [PATH_INDEPENDENT] = "",
    [PATH_DEPTH_IN_OPTION] =
        "Source files of one name need their folders here. In another checkout, raise the number\n"
        "of -static-func-strip-dirname-prefix by one for each folder that it lies deeper.\n",
    [PATH_IN_PROFILE] =
        "Source files of one name need their folders here, so the profile holds absolute paths.\n"
        "For another checkout, move them with profmill merge --prefix-map.\n",
};

void pgo_report(const struct pgo_job *job, const struct terminal *terminal, struct buffer *out)
{
    report_usage(&job->usage, "counts", terminal, out);
    if (job->options.context_sensitive)
        report_usage(&job->context_usage, "context-sensitive counts", terminal, out);
    if (job->uninstrumented_files)
        buffer_printf(out,
                      "That is not the whole program: the profile has no counts for %zu file%s "
                      "built earlier or by gcc.\n",
                      job->uninstrumented_files, plural(job->uninstrumented_files));
    if (job->has_hints)
        report_hints(job, terminal, out);
    if (job->speedup.runs)
        report_speedup(&job->speedup, out);
    buffer_printf(out, "\nThe profile is in %s. To repeat the last build, compile and link with:\n",
                  job->options.output);
    report_flags(job->options.heap ? "profmill wrap clang++" : "clang", &job->clang_flags, out);
    report_flags("rustc", &job->rustc_flags, out);
    buffer_text(out, path_notes[job->static_names.dependence]);
}
