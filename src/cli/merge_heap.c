#include "cli/merge_heap.h"

#include "cli/console.h"
#include "heap/model/hotness.h"

#include <inttypes.h>
#include <time.h>

#define ARGS struct heap_arguments
static const struct option heap_options[] = {
    {"profiled-binary", NULL,
     OPTION_LIST(ARGS, binaries, "PATH",
                 "A program or shared library behind raw heap profiles, or a folder of them; may "
                 "be repeated"),
     OPTION_EMPTY_IS_NONE},
    {"memprof-version", NULL,
     OPTION_NUMBER(ARGS, version, "2|3|4",
                   "Write this version of heap data, not one that the inputs' clang reads")},
    {"memprof-full-schema", NULL,
     OPTION_FLAG(ARGS, full_schema, "Keep all figures of a context, not just what clang uses")},
    {"memprof-random-hotness", NULL,
     OPTION_FLAG(ARGS, random_hotness, "Make contexts cold or not at random, to test a compiler")},
    {"memprof-random-hotness-seed", NULL,
     OPTION_NUMBER(ARGS, seed, "N", "The seed for that; 0, the default, takes a new one")},
    {0},
};

struct option_group heap_option_group(struct heap_arguments *arguments)
{
    return (struct option_group){"Heap profiles", heap_options, arguments, 0};
}

static struct error *check_options(struct heap_merge *merge)
{
    const struct heap_arguments *const arguments = merge->options->values;
    if (arguments->seed > UINT32_MAX)
        return error_new(ERROR_USAGE, "--memprof-random-hotness-seed is at most %u", UINT32_MAX);
    if (arguments->seed && !arguments->random_hotness)
        warning(&console_warnings,
                "--memprof-random-hotness-seed has no effect without --memprof-random-hotness");
    if (!option_was_given(merge->options, "memprof-version"))
        return NULL;
    merge->output.layout = heap_indexed_layout_of(arguments->version);
    if (merge->output.layout && !merge->output.layout->last_release)
        return NULL;
    return error_note(error_new(ERROR_USAGE, "--memprof-version takes 2, 3 or 4, not %" PRIu64,
                                arguments->version),
                      "--llvm-version=N writes for an older clang");
}

struct error *heap_merge_begin(struct heap_merge *merge, const struct option_group *options,
                               struct debug_search search)
{
    const struct heap_arguments *const arguments = options->values;
    merge->options = options;
    TRY(check_options(merge));
    merge->output.fields = arguments->full_schema ? HEAP_ALL_FIELDS : HEAP_HINT_FIELDS;
    const struct heap_load_options load = {
        .binaries = arguments->binaries.items,
        .binary_count = arguments->binaries.count,
        .search = search,
        .detail = HEAP_DETAIL_GUIDS,
        .fields =
            (merge->output.fields | HEAP_EARLY_HINT_FIELDS) & ~HEAP_FIELD_BIT(access_histogram),
        .warnings = &console_warnings,
    };
    return heap_loader_begin(&merge->loader, &load);
}

static void warn_of_idle_options(const struct heap_merge *merge, const struct merge_job *job)
{
    const struct heap_origin *const origin = &merge->profile.origin;
    for (const struct option *option = heap_options; option->name; option++) {
        const bool needs_raw = option->offset == offsetof(ARGS, binaries);
        if (option_was_given(merge->options, option->name) &&
            !(needs_raw ? origin->raw_runs : origin->runs))
            warning(&console_warnings, "--%s has no effect: no %sheap profile was read",
                    option->name, needs_raw ? "raw " : "");
    }
    if (origin->runs && (name_filter_is_set(&job->filter) || job->remapping.new_names.count))
        warning(&console_warnings, "--function, --no-function and --remapping-file apply to "
                                   "counts only; the heap data stays as it is");
}

static void randomize(struct heap_profile *profile, unsigned seed)
{
    seed = seed ?: (unsigned)time(NULL);
    console_note("random hotness seed = %u", seed);
    heap_randomize_hotness(profile, seed);
}

struct error *heap_merge_finish(struct heap_merge *merge, const struct merge_job *job,
                                const struct profile *counts, struct profile_output *output)
{
    const struct heap_arguments *const arguments = merge->options->values;
    TRY(heap_loader_finish(&merge->loader, &merge->profile));
    warn_of_idle_options(merge, job);
    if (!merge->profile.origin.runs)
        return NULL;
    if (arguments->random_hotness)
        randomize(&merge->profile, (unsigned)arguments->seed);
    merge->output.profile = &merge->profile;
    return heap_output_attach(&merge->output, counts, output, &console_warnings);
}

void heap_merge_destroy(struct heap_merge *merge)
{
    heap_loader_destroy(&merge->loader);
    heap_profile_destroy(&merge->profile);
}
