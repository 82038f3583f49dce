#include "cli/merge_heap.h"

#include "cli/console.h"

#include <inttypes.h>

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

static struct error *check_options(const struct option_group *group, struct merge_output *output)
{
    const struct heap_arguments *const arguments = group->values;
    if (arguments->seed > UINT32_MAX)
        return error_new(ERROR_USAGE, "--memprof-random-hotness-seed is at most %u", UINT32_MAX);
    if (arguments->seed && !arguments->random_hotness)
        warning(&console_warnings,
                "--memprof-random-hotness-seed has no effect without --memprof-random-hotness");
    if (!option_was_given(group, "memprof-version"))
        return NULL;
    output->heap_layout = heap_indexed_layout_of(arguments->version);
    if (output->heap_layout && !output->heap_layout->last_release)
        return NULL;
    return error_note(error_new(ERROR_USAGE, "--memprof-version takes 2, 3 or 4, not %" PRIu64,
                                arguments->version),
                      "--llvm-version=N writes for an older clang");
}

struct error *heap_arguments_apply(const struct option_group *group, struct heap_load_options *load,
                                   struct merge_edits *edits, struct merge_output *output)
{
    const struct heap_arguments *const arguments = group->values;
    TRY(check_options(group, output));
    output->all_heap_fields = arguments->full_schema;
    edits->random_hotness = arguments->random_hotness;
    edits->random_seed = arguments->seed;
    *load = (struct heap_load_options){
        .binaries = arguments->binaries.items,
        .binary_count = arguments->binaries.count,
        .detail = HEAP_DETAIL_GUIDS,
        .fields = merge_heap_fields(arguments->full_schema),
    };
    return NULL;
}

void heap_arguments_warn_unused(const struct option_group *group, const struct heap_origin *origin)
{
    for (const struct option *option = heap_options; option->name; option++) {
        const bool needs_raw = option->offset == offsetof(ARGS, binaries);
        if (option_was_given(group, option->name) && !(needs_raw ? origin->raw_runs : origin->runs))
            warning(&console_warnings, "--%s has no effect: no %sheap profile was read",
                    option->name, needs_raw ? "raw " : "");
    }
}
