#include "coverage/ops/gate.h"

#include "base/buffer.h"
#include "output/terminal.h"

enum {
    PERCENT = 1000000, /* in the unit of a gate */
    WHOLE = 100 * PERCENT,
};

static const struct {
    const char *name;
    const char *things;
    const char *absence; /* why there may be none */
} metrics[METRIC_COUNT] = {
    [METRIC_LINES] = {"lines", "lines", ""},
    [METRIC_BRANCHES] = {"branches", "branches", "; rustc needs -Zcoverage-options=branch"},
    [METRIC_FUNCTIONS] = {"functions", "functions", ""},
    [METRIC_REGIONS] = {"regions", "regions", ""},
    [METRIC_MCDC] = {"mcdc", "MC/DC conditions", "; clang needs -fcoverage-mcdc"},
    [METRIC_CHANGED] = {"changed", "changed lines", ""},
};

const char *metric_name(enum metric metric)
{
    return metrics[metric].name;
}

struct coverage_tally metric_tally(const struct coverage_summary *summary, enum metric metric)
{
    const struct coverage_tally tallies[METRIC_COUNT] = {
        [METRIC_LINES] = summary->lines,         [METRIC_BRANCHES] = summary->branches,
        [METRIC_FUNCTIONS] = summary->functions, [METRIC_REGIONS] = summary->regions,
        [METRIC_MCDC] = summary->mcdc,
    };
    return tallies[metric];
}

static bool parse_percent(struct span text, uint64_t *least)
{
    text = span_trim(text);
    if (text.size && text.data[text.size - 1] == '%')
        text = span_trim(span_slice(text, 0, text.size - 1));
    struct span digits;
    uint64_t whole, fraction = 0;
    if ((span_cut(&text, '.', &digits) && !span_to_u64(text, 10, &fraction)) || text.size > 6 ||
        !span_to_u64(digits, 10, &whole) || whole > 100)
        return false;
    for (size_t places = text.size; places < 6; places++)
        fraction *= 10;
    *least = whole * PERCENT + fraction;
    return *least <= WHOLE;
}

struct error *gate_parse(const char *text, struct gate *gate)
{
    struct span percent = span_of(text), name;
    span_cut(&percent, '=', &name);
    gate->metric = 0;
    while (gate->metric < METRIC_COUNT &&
           !span_equal_ignoring_case(span_trim(name), metric_name(gate->metric)))
        gate->metric++;
    if (gate->metric == METRIC_COUNT)
        return error_note(error_new(ERROR_USAGE, "--fail-under=%s: expected METRIC=PERCENT", text),
                          "the metrics are lines, branches, functions, regions, mcdc and changed");
    if (!parse_percent(percent, &gate->least))
        return error_new(ERROR_USAGE,
                         "--fail-under=%s: expected a percentage from 0 to 100, with at most six "
                         "decimals, as in %s=87.5",
                         text, metric_name(gate->metric));
    return NULL;
}

static bool compare(const struct gate *gate, struct coverage_tally tally, struct buffer *text)
{
    const uint64_t needed = (tally.total * gate->least + WHOLE - 1) / WHOLE;
    const uint64_t hundredths = tally.covered * 10000 / tally.total; /* never rounded up to pass */
    const double reached = (double)hundredths / 100, least = (double)gate->least / (double)PERCENT;
    buffer_printf(text, "%s of %s %s are covered, %.2f%%: ", grouped(tally.covered).text,
                  grouped(tally.total).text, metrics[gate->metric].things, reached);
    if (tally.covered >= needed) {
        buffer_printf(text, "at least %.9g%%", least);
        return true;
    }
    buffer_printf(text, "%.2f points under %.9g%%, which takes %s more", MAX(least - reached, 0.01),
                  least, grouped(needed - tally.covered).text);
    return false;
}

struct error *gate_judge(const struct gate *gate, struct project *project)
{
    const bool is_patch = gate->metric == METRIC_CHANGED;
    const struct coverage_tally tally =
        is_patch ? project->changed_tally : metric_tally(&project->summary, gate->metric);
    struct verdict verdict = {metric_name(gate->metric), (double)gate->least / (double)PERCENT,
                              false, NULL};
    AUTO(buffer) text = {0};
    if (tally.total) {
        verdict.passed = compare(gate, tally, &text);
    } else {
        verdict.passed = is_patch || gate->least == 0;
        buffer_printf(&text, "no %s were measured%s", metrics[gate->metric].things,
                      metrics[gate->metric].absence);
    }
    if (project->lost_counts) {
        verdict.passed = false;
        buffer_text(&text, "; counts were lost, which fails any gate");
    }
    TRY(buffer_check(&text));
    verdict.reason = arena_copy_span(&project->arena, buffer_contents(&text)).data;
    TRY_ALLOC(verdict.reason && vector_push(&project->verdicts, verdict));
    return NULL;
}
