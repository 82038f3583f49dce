#include "cli/merge_samples.h"

#include "cli/console.h"

#define ARGS struct sample_merge_options
const struct option sample_options[] = {
    {"convert-sample-profile-layout", NULL,
     OPTION_CHOICE(ARGS, layout, "nest|flat",
                   "Turn contexts into inlined callees, or give each function one body")},
    {"generate-merged-base-profiles", NULL,
     OPTION_FLAG(ARGS, copy_into_base, "When nesting, also add each callee to its own function")},
    {"sample-merge-cold-context", NULL,
     OPTION_FLAG(ARGS, cold.merge, "Add up the cold contexts that end in the same frames")},
    {"sample-frame-depth-for-cold-context", NULL,
     OPTION_NUMBER(ARGS, cold.depth, "N", "How many frames those are (default 1)")},
    {"sample-trim-cold-context", NULL, OPTION_FLAG(ARGS, cold.trim, "Leave out the cold contexts")},
    {"profile-summary-cutoff-cold", NULL,
     OPTION_NUMBER(ARGS, cold_cutoff, "N",
                   "The hottest N millionths of the samples are not cold (default 999999)")},
    {"profile-summary-cold-count", NULL,
     OPTION_NUMBER(ARGS, cold.count, "N", "Instead, a context with fewer than N samples is cold")},
    {"output-size-limit", NULL,
     OPTION_NUMBER(ARGS, output.size_limit, "BYTES",
                   "Leave out the coldest functions until the output fits")},
    {"prof-sym-list", NULL,
     OPTION_STRING(ARGS, symbol_list, "FILE",
                   "Record that the binary has these functions, one on each line"),
     OPTION_EMPTY_IS_NONE},
    {"drop-profile-symbol-list", NULL,
     OPTION_FLAG(ARGS, drop_symbols, "Leave out the symbol lists of the inputs")},
    {"split-layout", NULL,
     OPTION_FLAG(ARGS, output.split, "Keep the functions without inlined callees apart")},
    {"compress-all-sections", NULL, OPTION_FLAG(ARGS, output.compress, "Compress with zlib")},
    {"use-md5", NULL, OPTION_FLAG(ARGS, output.md5, "Store the MD5 of each name in its place")},
    {"gen-partial-profile", NULL,
     OPTION_FLAG(ARGS, output.partial, "Record that functions without samples need not be cold")},
    {"profile-isfs", NULL,
     OPTION_FLAG(ARGS, flow_sensitive, "Record that the discriminators are flow-sensitive")},
    {"extbinary-write-vtable-type-prof", NULL,
     OPTION_FLAG(ARGS, output.vtables, "Make room for vtable counts even if there are none")},
    {0},
};
#undef ARGS

#define ARGS struct merge_edits
const struct option supplement_options[] = {
    {"supplement-instr-with-sample", NULL,
     OPTION_STRING(ARGS, supplement_path, "FILE",
                   "Warm up the cold functions that are busy in the sample profile FILE"),
     OPTION_EMPTY_IS_NONE},
    {"suppl-min-size-threshold", NULL,
     OPTION_NUMBER(ARGS, supplement.min_counters, "N",
                   "Leave functions with fewer than N counters alone (default 10)")},
    {"zero-counter-threshold", NULL,
     OPTION_REAL(ARGS, supplement.zero_share, "SHARE",
                 "Only mark a function if more of its counters are zero (default 0.7)")},
    {"instr-prof-cold-threshold", NULL,
     OPTION_NUMBER(ARGS, supplement.cold_count, "N",
                   "A function is cold if no counter is above N (default: from the summary)")},
    {0},
};

/* Refuses, or switches off, each option that would have no effect beside the others. */
static struct error *check_combinations(const struct option_group *group)
{
    struct sample_merge_options *const options = group->values;
    struct sample_write_options *const output = &options->output;
    const bool is_extensible = output->encoding == SAMPLE_EXTENSIBLE;
    const bool reduces_cold = options->cold.merge || options->cold.trim;
    const char *const cold_modes = "--sample-merge-cold-context or --sample-trim-cold-context";
    const struct {
        const char *name;
        bool *flag; /* NULL for a number, which is simply not read */
        bool has_effect;
        const char *needs;
    } rules[] = {
        {"compress-all-sections", &output->compress, is_extensible, "--extbinary"},
        {"use-md5", &output->md5, is_extensible, "--extbinary"},
        {"gen-partial-profile", &output->partial, is_extensible, "--extbinary"},
        {"extbinary-write-vtable-type-prof", &output->vtables, is_extensible, "--extbinary"},
        {"split-layout", &output->split, output->encoding != SAMPLE_BINARY,
         "--extbinary or --text"},
        {"generate-merged-base-profiles", &options->copy_into_base,
         options->layout == SAMPLE_LAYOUT_NEST, "--convert-sample-profile-layout=nest"},
        {"sample-frame-depth-for-cold-context", NULL, options->cold.merge,
         "--sample-merge-cold-context"},
        {"profile-summary-cold-count", NULL, reduces_cold, cold_modes},
        {"profile-summary-cutoff-cold", NULL, reduces_cold, cold_modes},
        {"profile-summary-cutoff-cold", NULL, !options->has_cold_count,
         "to be given without --profile-summary-cold-count"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
        if (rules[i].has_effect ||
            !(rules[i].flag ? TAKE(*rules[i].flag) : option_was_given(group, rules[i].name)))
            continue;
        TRY(console_refuse_or_ignore(
            error_new(ERROR_USAGE, "--%s needs %s", rules[i].name, rules[i].needs)));
    }
    return NULL;
}

struct error *sample_arguments_apply(const struct option_group *group,
                                     enum sample_encoding encoding)
{
    struct sample_merge_options *const options = group->values;
    options->output.encoding = encoding;
    options->has_cold_count = option_was_given(group, "profile-summary-cold-count");
    TRY(check_combinations(group));
    if (!options->cold.merge)
        options->cold.depth = 1;
    if (!options->cold.depth)
        return error_new(ERROR_USAGE, "--sample-frame-depth-for-cold-context needs at least 1");
    if (options->cold_cutoff > SUMMARY_COLD_CUTOFF)
        return error_new(ERROR_USAGE, "--profile-summary-cutoff-cold needs at most 999999");
    return NULL;
}
