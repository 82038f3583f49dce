#include "jobs/merge/edit.h"

#include "count/ops/edit.h"
#include "heap/model/hotness.h"

#include <time.h>

void name_edits_destroy(struct name_edits *edits)
{
    prefix_map_destroy(&edits->prefixes);
    remapping_destroy(&edits->remapping);
    name_filter_destroy(&edits->filter);
}

static struct error *edit_counts(struct profile *counts, const struct merge_edits *edits,
                                 const struct name_edits *names, const struct warnings *warnings)
{
    if (edits->supplement_path) {
        AUTO(sample_file) samples = {0};
        TRY(sample_file_load(&samples, edits->supplement_path, warnings));
        TRY(sample_supplement(counts, &samples, &edits->supplement, warnings));
    }
    if (names->prefixes.moves.count)
        TRY(profile_map_prefixes(counts, &names->prefixes, warnings));
    if (names->remapping.new_names.count)
        TRY(profile_remap(counts, &names->remapping, warnings));
    if (name_filter_is_set(&names->filter)) {
        const size_t before = counts->functions.count;
        profile_filter(counts, &names->filter);
        warning_note(warnings, "%zu of %zu functions dropped by filter",
                     before - counts->functions.count, before);
    }
    return NULL;
}

static void edit_heap(struct heap_profile *heap, const struct merge_edits *edits,
                      const struct name_edits *names, const struct warnings *warnings)
{
    if (name_filter_is_set(&names->filter) || names->remapping.new_names.count)
        warning(warnings, "--function, --no-function and --remapping-file apply to counts only; "
                          "the heap data stays as it is");
    if (edits->random_hotness) {
        const unsigned seed = (unsigned)(edits->random_seed ?: (uint64_t)time(NULL));
        warning_note(warnings, "random hotness seed = %u", seed);
        heap_randomize_hotness(heap, seed);
    }
}

struct error *merge_edit(struct merge_result *result, const struct merge_edits *edits,
                         const struct name_edits *names, const struct warnings *warnings)
{
    TRY(edit_counts(&result->counts, edits, names, warnings));
    if (result->heap.origin.runs)
        edit_heap(&result->heap, edits, names, warnings);
    return NULL;
}
