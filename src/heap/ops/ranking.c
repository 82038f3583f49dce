#include "heap/ops/ranking.h"

#include "base/hash.h"
#include "heap/ops/align.h"

/* The frames of a site, and their hash. */
struct chain {
    uint32_t stack, depth, process;
    uint64_t key;
};

static bool has_metric(const struct heap_profile *profile, enum heap_metric metric)
{
    const uint64_t runs[] = {
        [HEAP_FROM_ANY_RUN] = profile->origin.runs,
        [HEAP_FROM_USAGE] = profile->origin.runs_with_usage,
        [HEAP_FROM_TIMELINE] = profile->origin.runs_with_timeline,
        [HEAP_FROM_SCAN] = profile->origin.runs_scanned,
    };
    return runs[heap_metrics[metric].source] > 0;
}

bool heap_ranking_has_metric(const struct heap_ranking *ranking, enum heap_metric metric)
{
    return has_metric(&ranking->profile, metric) &&
           (!heap_ranking_compares(ranking) || has_metric(&ranking->base, metric));
}

uint32_t heap_leave_library(const struct heap_ranking *ranking, uint32_t stack)
{
    return heap_labels_leave_library(&ranking->labels, &ranking->profile.stacks, stack);
}

static struct chain chain_of(const struct heap_ranking *ranking, uint32_t stack)
{
    const struct heap_stacks *const stacks = &ranking->profile.stacks;
    struct chain chain = {.stack = heap_leave_library(ranking, stack)};
    uint64_t calls = 0;
    for (uint32_t s = chain.stack; s != HEAP_EMPTY_STACK && calls <= ranking->options.callers;
         s = heap_stack_caller(stacks, s)) {
        chain.key = hash_pair(chain.key + 1, heap_stack_top_index(stacks, s));
        chain.depth++;
        calls += !heap_stack_top(stacks, s)->is_inline;
    }
    while (ranking->options.per_process && heap_stack_depth(stacks, stack) > 1)
        stack = heap_stack_caller(stacks, stack);
    if (heap_stack_top(stacks, stack)->is_process) {
        chain.process = stack;
        chain.key = hash_pair(chain.key, stack);
    }
    return chain;
}

static bool site_has_chain(const struct heap_stacks *stacks, const struct heap_site *site,
                           struct chain chain)
{
    uint32_t a = site->stack, b = chain.stack;
    for (uint32_t i = 0; site->depth == chain.depth && i < chain.depth && a != b; i++) {
        if (heap_stack_top_index(stacks, a) != heap_stack_top_index(stacks, b))
            return false;
        a = heap_stack_caller(stacks, a);
        b = heap_stack_caller(stacks, b);
    }
    return site->depth == chain.depth && site->process == chain.process;
}

static struct error *find_site(struct heap_ranking *ranking, struct map *by_chain,
                               struct chain chain, struct heap_site **site)
{
    struct map_search search = map_search(by_chain, chain.key);
    for (size_t i; map_next(&search, &i);)
        if (site_has_chain(&ranking->profile.stacks, *site = &ranking->sites.items[i], chain))
            return NULL;
    TRY_ALLOC(map_add(by_chain, chain.key, ranking->sites.count));
    TRY_ALLOC(vector_push(&ranking->sites, (struct heap_site){.depth = chain.depth,
                                                              .process = chain.process,
                                                              .first_entry = HEAP_NO_ENTRY}));
    *site = &ranking->sites.items[ranking->sites.count - 1];
    return NULL;
}

static bool outweighs(const struct heap_ranking *ranking, const struct heap_entry *a,
                      const struct heap_entry *b)
{
    const enum heap_metric metric = ranking->options.metric;
    int order = COMPARE((__int128)a->now.of[metric] - a->base.of[metric],
                        (__int128)b->now.of[metric] - b->base.of[metric]);
    order = order ? order : COMPARE(a->now.of[HEAP_BYTES], b->now.of[HEAP_BYTES]);
    return (order ? order : heap_stack_compare(&ranking->profile.stacks, b->stack, a->stack)) > 0;
}

