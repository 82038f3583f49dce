#include "jobs/check/report.h"

#include "base/words.h"
#include "output/function_name.h"

#include <math.h>

#define INDENT "    "

static const struct {
    const char *word;
    enum style style;
} verdicts[VERDICT_COUNT] = {
    [VERDICT_WHOLE] = {"whole", STYLE_GREEN},
    [VERDICT_IMPLAUSIBLE] = {"implausible", STYLE_YELLOW},
    [VERDICT_DAMAGED] = {"damaged", STYLE_RED},
    [VERDICT_UNUSABLE] = {"unusable", STYLE_RED},
};

const char *verdict_word(enum verdict verdict)
{
    return verdicts[verdict].word;
}

/* Prose may wrap, so nothing is left out of it. */
static void report_line(struct buffer *out, const char *label, struct span text)
{
    buffer_printf(out, INDENT "%s", label);
    terminal_text(&(struct terminal){0}, text, 0, out);
    buffer_char(out, '\n');
}

static void report_readers(struct release_range readers, struct buffer *out)
{
    if (readers.first == 0)
        return;
    buffer_printf(out, INDENT "read by LLVM %u", readers.first);
    if (readers.last == 0)
        buffer_text(out, " and later");
    else if (readers.last != readers.first)
        buffer_printf(out, " to %u", readers.last);
    buffer_char(out, '\n');
}

void report_finding(const struct terminal *terminal, const char *path,
                    const struct finding *finding, struct buffer *out)
{
    terminal_text(&(struct terminal){0}, span_of(path), 0, out);
    buffer_text(out, ": ");
    terminal_style(terminal, verdicts[finding->verdict].style, out);
    buffer_text(out, verdicts[finding->verdict].word);
    terminal_style(terminal, STYLE_PLAIN, out);
    buffer_char(out, '\n');
    if (finding->nature.size)
        report_line(out, "", buffer_contents(&finding->nature));
    report_readers(finding->readers, out);
    for (struct span ids = buffer_contents(&finding->build_ids), id; span_cut(&ids, ' ', &id);)
        report_line(out, "build id ", id);
    if (finding->problem)
        report_line(out, "", span_of(finding->problem->message));
    if (finding->problem && finding->problem->note)
        report_line(out, "note: ", span_of(finding->problem->note));
}

void report_verdicts(const size_t counts[VERDICT_COUNT], struct buffer *out)
{
    size_t total = 0;
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        total += counts[i];
    buffer_printf(out, "%s file%s", grouped(total).text, plural(total));
    const char *separator = ": ";
    for (size_t i = 0; i < VERDICT_COUNT; i++) {
        if (counts[i] == 0)
            continue;
        buffer_printf(out, "%s%s %s", separator, grouped(counts[i]).text, verdicts[i].word);
        separator = ", ";
    }
    buffer_char(out, '\n');
}

static const char *const fates[FATE_COUNT] = {
    [FATE_STALE] = "stale",
    [FATE_GONE] = "gone",
    [FATE_MISSING] = "missing",
};

const char *fate_word(enum fate fate)
{
    return fates[fate];
}

static void report_misfit(const struct terminal *terminal, const struct misfit *misfit,
                          double total, int width, struct buffer *out)
{
    const size_t start = out->size;
    if (misfit->fate == FATE_MISSING)
        buffer_printf(out, "%6s  %*s", "-", width, "-");
    else
        buffer_printf(out, "%5.1f%%  %*s", percent((double)misfit->weight, total), width,
                      grouped(misfit->weight).text);
    buffer_printf(out, "  %-7s  ", fates[misfit->fate]);
    function_name_fitted(terminal, misfit->name, out->size - start, out);
    buffer_char(out, '\n');
}

static void report_misfits(const struct terminal *terminal, const struct staleness *staleness,
                           uint64_t limit, struct buffer *out)
{
    const int width =
        (int)MAX(strlen(grouped(staleness->misfits.items[0].weight).text), strlen("Counts"));
    terminal_style(terminal, STYLE_BOLD, out);
    buffer_printf(out, " Share  %*s  Profile  Function", width, "Counts");
    terminal_style(terminal, STYLE_PLAIN, out);
    buffer_char(out, '\n');
    size_t seen[2] = {0}, left_out = 0;
    vector_for_each(misfit, &staleness->misfits) {
        if (limit && seen[misfit->fate == FATE_MISSING]++ >= limit)
            left_out++;
        else
            report_misfit(terminal, misfit, staleness->total, width, out);
    }
    if (left_out)
        buffer_printf(out, "and %s more; -n 0 lists them all\n", grouped(left_out).text);
}

double staleness_shown_share(const struct staleness *staleness)
{
    const double tenths = floor(staleness_share(staleness) * 10 + 1e-9);
    return (staleness->lost > 0 ? MIN(tenths, 999) : tenths) / 10;
}

void report_staleness(const struct terminal *terminal, const struct staleness *staleness,
                      uint64_t limit, struct buffer *out)
{
    buffer_char(out, '\n');
    if (staleness->misfits.count)
        report_misfits(terminal, staleness, limit, out);
    buffer_printf(out, "%.1f%% of the counts still apply. Functions: %s matching",
                  staleness_shown_share(staleness), grouped(staleness->matching).text);
    for (size_t fate = 0; fate < FATE_COUNT; fate++)
        buffer_printf(out, ", %s %s", grouped(staleness->counts[fate]).text, fates[fate]);
    buffer_char(out, '\n');
}

void report_moves(const struct staleness *staleness, struct buffer *out)
{
    buffer_printf(out,
                  "the sources have moved, and with them %s static function%s and %.1f%% of the "
                  "counts; to follow them, run profmill merge with",
                  grouped(staleness->moved_count).text, plural(staleness->moved_count),
                  percent(staleness->moved, staleness->total));
    vector_for_each(move, &staleness->moves) {
        AUTO(buffer) option = {0};
        buffer_printf(&option, "--prefix-map=%.*s=%.*s%c", SPAN_ARGS(move->from),
                      SPAN_ARGS(move->to), '\0');
        out->failed |= option.failed;
        buffer_char(out, ' ');
        word_quote_for_shell(out, option.data ?: "");
    }
    if (staleness->has_bare_names)
        buffer_text(out, "; or build as profmill pgo does, with -mllvm "
                         "-static-func-full-module-prefix=false");
}
