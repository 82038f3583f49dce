#include "jobs/merge/heap_output.h"

#include "count/ops/output_version.h"
#include "heap/codec/indexed_write.h"

#include <inttypes.h>

static bool has_callees(const struct heap_profile *profile)
{
    vector_for_each(record, &profile->records)
        vector_for_each(call, &record->calls)
            if (call->callees.count)
                return true;
    return false;
}

static bool needs_latest_layout(const struct heap_profile *profile)
{
    return profile->data_access.data.count || has_callees(profile);
}

/*
 * The release to write for. Heap data is the same for all releases from the usual layout on, so it
 * never asks for a later one; counts may.
 */
static unsigned default_release(const struct heap_output *heap, const struct profile *counts)
{
    const unsigned usual = heap_indexed_layout_for_release(0)->first_release;
    const unsigned first = heap_indexed_layout_of(0)->first_release;
    const unsigned own = heap->profile->origin.release;
    unsigned release = own >= first ? MIN(own, usual) : counts->functions.count ? first : usual;
    if (heap->layout)
        release = MAX(release, heap->layout->first_release);
    else if (needs_latest_layout(heap->profile))
        release = heap_indexed_layout_of(HEAP_INDEXED_LAST_VERSION)->first_release;
    return MAX(release, release_first_with_indexed(output_version_default(counts))->llvm);
}

static struct error *choose_layout(struct heap_output *heap, unsigned release)
{
    const struct heap_indexed_layout *const latest =
        heap_indexed_layout_of(HEAP_INDEXED_LAST_VERSION);
    if (!heap->layout)
        heap->layout = needs_latest_layout(heap->profile) && release >= latest->first_release
                           ? latest
                           : heap_indexed_layout_for_release(release);
    if (release >= heap->layout->first_release)
        return NULL;
    return error_new(ERROR_USAGE, "LLVM %u cannot use heap profiles of version %u, which need %u",
                     release, heap->layout->version, heap->layout->first_release);
}

/* Sizes of 4 GiB and more lose little when they are capped, but a capped count skews averages. */
static size_t count_overflows(const struct heap_profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; profile->fields & HEAP_FIELD_BIT(alloc_count) && i < profile->contexts.count;
         i++)
        count += heap_values_of(profile, i)[0] > UINT32_MAX;
    return count;
}

static void warn_of_losses(const struct heap_output *heap, const struct warnings *warnings)
{
    const struct heap_profile *const profile = heap->profile;
    const char *const way_out = "--memprof-version=4 keeps them";
    if (!heap->layout->has_callees && has_callees(profile))
        warning(warnings, "heap version %u cannot hold the callees of call sites; %s",
                heap->layout->version, way_out);
    if (!heap->layout->has_data_access && profile->data_access.data.count)
        warning(warnings, "heap version %u cannot hold data access profiles; %s",
                heap->layout->version, way_out);
    const size_t overflows = count_overflows(profile);
    if (overflows)
        warning(warnings, "the allocation count of %zu context%s is capped at %u", overflows,
                plural(overflows), UINT32_MAX);
}

static void warn_of_origin(const struct heap_output *heap, const struct warnings *warnings)
{
    const struct heap_origin *const origin = &heap->profile->origin;
    if (origin->runs_without_access_counts)
        warning(warnings,
                "%" PRIu64 " run%s counted no accesses, and so can give no cold hint; profile a "
                "build with -fmemory-profile to its exit",
                origin->runs_without_access_counts, plural(origin->runs_without_access_counts));
    if (origin->has_estimates)
        warning(warnings, "raw version 1 has no access densities, so they are estimated");
    const uint32_t fixed = heap->layout->fixed_fields;
    const uint32_t partial =
        origin->missing_fields & heap->profile->fields & (fixed ?: heap->fields);
    if (partial && (origin->runs > 1 || fixed))
        warning(warnings, "some inputs lack %s%s, which count%s as 0 there",
                heap_field_at(heap_first_field(partial))->name,
                heap_field_count(partial) > 1 ? " and other fields" : "",
                heap_field_count(partial) > 1 ? "" : "s");
}

static struct error *write_section(const void *context, struct buffer *out)
{
    const struct heap_output *const heap = context;
    return heap_section_write(heap->profile, heap->layout, heap->fields, out);
}

struct error *heap_output_attach(struct heap_output *heap, const struct profile *counts,
                                 struct profile_output *output, const struct warnings *warnings)
{
    if (output->text)
        return error_note(error_new(ERROR_USAGE, "--text cannot hold heap profiles"),
                          "merge without it; 'show --memory' then prints YAML that merge reads");
    const unsigned release =
        output->release ? output->release->llvm : default_release(heap, counts);
    TRY(choose_layout(heap, release));
    warn_of_losses(heap, warnings);
    warn_of_origin(heap, warnings);
    output->indexed.version = output_version_of(release_find(release));
    output->indexed.write_heap = write_section;
    output->indexed.heap = heap;
    return NULL;
}