static void add_to_sums(struct heap_site *site, const struct heap_entry *entry,
                        const struct heap_verdict *verdict)
{
    heap_amounts_add(&site->now, &entry->now);
    heap_amounts_add(&site->base, &entry->base);
    heap_verdict_add(&site->verdict, verdict);
}

static struct error *place_entry(struct heap_ranking *ranking, struct map *by_chain, uint32_t index,
                                 const struct heap_verdict *verdict)
{
    struct heap_entry *const entry = &ranking->entries.items[index];
    const struct chain chain = chain_of(ranking, entry->stack);
    struct heap_site *site;
    TRY(find_site(ranking, by_chain, chain, &site));
    if (site->first_entry == HEAP_NO_ENTRY ||
        outweighs(ranking, entry, &ranking->entries.items[site->main_entry])) {
        site->main_entry = index;
        site->stack = chain.stack;
    }
    entry->next = site->first_entry;
    site->first_entry = index;
    site->entry_count++;
    add_to_sums(site, entry, verdict);
    add_to_sums(&ranking->total, entry, verdict);
    if (!verdict->uncounted)
        heap_verdict_add(&ranking->instrumented, verdict);
    return NULL;
}

/* The first entries are the profile's contexts, in their order. */
static struct error *form_sites(struct heap_ranking *ranking)
{
    AUTO(map) by_chain = {0};
    for (uint32_t i = 0; i < ranking->entries.count; i++) {
        struct heap_measure measure = {0};
        if (i < ranking->profile.contexts.count)
            measure = heap_measure_of(&ranking->profile, i, ranking->options.thresholds);
        ranking->entries.items[i].now = measure.amounts;
        TRY(place_entry(ranking, &by_chain, i, &measure.verdict));
    }
    return NULL;
}

static struct error *add_base(struct heap_ranking *ranking)
{
    const struct heap_profile *const base = &ranking->base;
    AUTO_FREE uint32_t *stacks = calloc(base->stacks.nodes.count + 1, sizeof(uint32_t));
    TRY_ALLOC(stacks);
    TRY(heap_align(&ranking->profile, base, stacks));
    AUTO(map) by_stack = {0};
    for (size_t i = 0; i < ranking->entries.count; i++)
        TRY_ALLOC(map_add(&by_stack, ranking->entries.items[i].stack, i));
    for (size_t i = 0, entry; i < base->contexts.count; i++) {
        const uint32_t stack = stacks[base->contexts.items[i].stack];
        if (!map_find(&by_stack, stack, &entry)) {
            TRY_ALLOC(map_add(&by_stack, stack, entry = ranking->entries.count));
            TRY_ALLOC(vector_push(&ranking->entries, (struct heap_entry){.stack = stack}));
        }
        const struct heap_measure measure = heap_measure_of(base, i, ranking->options.thresholds);
        heap_amounts_add(&ranking->entries.items[entry].base, &measure.amounts);
    }
    return NULL;
}

/* Contexts can reach their maxima at different times, but never pass that of their process. */
static void cap_mapped_bytes(const struct heap_ranking *ranking, struct heap_site *site)
{
    site->now.of[HEAP_MAPPED] =
        MIN(site->now.of[HEAP_MAPPED], ranking->profile.origin.peak_mapped_bytes);
    site->base.of[HEAP_MAPPED] =
        MIN(site->base.of[HEAP_MAPPED], ranking->base.origin.peak_mapped_bytes);
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct heap_ranking *const ranking = context;
    const struct heap_site *const a = left, *const b = right;
    const enum heap_metric metric = ranking->options.metric;
    int order = COMPARE(heap_site_growth(b, metric), heap_site_growth(a, metric));
    if (!order && metric == HEAP_COLD)
        order = COMPARE(b->verdict.nearness, a->verdict.nearness);
    order = order ? order : COMPARE(b->now.of[HEAP_BYTES], a->now.of[HEAP_BYTES]);
    return order ? order : heap_stack_compare(&ranking->profile.stacks, a->stack, b->stack);
}

