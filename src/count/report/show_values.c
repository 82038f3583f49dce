#include "count/report/show_values.h"

#include <inttypes.h>

static const struct {
    const char *heading, *subject;
} wording[VALUE_KIND_COUNT] = {
    [VALUE_CALL_TARGET] = {"Indirect Target", "indirect call sites"},
    [VALUE_MEMOP_SIZE] = {"Memory Intrinsic Size", "memory intrinsic calls sizes"},
    [VALUE_VTABLE] = {"VTable", "vtable"},
};

static struct error *count_site(struct site_statistics *statistics, const struct value_site *site)
{
    statistics->site_count++;
    statistics->value_count += site->count;
    while (statistics->histogram.count < site->count)
        TRY_ALLOC(vector_push(&statistics->histogram, 0));
    if (site->count)
        statistics->histogram.items[site->count - 1]++;
    return NULL;
}

struct error *show_sites(struct buffer *out, const struct function *function, enum value_kind kind,
                         const struct symbols *names, struct site_statistics *statistics)
{
    buffer_printf(out, "    %s Results:\n", wording[kind].heading);
    for (size_t i = 0; i < function->site_counts[kind]; i++) {
        const struct value_site *const site = function_site(function, kind, i);
        TRY(count_site(statistics, site));
        const double total = (double)MAX(value_site_total(site), 1);
        for (uint32_t j = 0; j < site->count; j++) {
            const struct value_count item = site->items[j];
            const struct symbol *const target = symbols_find(names, item.value);
            buffer_printf(out, "\t[ %2zu, ", i);
            if (kind == VALUE_MEMOP_SIZE)
                buffer_printf(out, "%4" PRIu64, item.value);
            else if (target)
                buffer_span(out, target->name);
            buffer_printf(out, ", %10" PRIu64 " ] (%.2f%%)\n", item.count,
                          (double)item.count * 100.0 / total);
        }
    }
    return NULL;
}

void show_site_statistics(struct buffer *out, enum value_kind kind,
                          const struct site_statistics *statistics)
{
    uint64_t filled = 0;
    vector_for_each(sites, &statistics->histogram)
        filled += *sites;
    buffer_printf(out,
                  "Statistics for %s profile:\n"
                  "  Total number of sites: %" PRIu64 "\n"
                  "  Total number of sites with values: %" PRIu64 "\n"
                  "  Total number of profiled values: %" PRIu64 "\n"
                  "  Value sites histogram:\n"
                  "\tNumTargets, SiteCount\n",
                  wording[kind].subject, statistics->site_count, filled, statistics->value_count);
    for (size_t i = 0; i < statistics->histogram.count; i++)
        if (statistics->histogram.items[i])
            buffer_printf(out, "\t%zu, %" PRIu64 "\n", i + 1, statistics->histogram.items[i]);
}
