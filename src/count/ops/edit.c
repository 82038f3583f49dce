#include "count/ops/edit.h"

#include "count/model/profile_sum.h"
#include "count/ops/output_version.h"

static void rename_md5(const struct remapping *remapping, uint64_t *md5)
{
    const struct symbol *const renamed = remapping_find(remapping, *md5);
    if (renamed)
        *md5 = renamed->md5;
}

static void rename_values(const struct remapping *remapping, const struct function *function,
                          enum value_kind kind)
{
    for (size_t i = 0; i < function->site_counts[kind]; i++) {
        struct value_site *const site = function_site(function, kind, i);
        for (uint32_t j = 0; j < site->count; j++)
            rename_md5(remapping, &site->items[j].value);
        value_site_combine_equals(site, kind);
    }
}

static void rename_function(const struct remapping *remapping, struct function *function)
{
    const struct symbol *const renamed = remapping_find(remapping, function->name_md5);
    if (renamed) {
        function->name = renamed->name;
        function->name_md5 = renamed->md5;
    }
    rename_values(remapping, function, VALUE_CALL_TARGET);
    rename_values(remapping, function, VALUE_VTABLE);
}

static struct error *rename_symbols(const struct remapping *remapping, struct symbols *symbols)
{
    AUTO(symbols) old = TAKE(*symbols);
    vector_for_each(symbol, &old.list)
        TRY(symbols_add(symbols, *(remapping_find(remapping, symbol->md5) ?: symbol)));
    return NULL;
}

struct error *profile_remap(struct profile *profile, const struct remapping *remapping,
                            const struct warnings *warnings)
{
    AUTO(profile) renamed = TAKE(*profile);
    vector_for_each(function, &renamed.functions)
        rename_function(remapping, function);
    vector_for_each(trace, &renamed.traces.kept)
        for (size_t i = 0; i < trace->length; i++)
            rename_md5(remapping, &trace->functions[i]);
    TRY(rename_symbols(remapping, &renamed.vtables));
    AUTO(profile_sum) sum = {.trace_limits = {UINT64_MAX, UINT64_MAX}};
    TRY(profile_sum_add(&sum, &renamed, 1, "after remapping"));
    return profile_sum_finish(&sum, profile, warnings);
}

typedef bool name_test(const void *context, const struct function *records, size_t count);

static void keep_names(struct profile *profile, name_test *keeps, const void *context)
{
    output_version_keep_evidence(profile);
    struct function *const functions = profile->functions.items;
    size_t kept = 0;
    for (size_t first = 0, count; first < profile->functions.count; first += count) {
        count = profile_name_run(profile, first);
        if (keeps(context, functions + first, count)) {
            memmove(functions + kept, functions + first, count * sizeof(*functions));
            kept += count;
        }
    }
    profile->functions.count = kept;
}

static bool passes_filter(const void *filter, const struct function *records, size_t count)
{
    (void)count;
    return name_filter_keeps(filter, records->name);
}

void profile_filter(struct profile *profile, const struct name_filter *filter)
{
    keep_names(profile, passes_filter, filter);
}

static bool any_ran(const void *context, const struct function *records, size_t count)
{
    (void)context;
    for (size_t i = 0; i < count; i++)
        if (function_ran(&records[i]))
            return true;
    return false;
}

void profile_make_sparse(struct profile *profile)
{
    keep_names(profile, any_ran, NULL);
}
