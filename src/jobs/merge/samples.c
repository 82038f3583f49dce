#include "jobs/merge/samples.h"

#include "output/terminal.h"

static struct error *reduce_cold(struct sample_profile *profile,
                                 const struct sample_merge_options *options,
                                 const struct warnings *warnings)
{
    struct sample_cold_options cold = options->cold;
    if (!options->has_cold_count) {
        AUTO(summary) summary = {0};
        TRY(sample_profile_summarize(profile, &summary));
        cold.count = summary_threshold(&summary, options->cold_cutoff);
    }
    return sample_reduce_cold(profile, &cold, warnings);
}

static struct error *edit(struct sample_profile *profile, const struct name_filter *filter,
                          const struct sample_merge_options *options,
                          const struct warnings *warnings)
{
    profile->traits.flow_sensitive |= options->flow_sensitive;
    if (options->cold.merge || options->cold.trim)
        TRY(reduce_cold(profile, options, warnings));
    if (options->layout == SAMPLE_LAYOUT_FLAT)
        TRY(sample_flatten(profile, warnings));
    if (options->layout == SAMPLE_LAYOUT_NEST)
        TRY(sample_nest(profile, options->copy_into_base, warnings));
    if (name_filter_is_set(filter)) {
        const size_t before = profile->functions.count;
        TRY(sample_filter(profile, filter));
        warning_note(warnings, "%zu of %zu functions dropped by filter",
                     before - profile->functions.count, before);
    }
    if (options->drop_symbols) {
        AUTO(sample_names) dropped = TAKE(profile->symbols);
    }
    return options->symbol_list ? sample_load_symbols(profile, options->symbol_list) : NULL;
}

static struct error *add_input(void *merger, const struct input *input, struct span contents)
{
    (void)contents;
    return sample_merger_add(merger, input->file, input->weight, input->path);
}

struct error *merge_sample_inputs(struct sample_merger *merger, struct inputs *inputs,
                                  const struct reading_options *reading,
                                  const struct remapping *remapping)
{
    TRY(read_and_report(reading, inputs, add_input, merger));
    return sample_merger_finish(merger, remapping, reading->warnings);
}

struct error *merge_samples(struct inputs *inputs, const struct reading_options *reading,
                            const struct name_edits *names,
                            const struct sample_merge_options *options, const char *path)
{
    AUTO(sample_merger) merger = {.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(merge_sample_inputs(&merger, inputs, reading, &names->remapping));
    TRY(edit(&merger.sum, &names->filter, options, reading->warnings));
    AUTO(buffer) bytes = {0};
    TRY(sample_write(&merger.sum, &options->output, reading->warnings, &bytes));
    return terminal_write_plain(path, &bytes);
}
