#include "cli/show_samples.h"

#include "base/file.h"
#include "cli/console.h"
#include "output/show_summary.h"
#include "sample/report/show.h"

#define ARGS struct show_sample_arguments
const struct option show_sample_options[] = {
    {"show-prof-sym-list", NULL, OPTION_FLAG(ARGS, symbols, "Show the profile symbol list")},
    {"show-sec-info-only", NULL,
     OPTION_FLAG(ARGS, sections_only, "Only show the sections of an extensible profile")},
    {"profile-isfs", NULL,
     OPTION_FLAG(ARGS, flow_sensitive,
                 "The discriminators are flow-sensitive; they are shown whole either way")},
    {0},
};

static struct error *show_sections(struct show_job *job, bool symbols)
{
    if (symbols || job->format == SHOW_FORMAT_JSON || job->all_functions || job->function ||
        job->detailed_summary || job->hot_functions || job->top)
        TRY(console_refuse_or_ignore(error_new(
            ERROR_USAGE, "an option that shows more does not go with --show-sec-info-only")));
    AUTO(file) file = {0};
    TRY(file_load(&file, job->path));
    if (sample_encoding_of(file.contents) != SAMPLE_EXTENSIBLE)
        return console_refuse_or_ignore(error_new(
            ERROR_USAGE,
            "--show-sec-info-only needs a sample profile in the extensible format, unlike %s",
            job->path));
    return error_context(sample_show_sections(file.contents, &job->out), "%s", job->path);
}

static struct error *show_functions(struct show_job *job, const struct sample_profile *profile)
{
    const bool is_json = job->format == SHOW_FORMAT_JSON;
    if (job->all_functions || !job->function)
        return is_json ? sample_show_json(profile, &job->out)
                       : sample_show_functions(profile, &job->out);
    if (is_json)
        return error_new(ERROR_USAGE, "--function does not apply to JSON, which has all functions");
    return sample_show_function(profile, job->function, &console_warnings, &job->out);
}

struct error *show_samples(struct show_job *job, const struct show_sample_arguments *arguments)
{
    if (job->format == SHOW_FORMAT_YAML)
        return error_new(ERROR_USAGE, "sample profiles have only --show-format=text and json");
    if (arguments->sections_only)
        return show_sections(job, arguments->symbols);
    AUTO(sample_file) file = {0};
    TRY(sample_file_load(&file, job->path, &console_warnings));
    file.profile.traits.flow_sensitive |= arguments->flow_sensitive;
    TRY(show_functions(job, &file.profile));
    if (arguments->symbols)
        TRY(sample_show_symbols(&file.profile, &job->out));
    if (job->detailed_summary) {
        show_summary(&job->out, &file.summary);
        show_detailed_summary(&job->out, &file.summary);
    }
    return job->hot_functions || job->top ? sample_show_hot_functions(&file, job->top, &job->out)
                                          : NULL;
}
