#include "count/report/show_json.h"

#include "common/summary.h"
#include "output/json.h"

struct listed {
    const struct function *function;
    uint64_t max_count;
    unsigned lists;
};

struct listing {
    const struct profile *profile;
    const struct show_options *options;
    struct json json;
    struct symbols names;
    struct summary summary;
    VECTOR(struct listed) functions;
};

static void listing_destroy(struct listing *listing)
{
    symbols_destroy(&listing->names);
    summary_destroy(&listing->summary);
    vector_destroy(&listing->functions);
}

static struct error *survey(struct listing *listing)
{
    const struct profile *const profile = listing->profile;
    const struct show_options *const options = listing->options;
    vector_for_each(function, &profile->functions) {
        if (profile->variant & VARIANT_IR &&
            function_is_context_sensitive(profile, function) != options->context_sensitive)
            continue;
        struct listed listed = {function, 0, show_lists_of(options, function)};
        if (!function_is_pseudo(function)) {
            listed.max_count = function_max_count(function);
            TRY(summary_add_function(&listing->summary, function->counters,
                                     function->counter_count));
        }
        if (listed.lists)
            TRY_ALLOC(vector_push(&listing->functions, listed));
    }
    if (options->cutoff_count)
        return summary_finish(&listing->summary, options->cutoffs, options->cutoff_count);
    return summary_finish(&listing->summary, summary_default_cutoffs, SUMMARY_DEFAULT_CUTOFF_COUNT);
}

static int compare_max_counts(const void *left, const void *right)
{
    const struct listed *const a = left, *const b = right;
    return a->max_count != b->max_count ? COMPARE(b->max_count, a->max_count)
                                        : COMPARE(a->function, b->function);
}

/* Of the functions that are there for the ranking alone, only its best stay. */
static void keep_top(struct listing *listing)
{
    vector_sort(&listing->functions, compare_max_counts);
    size_t kept = 0, rank = 0;
    vector_for_each(listed, &listing->functions) {
        rank += (listed->lists & SHOW_IN_RANKING) != 0;
        if (listed->lists != SHOW_IN_RANKING || rank <= listing->options->top)
            listing->functions.items[kept++] = *listed;
    }
    listing->functions.count = kept;
}

/* Hashes are strings, because many JSON readers round numbers to 53 bits. */
static void write_hash(struct json *json, const char *key, uint64_t hash)
{
    const uint64_t big_endian = __builtin_bswap64(hash);
    json_hex(json, key, "0x", (struct span){(const char *)&big_endian, sizeof(big_endian)});
}

/* Null for what lies outside the instrumented code, or has lost its record. */
static void write_name(struct listing *listing, const char *key, uint64_t md5)
{
    const struct symbol *const symbol = symbols_find(&listing->names, md5);
    if (symbol)
        json_string(&listing->json, key, symbol->name);
    else
        json_null(&listing->json, key);
}

