#include "cli/correlate.h"

#include "base/folder.h"
#include "cli/console.h"
#include "count/report/probes.h"

#define ARGS struct correlate_arguments
#define MAX_WARNINGS_OPTION                       \
    {"max-debug-info-correlation-warnings", NULL, \
     OPTION_NUMBER(ARGS, max_warnings, "N",       \
                   "Warn about at most N functions of a binary (default 5; 0 for all)")}

const struct option merge_correlate_options[] = {
    {"debug-info", NULL,
     OPTION_LIST(ARGS, debug_info, "PATH",
                 "A binary built with -profile-correlate=debug-info, its debug file, or a folder "
                 "of them. May be repeated"),
     OPTION_EMPTY_IS_NONE},
    {"binary-file", NULL,
     OPTION_LIST(ARGS, binary_files, "PATH", "The same for -profile-correlate=binary"),
     OPTION_EMPTY_IS_NONE},
    {"correlate", NULL,
     OPTION_CHOICE(ARGS, choice, "debug-info|binary",
                   "The kind of the binaries that are found by their build id alone"),
     OPTION_EMPTY_IS_NONE},
    MAX_WARNINGS_OPTION,
    {0},
};

const struct option show_correlate_options[] = {
    {"debug-info", NULL,
     OPTION_LIST(ARGS, debug_info, "BINARY",
                 "Instead of a profile, show the functions in this binary's debug info"),
     OPTION_EMPTY_IS_NONE},
    MAX_WARNINGS_OPTION,
    {0},
};

void correlate_arguments_destroy(struct correlate_arguments *arguments)
{
    vector_destroy(&arguments->debug_info);
    vector_destroy(&arguments->binary_files);
    vector_destroy(&arguments->binaries);
}

struct error *correlate_arguments_apply(struct correlate_arguments *arguments,
                                        const struct debug_options *debug,
                                        struct merge_options *options)
{
    options->search = debug_options_search(debug);
    if (arguments->choice != CORRELATE_UNSET && !debug_search_was_requested(&options->search))
        return error_new(ERROR_USAGE, "--correlate needs --debuginfod or --debug-file-directory");
    arguments->binaries.count = 0;
    vector_for_each(path, &arguments->debug_info)
        TRY_ALLOC(vector_push(&arguments->binaries, *path));
    vector_for_each(path, &arguments->binary_files)
        TRY_ALLOC(vector_push(&arguments->binaries, *path));
    options->correlation = (struct merge_correlation){
        .binaries = arguments->binaries.items,
        .binary_count = arguments->binaries.count,
        .kinds.debug_info =
            arguments->choice == CORRELATE_DEBUG_INFO || arguments->debug_info.count,
        .kinds.sections = arguments->choice == CORRELATE_BINARY || arguments->binary_files.count,
        .max_warnings = arguments->max_warnings,
    };
    return NULL;
}

void correlate_arguments_warn_unused(const struct correlate_arguments *arguments,
                                     const struct debug_options *debug, const struct merge_job *job)
{
    static const char reason[] = "no lightweight profile was read";
    if (merge_needed_correlation(job))
        return;
    console_warn_unused(arguments->debug_info.count, "debug-info", reason);
    console_warn_unused(arguments->binary_files.count, "binary-file", reason);
    console_warn_unused(arguments->choice != CORRELATE_UNSET, "correlate", reason);
    console_warn_unused(arguments->max_warnings != CORRELATE_DEFAULT_MAX_WARNINGS,
                        "max-debug-info-correlation-warnings", reason);
    if (!merge_needed_binaries(job))
        debug_options_warn_unused(debug, "no input needed a binary");
}

static struct error *open_debug_info(const char *path, const struct debug_options *debug,
                                     struct object_file *file)
{
    if (is_folder(path))
        return error_new(ERROR_USAGE,
                         "%s: show takes one ELF file, not a folder or a Mach-O bundle", path);
    AUTO(binary_set) set = {.search = debug_options_search(debug)};
    TRY(binary_set_add(&set, path, &console_warnings));
    TRY(binary_set_open(&set, set.binaries.items, SECTION_DEBUG_INFO, file));
    return file->format ? NULL : binary_lacks_debug_info(set.binaries.items);
}

struct error *show_debug_info(struct show_job *job, bool list_names,
                              const struct correlate_arguments *arguments)
{
    if (job->format == SHOW_FORMAT_JSON)
        return error_new(ERROR_USAGE, "--debug-info has only --show-format=text and yaml");
    if (job->all_functions || job->function || job->top || job->hot_functions)
        TRY(console_refuse_or_ignore(error_note(
            error_new(ERROR_USAGE,
                      "an option that chooses among functions does not apply to --debug-info"),
            "--show-format=yaml lists all of them")));
    AUTO(object_file) file = {0};
    AUTO(name_cache) names = {0};
    AUTO(probe_table) table = {.names = &names};
    const struct dwarf_probe_options options = {job->format == SHOW_FORMAT_YAML,
                                                arguments->max_warnings, &console_warnings,
                                                debug_options_search(&job->debug)};
    TRY(open_debug_info(job->path, &job->debug, &file));
    TRY(probes_from_dwarf(&table, &file, &options));
    if (job->format == SHOW_FORMAT_TEXT)
        return probes_report_text(
            &table, (struct probes_text_options){list_names, job->detailed_summary}, &job->out);
    probes_report_yaml(&table, &job->out);
    return NULL;
}