static struct error *explain_missing_metric(const struct heap_ranking *ranking)
{
    const bool is_base = has_metric(&ranking->profile, ranking->options.metric);
    const char *const subject = is_base ? "the base" : "the profile";
    const struct heap_origin *const origin =
        is_base ? &ranking->base.origin : &ranking->profile.origin;
    if (!origin->runs_with_usage)
        return error_note(
            error_new(ERROR_UNSUPPORTED, "%s tells nothing of peaks and leaks, mappings or growth",
                      subject),
            "only raw files from profmill's runtime do: build with 'profmill wrap', or give "
            "'profmill heap run' a build without -fmemory-profile");
    if (!origin->runs_with_timeline)
        return error_note(error_new(ERROR_UNSUPPORTED,
                                    "%s tells nothing of lost blocks, mappings or growth", subject),
                          "an earlier release of the runtime wrote it; profile the program again");
    return error_note(error_new(ERROR_UNSUPPORTED, "%s has no scan for lost blocks", subject),
                      "a process is scanned when it exits, unless it has confined itself or "
                      "detect_leaks is 0; --by=leaks and --by=growth need no scan");
}

static struct error *check_request(const struct heap_ranking *ranking)
{
    if (!heap_ranking_has_metric(ranking, ranking->options.metric))
        return explain_missing_metric(ranking);
    const struct heap_profile *const profiles[] = {&ranking->profile, &ranking->base};
    for (size_t i = 0; i < ARRAY_SIZE(profiles); i++)
        vector_for_each(context, &profiles[i]->contexts)
            if (context->stack == HEAP_EMPTY_STACK)
                return error_new(ERROR_MALFORMED, "the heap profile has a context without frames");
    return NULL;
}

struct error *heap_rank(struct heap_ranking *ranking)
{
    TRY(check_request(ranking));
    TRY_ALLOC(vector_reserve(&ranking->entries, ranking->profile.contexts.count));
    vector_for_each(context, &ranking->profile.contexts)
        TRY_ALLOC(vector_push(&ranking->entries, (struct heap_entry){.stack = context->stack}));
    if (heap_ranking_compares(ranking))
        TRY(add_base(ranking));
    TRY(heap_labels_make(&ranking->labels, &ranking->profile.stacks));
    TRY(form_sites(ranking));
    vector_for_each(site, &ranking->sites)
        cap_mapped_bytes(ranking, site);
    cap_mapped_bytes(ranking, &ranking->total);
    if (ranking->options.per_process) { /* each site has its share of its own process's peak */
        ranking->total.now.of[HEAP_PEAK] = ranking->profile.origin.peak_bytes;
        ranking->total.base.of[HEAP_PEAK] = ranking->base.origin.peak_bytes;
    }
    if (ranking->sites.count)
        qsort_r(ranking->sites.items, ranking->sites.count, sizeof(struct heap_site), compare_sites,
                ranking);
    for (uint32_t site = 0; site < ranking->sites.count; site++)
        for (uint32_t i = ranking->sites.items[site].first_entry; i != HEAP_NO_ENTRY;
             i = ranking->entries.items[i].next)
            ranking->entries.items[i].site = site;
    ranking->total.now.was_scanned = ranking->profile.origin.runs_scanned;
    ranking->total.base.was_scanned = ranking->base.origin.runs_scanned;
    return NULL;
}

void heap_ranking_destroy(struct heap_ranking *ranking)
{
    heap_profile_destroy(&ranking->profile);
    heap_profile_destroy(&ranking->base);
    heap_labels_destroy(&ranking->labels);
    vector_destroy(&ranking->entries);
    vector_destroy(&ranking->sites);
}
