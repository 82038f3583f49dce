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
}

static struct error *add_binaries(struct binary_set *set, const struct string_list *paths)
{
    vector_for_each(path, paths)
        TRY(binary_set_add(set, *path, &console_warnings));
    return NULL;
}

struct error *correlate_arguments_open(const struct correlate_arguments *arguments,
                                       const struct debug_options *debug,
                                       struct correlator *correlator)
{
    struct binary_set *const set = &correlator->binaries;
    set->search = debug_options_search(debug);
    if (arguments->choice != CORRELATE_UNSET && !debug_search_was_requested(&set->search))
        return error_new(ERROR_USAGE, "--correlate needs --debuginfod or --debug-file-directory");
    TRY(add_binaries(set, &arguments->debug_info));
    TRY(add_binaries(set, &arguments->binary_files));
    const struct correlation_kinds kinds = {
        .debug_info = arguments->choice == CORRELATE_DEBUG_INFO || arguments->debug_info.count,
        .sections = arguments->choice == CORRELATE_BINARY || arguments->binary_files.count,
    };
    correlator->kinds =
        kinds.debug_info || kinds.sections ? kinds : (struct correlation_kinds){true, true};
    correlator->max_warnings = arguments->max_warnings;
    return NULL;
}

void correlate_arguments_warn_idle(const struct correlate_arguments *arguments,
                                   const struct debug_options *debug,
                                   const struct correlator *correlator)
{
    static const char reason[] = "no lightweight profile was read";
    if (correlator_was_needed(correlator))
        return;
    console_warn_idle(arguments->debug_info.count, "debug-info", reason);
    console_warn_idle(arguments->binary_files.count, "binary-file", reason);
    console_warn_idle(arguments->choice != CORRELATE_UNSET, "correlate", reason);
    console_warn_idle(arguments->max_warnings != CORRELATE_DEFAULT_MAX_WARNINGS,
                      "max-debug-info-correlation-warnings", reason);
    if (debug)
        debug_options_warn_idle(debug, "no input needed a binary");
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
        return error_note(error_new(ERROR_USAGE, "--debug-info cannot choose among functions"),
                          "--show-format=yaml lists all of them");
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