static void write_site(struct listing *listing, enum value_kind kind, const struct value_site *site)
{
    struct json *const json = &listing->json;
    json_open_array(json, NULL);
    for (uint32_t i = 0; i < site->count; i++) {
        json_open_object(json, NULL);
        if (kind == VALUE_MEMOP_SIZE) {
            json_number(json, "size", site->items[i].value);
        } else {
            write_name(listing, "name", site->items[i].value);
            write_hash(json, "md5", site->items[i].value);
        }
        json_number(json, "count", site->items[i].count);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_sites(struct listing *listing, const struct function *function)
{
    static const char *const keys[VALUE_KIND_COUNT] = {
        [VALUE_CALL_TARGET] = "indirect_calls",
        [VALUE_MEMOP_SIZE] = "memop_sizes",
        [VALUE_VTABLE] = "vtables",
    };
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        if (function->site_counts[kind] == 0)
            continue;
        json_open_array(&listing->json, keys[kind]);
        for (size_t i = 0; i < function->site_counts[kind]; i++)
            write_site(listing, kind, function_site(function, kind, i));
        json_close_array(&listing->json);
    }
}

static void write_function(struct listing *listing, const struct function *function)
{
    struct json *const json = &listing->json;
    json_open_object(json, NULL);
    json_string(json, "name", function->name);
    write_hash(json, "hash", function->hash);
    if (function_is_pseudo(function))
        json_string(json, "pseudo",
                    function->counters[0] == PSEUDO_COUNT_HOT ? SPAN("hot") : SPAN("warm"));
    else
        json_numbers(json, "counters", function->counters, function->counter_count);
    if (function->bitmap_size)
        json_hex(json, "mcdc_bitmap", "",
                 (struct span){(const char *)function->bitmap, function->bitmap_size});
    write_sites(listing, function);
    json_close_object(json);
}

static void write_kind(struct json *json, uint64_t variant, unsigned version)
{
    static const struct {
        uint64_t bit;
        const char *name;
    } flags[] = {
        {VARIANT_CONTEXT_SENSITIVE, "context_sensitive"},
        {VARIANT_ENTRY_FIRST, "entry_first"},
        {VARIANT_LOOP_ENTRIES, "loop_entries"},
        {VARIANT_BYTE_COVERAGE, "single_byte_coverage"},
        {VARIANT_ENTRY_ONLY, "function_entries_only"},
        {VARIANT_TEMPORAL, "temporal"},
        {VARIANT_HEAP, "heap"},
    };
    json_number(json, "version", version);
    json_string(json, "level", variant & VARIANT_IR ? SPAN("ir") : SPAN("front-end"));
    json_open_array(json, "flags");
    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        if (variant & flags[i].bit)
            json_string(json, NULL, span_of(flags[i].name));
    json_close_array(json);
}

static void write_summary(struct json *json, const struct summary *summary)
{
    json_open_object(json, "summary");
    json_number(json, "functions", summary->function_count);
    json_number(json, "blocks", summary->block_count);
    json_number(json, "total_count", summary->total);
    json_number(json, "max_function_count", summary->max_function_count);
    json_number(json, "max_internal_count", summary->max_internal_count);
    json_open_array(json, "cutoffs");
    vector_for_each(entry, &summary->entries) {
        json_open_object(json, NULL);
        json_number(json, "cutoff", entry->cutoff);
        json_number(json, "min_count", entry->min_count);
        json_number(json, "blocks", entry->block_count);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_traces(struct listing *listing)
{
    struct json *const json = &listing->json;
    json_number(json, "traces_seen", listing->profile->traces.seen);
    json_open_array(json, "traces");
    vector_for_each(trace, &listing->profile->traces.kept) {
        json_open_object(json, NULL);
        json_number(json, "weight", trace->weight);
        json_open_array(json, "functions");
        for (size_t i = 0; i < trace->length; i++)
            write_name(listing, NULL, trace->functions[i]);
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_listing(struct listing *listing, unsigned version)
{
    struct json *const json = &listing->json;
    json_open_object(json, NULL);
    write_kind(json, listing->profile->variant, version);
    json_open_array(json, "binary_ids");
    vector_for_each(id, &listing->profile->binary_ids)
        json_hex(json, NULL, "", *id);
    json_close_array(json);
    write_summary(json, &listing->summary);
    json_open_array(json, "functions");
    vector_for_each(listed, &listing->functions)
        write_function(listing, listed->function);
    json_close_array(json);
    write_traces(listing);
    json_close_object(json);
}

struct error *show_profile_json(const struct profile *profile, unsigned version,
                                const struct show_options *options, struct buffer *out)
{
    if (options->text || options->hot_functions)
        return error_new(ERROR_USAGE, "--%s does not go with JSON",
                         options->text ? "text" : "hot-func-list");
    /* Where text would list no function at all, JSON lists every one. */
    struct show_options chosen = *options;
    chosen.all_functions |=
        !(options->function && *options->function) && !options->top && !options->list_below_cutoff;
    AUTO(listing) listing = {.profile = profile, .options = &chosen, .json.out = out};
    TRY(profile_names(profile, &listing.names));
    TRY(survey(&listing));
    if (options->top)
        keep_top(&listing);
    write_listing(&listing, version);
    return NULL;
}
