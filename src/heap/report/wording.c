#include "heap/report/wording.h"

#include "output/quantity.h"
#include "output/terminal.h"

#include <inttypes.h>

/* Whether some context misses no threshold that can be checked, and yet is not known to be cold. */
static bool is_open(const struct heap_verdict *verdict)
{
    return !verdict->cold && !verdict->too_busy && verdict->too_short < verdict->contexts;
}

const char *heap_verdict_word(const struct heap_verdict *verdict)
{
    if (!verdict->contexts)
        return "gone";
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
        buffer_text(out, "only the base allocates here");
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
    if (!ranking->total.verdict.contexts)
        buffer_text(out, "Nothing was allocated.");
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
