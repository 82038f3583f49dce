#include "heap/report/wording.h"

#include "output/terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

enum {
    COMMAND_WIDTH = 60
};

struct quantity heap_amount_text(enum heap_metric metric, uint64_t amount)
{
    const struct heap_metric_traits *const traits = &heap_metrics[metric];
    struct quantity result;
    snprintf(result.text, sizeof(result.text), "%.28s%s",
             traits->in_bytes ? in_bytes(amount).text : grouped(amount).text,
             traits->per_second ? "/s" : "");
    return result;
}

struct quantity heap_moment_text(uint64_t ms)
{
    struct quantity result;
    if (ms < 1000)
        snprintf(result.text, sizeof(result.text), "%" PRIu64 " ms", ms);
    else
        snprintf(result.text, sizeof(result.text), "%.*f s", ms < 100000 ? 2 : 1,
                 (double)ms / 1000);
    return result;
}

void heap_describe_process(const struct heap_process *process, struct buffer *out)
{
    buffer_char(out, '\'');
    terminal_text(&(struct terminal){.width = COMMAND_WIDTH}, span_of(process->command), 0, out);
    buffer_char(out, '\'');
    if (process->pid)
        buffer_printf(out, " (pid %" PRIu64 ")", process->pid);
}

static bool is_fault(unsigned signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

void heap_describe_end(const struct heap_process *process, struct buffer *out)
{
    static const char *const phrases[] = {
        [HEAP_END_UNKNOWN] = "ran",
        [HEAP_END_EXIT] = "exited",
        [HEAP_END_EXEC] = "called exec",
        [HEAP_END_ABRUPT] = "crashed, was killed or bypassed exit",
        [HEAP_END_RUNNING] = "was still running",
    };
    if (process->end != HEAP_END_SIGNAL) {
        buffer_text(out, phrases[process->end]);
        return;
    }
    buffer_text(out, is_fault(process->signal) ? "crashed with " : "was killed by ");
    const char *const name = sigabbrev_np((int)process->signal);
    if (name)
        buffer_printf(out, "SIG%s", name);
    else
        buffer_printf(out, "signal %u", process->signal);
}

void heap_describe_lost(const struct heap_ranking *ranking, struct buffer *out)
{
    const struct heap_amounts *const total = &ranking->total.now;
    if (!ranking->profile.origin.runs_with_timeline || !total->of[HEAP_LEAKS])
        return;
    if (total->unscanned_bytes && total->was_scanned)
        buffer_printf(out, " Whether %s of it is lost is unknown: not every process was scanned.",
                      in_bytes(total->unscanned_bytes).text);
    else if (total->unscanned_bytes)
        buffer_text(out, " Whether any is lost is unknown: there was no scan.");
    else if (total->was_scanned && !total->of[HEAP_LOST])
        buffer_text(out, " Nothing is lost.");
}

void heap_describe_memory(const struct heap_ranking *ranking, struct buffer *out)
{
    const struct heap_processes *const processes = &ranking->profile.processes;
    if (!processes->count)
        return;
    const struct heap_process *const process = heap_processes_most_resident(processes);
    const uint64_t highest = process->max_rss_bytes;
    if (!highest)
        return;
    buffer_printf(out, " Resident memory peaked at %s", in_bytes(highest).text);
    if (processes->count > 1) {
        buffer_text(out, " in ");
        heap_describe_process(process, out);
    }
    buffer_printf(out, ", %s heap at %s", processes->count > 1 ? "its" : "the",
                  in_bytes(process->peak_bytes).text);
    if (process->mapped_bytes)
        buffer_printf(out, ", mappings at %s", in_bytes(process->mapped_bytes).text);
    if (process->profiler_bytes >= highest / 20)
        buffer_printf(out, ", the profiler's records at %s",
                      in_bytes(process->profiler_bytes).text);
    const uint64_t unexplained = heap_process_unexplained(process);
    if (unexplained)
        buffer_printf(out, "; %s is unexplained (code, data, stacks, overhead).",
                      in_bytes(unexplained).text);
    else
        buffer_text(out, "; nothing is unexplained (untouched pages are not resident).");
}

/* Whether some context misses no threshold that can be checked, and yet is not known to be cold. */
static bool is_open(const struct heap_verdict *verdict)
{
    return !verdict->cold && !verdict->too_busy && verdict->too_short < verdict->contexts;
}

const char *heap_verdict_word(const struct heap_verdict *verdict)
{
    if (!verdict->contexts)
        return verdict->mappings ? "not cold" : "gone";
    if (verdict->cold)
        return verdict->cold == verdict->contexts ? "cold" : "partly cold";
    return is_open(verdict) ? "unknown" : "not cold";
}

static void explain_common_misses(const struct heap_verdict *verdict,
                                  struct heap_thresholds thresholds, struct buffer *out)
{
    const bool too_short = verdict->too_short == verdict->contexts;
    if (too_short)
        buffer_printf(out, "lifetime %s (needs %" PRIu64 " s)",
                      in_time(verdict->longest_lifetime).text, thresholds.lifetime);
    if (verdict->too_busy == verdict->contexts)
        buffer_printf(out, "%saccess density %.*f (needs under %g)", too_short ? ", " : "",
                      verdict->lowest_density < 10 ? 2 : 0, verdict->lowest_density,
                      thresholds.density);
}

static void count_misses(const struct heap_verdict *verdict, struct heap_thresholds thresholds,
                         struct buffer *out)
{
    buffer_printf(out, "of %s contexts, %s cold", grouped(verdict->contexts).text,
                  grouped(verdict->cold).text);
    if (verdict->too_short)
        buffer_printf(out, ", %s with a lifetime under %" PRIu64 " s",
                      grouped(verdict->too_short).text, thresholds.lifetime);
    if (verdict->too_busy)
        buffer_printf(out, ", %s with an access density of %g or more",
                      grouped(verdict->too_busy).text, thresholds.density);
}

void heap_verdict_reason(const struct heap_verdict *verdict, struct heap_thresholds thresholds,
                         struct buffer *out)
{
    const struct quantity lifetime = in_time(verdict->longest_lifetime);
    if (!verdict->contexts)
        buffer_text(out, verdict->mappings ? "clang gives no hints to mappings"
                                           : "only the base allocates here");
    else if (verdict->cold == verdict->contexts)
        buffer_printf(out, "lifetime %s, access density %.2g", lifetime.text,
                      verdict->lowest_density);
    else if (is_open(verdict))
        buffer_printf(out, "lifetime %s is enough, but accesses were not counted", lifetime.text);
    else if (verdict->too_short == verdict->contexts || verdict->too_busy == verdict->contexts)
        explain_common_misses(verdict, thresholds, out);
    else
        count_misses(verdict, thresholds, out);
}

static void advise_on_cold(const struct heap_ranking *ranking, struct buffer *out)
{
    const struct heap_verdict *const all = &ranking->instrumented;
    const struct heap_thresholds thresholds = ranking->options.thresholds;
    buffer_printf(out,
                  "Clang takes %s of %s context%s for cold. It hints only those that allocate "
                  "with operator new, not with malloc.",
                  grouped(all->cold).text, grouped(all->contexts).text, plural(all->contexts));
    if (thresholds.lifetime != HEAP_COLD_LIFETIME_SECONDS)
        buffer_printf(out, " Pass it -mllvm -memprof-ave-lifetime-cold-threshold=%" PRIu64 ".",
                      thresholds.lifetime);
    if ((float)thresholds.density != HEAP_COLD_ACCESS_DENSITY)
        buffer_printf(out, " Pass it -mllvm -memprof-lifetime-access-density-cold-threshold=%g.",
                      thresholds.density);
}

void heap_verdict_advice(const struct heap_ranking *ranking, struct buffer *out)
{
    const struct heap_verdict *const all = &ranking->instrumented;
    if (!all->contexts && ranking->total.verdict.contexts && ranking->options.metric != HEAP_COLD)
        return;
    if (!ranking->total.verdict.contexts)
        buffer_text(out, ranking->profile.origin.runs_with_gaps ? "No allocation was seen."
                                                                : "Nothing was allocated.");
    else if (all->cold)
        advise_on_cold(ranking, out);
    else if (!all->contexts)
        buffer_text(out, "Accesses were not counted, so this profile cannot show what is cold. "
                         "That takes a build with -fmemory-profile.");
    else if (all->too_short == all->contexts)
        buffer_printf(out,
                      "Nothing is cold, so clang will add no hints: it needs an average lifetime "
                      "of %" PRIu64 " s, and the longest is %s. Profile a longer run, or try a "
                      "lower threshold with --cold-lifetime=SECONDS.",
                      ranking->options.thresholds.lifetime, in_time(all->longest_lifetime).text);
    else
        buffer_text(out, "Nothing is cold, so clang will add no hints: what lives long enough is "
                         "accessed too often. Try another threshold with --cold-density=X.");
}
