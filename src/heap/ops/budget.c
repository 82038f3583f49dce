#include "heap/ops/budget.h"

#include <ctype.h>

enum {
    DIGIT_LIMIT = 20 /* keeps the arithmetic within 128 bits */
};

static bool parse_metric(struct span name, struct heap_budget *budget)
{
    budget->is_resident = span_equal_ignoring_case(name, "rss");
    budget->metric = HEAP_PEAK;
    for (enum heap_metric metric = 0; metric < HEAP_RANKING_METRIC_COUNT; metric++) {
        if (span_equal_ignoring_case(name, heap_metrics[metric].name)) {
            budget->metric = metric;
            return true;
        }
    }
    return budget->is_resident;
}

/* "K", "KB" and "KiB" all mean 1,024 bytes, as they do to ulimit and Docker. 0 for a bad unit. */
static uint64_t parse_unit(struct span unit, const struct heap_metric_traits *traits)
{
    static const char prefixes[] = "KMGT";
    if (traits->per_second && unit.size >= 2 &&
        span_equal_ignoring_case(span_from(unit, unit.size - 2), "/s"))
        unit.size -= 2;
    uint64_t factor = 1;
    const char *const prefix = unit.size ? strchr(prefixes, toupper((uint8_t)unit.data[0])) : NULL;
    if (prefix) {
        for (const char *p = prefixes; p <= prefix; p++)
            factor *= traits->in_bytes ? 1024 : 1000;
        unit = span_from(unit, 1);
    }
    const bool says_bytes =
        span_equal_ignoring_case(unit, "B") || (prefix && span_equal_ignoring_case(unit, "iB"));
    return !unit.size || (traits->in_bytes && says_bytes) ? factor : 0;
}

static bool parse_limit(struct span text, struct heap_budget *budget)
{
    unsigned __int128 value = 0, divisor = 1;
    size_t at = 0, digits = 0;
    for (bool in_fraction = false; at < text.size && digits < DIGIT_LIMIT; at++) {
        if (isdigit((uint8_t)text.data[at])) {
            value = value * 10 + (unsigned)(text.data[at] - '0');
            divisor *= in_fraction ? 10 : 1;
            digits++;
        } else if (text.data[at] == '.' && !in_fraction) {
            in_fraction = true;
        } else {
            break;
        }
    }
    const uint64_t factor =
        parse_unit(span_trim(span_from(text, at)), &heap_metrics[budget->metric]);
    value = value * factor / divisor;
    budget->limit = (uint64_t)value;
    return digits && factor && value <= UINT64_MAX;
}

struct error *heap_budget_parse(const char *text, struct heap_budget *budget)
{
    *budget = (struct heap_budget){.text = text};
    struct span limit = span_of(text), name;
    if (!span_cut(&limit, '=', &name))
        return error_new(ERROR_USAGE, "--budget takes METRIC=LIMIT, as in peak=200M, not '%s'",
                         text);
    if (!parse_metric(span_trim(name), budget))
        return error_note(
            error_new(ERROR_USAGE, "--budget=%s: unknown metric '%.*s'", text, SPAN_ARGS(name)),
            "there are rss and those of --by: %s", HEAP_METRIC_NAMES);
    if (parse_limit(span_trim(limit), budget))
        return NULL;
    return error_new(ERROR_USAGE, "--budget=%s: the limit must be a number such as %s, not '%.*s'",
                     text, heap_metrics[budget->metric].in_bytes ? "0, 4096 or 1.5G" : "500 or 2M",
                     SPAN_ARGS(limit));
}

static uint64_t amount_of(const struct heap_budget *budget, const struct heap_site *site)
{
    return saturating_add(site->now.of[budget->metric],
                          budget->is_resident ? site->now.of[HEAP_MAPPED] : 0);
}

static void blame_sites(struct heap_budget *budget, const struct heap_ranking *ranking)
{
    for (uint32_t i = 0; i < ranking->sites.count; i++) {
        const struct heap_blame blame = {i, amount_of(budget, &ranking->sites.items[i])};
        if (!blame.amount)
            continue;
        size_t at = budget->blamed_count;
        budget->blamed_count = MIN(at + 1, (size_t)HEAP_BLAME_LIMIT);
        for (; at && budget->blamed[at - 1].amount < blame.amount; at--)
            if (at < HEAP_BLAME_LIMIT)
                budget->blamed[at] = budget->blamed[at - 1];
        if (at < HEAP_BLAME_LIMIT)
            budget->blamed[at] = blame;
    }
}

/* Whether the profile vouches that the true figure is within the limit, as the known one is. */
static bool is_complete(const struct heap_budget *budget, const struct heap_ranking *ranking)
{
    const struct heap_origin *const origin = &ranking->profile.origin;
    if (budget->is_resident) {
        vector_for_each(process, &ranking->profile.processes)
            if (!process->max_rss_bytes && process->end != HEAP_END_EXEC)
                return false;
        return budget->amount && origin->runs_with_timeline == origin->runs;
    }
    if (origin->runs_with_gaps)
        return false;
    if (budget->metric == HEAP_COLD)
        return ranking->instrumented.contexts || !ranking->total.verdict.contexts;
    switch (heap_metrics[budget->metric].source) {
    case HEAP_FROM_ANY_RUN:
        return true;
    case HEAP_FROM_USAGE:
        return origin->runs_with_usage == origin->runs;
    case HEAP_FROM_TIMELINE:
        return origin->runs_with_timeline == origin->runs;
    case HEAP_FROM_SCAN:
        return origin->runs_scanned && origin->runs_with_usage == origin->runs &&
               ranking->total.now.unscanned_bytes <= budget->limit - budget->amount;
    }
    return false;
}

void heap_budget_check(struct heap_budget *budget, const struct heap_ranking *ranking)
{
    budget->amount = ranking->total.now.of[budget->metric];
    const struct heap_processes *const processes = &ranking->profile.processes;
    if (budget->is_resident)
        budget->amount =
            processes->count ? heap_processes_most_resident(processes)->max_rss_bytes : 0;
    if (budget->amount > budget->limit) {
        budget->outcome = HEAP_BUDGET_EXCEEDED;
        blame_sites(budget, ranking);
    } else {
        budget->outcome = is_complete(budget, ranking) ? HEAP_BUDGET_MET : HEAP_BUDGET_UNKNOWN;
    }
}
