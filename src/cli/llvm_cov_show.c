#include "cli/console.h"
#include "cli/llvm_cov.h"
#include "cli/llvm_cov_options.h"
#include "coverage/report/html.h"
#include "coverage/report/show_text.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

struct show_arguments {
    bool line_counts, regions, lines_or_regions, expansions, instantiations, mcdc;
    bool binary_counters, directory_coverage, created_time;
    unsigned branches;
    const char *folder, *title, *watermark;
    uint64_t tab_size;
    char created[64];
};

#define ARGS struct show_arguments
static const struct option show_options[] = {
    {"show-line-counts", NULL,
     OPTION_FLAG(ARGS, line_counts, "Each line's count (default: true, unless -show-regions)")},
    {"show-regions", NULL, OPTION_FLAG(ARGS, regions, "The counts of regions within lines")},
    {"show-line-counts-or-regions", NULL, OPTION_FLAG(ARGS, lines_or_regions, "Both")},
    {"show-branches", NULL,
     OPTION_CHOICE(ARGS, branches, "count|percent", "How often each condition was true and false")},
    {"show-mcdc", NULL, OPTION_FLAG(ARGS, mcdc, "The MC/DC test vectors of each decision")},
    {"show-expansions", NULL, OPTION_FLAG(ARGS, expansions, "Each macro below its use")},
    {"show-instantiations", NULL,
     OPTION_FLAG(ARGS, instantiations, "Each instantiation below its template (default: true)")},
    {"binary-counters", NULL, OPTION_FLAG(ARGS, binary_counters, "Print 1 for any count but 0")},
    {"output-dir", "o", OPTION_STRING(ARGS, folder, "FOLDER", "Write a file for each source there"),
     OPTION_EMPTY_IS_NONE},
    {"show-directory-coverage", NULL,
     OPTION_FLAG(ARGS, directory_coverage, "With -output-dir: an index for each folder")},
    {"project-title", NULL, OPTION_STRING(ARGS, title, "TEXT", "A title for each file or page"),
     OPTION_EMPTY_IS_NONE},
    {"show-created-time", NULL,
     OPTION_FLAG(ARGS, created_time, "Put the profile's time on each (default: true)")},
    {"tab-size", NULL,
     OPTION_NUMBER(ARGS, tab_size, "N", "The width of a tab in HTML (default 2)")},
    {"coverage-watermark", NULL,
     OPTION_STRING(ARGS, watermark, "HIGH,LOW",
                   "Good and poor percentages in HTML (default 100,80)"),
     OPTION_EMPTY_IS_NONE},
    {0},
};

static void set_created_time(struct llvm_cov_command *command, struct show_arguments *arguments)
{
    struct stat status;
    struct tm local;
    if (arguments->created_time && command->profiles.count &&
        stat(command->profiles.items[0], &status) == 0 && localtime_r(&status.st_mtime, &local) &&
        strftime(arguments->created, sizeof(arguments->created), "Created: %F %R", &local))
        command->listing.created_time = arguments->created;
}

static void set_listing_options(struct llvm_cov_command *command, struct show_arguments *arguments)
{
    struct listing_options *const listing = &command->listing;
    const bool asks_for_counts = llvm_cov_was_given(command, GROUP_OWN, "show-line-counts");
    /* LLVM takes -show-line-counts=false for a request too. */
    listing->line_counts = asks_for_counts
                               ? arguments->line_counts || command->coverage.rules.as_llvm
                               : !arguments->regions;
    listing->line_counts |= arguments->lines_or_regions;
    listing->regions = arguments->regions || arguments->lines_or_regions;
    if (llvm_cov_was_given(command, GROUP_OWN, "show-branches"))
        listing->branches = arguments->branches ? BRANCHES_AS_PERCENT : BRANCHES_AS_COUNTS;
    listing->expansions = arguments->expansions;
    listing->instantiations = arguments->instantiations;
    listing->mcdc = arguments->mcdc;
    listing->binary_counters = arguments->binary_counters;
    listing->directory_coverage = arguments->directory_coverage;
    listing->title = arguments->title;
    listing->has_function_filter = function_filter_is_set(&command->filter);
    set_created_time(command, arguments);
}

static struct error *parse_watermark(const char *text, struct html_options *html)
{
    char *end;
    html->high_watermark = strtod(text, &end);
    const char *const second = *end == ',' && end > text ? end + 1 : "";
    html->low_watermark = strtod(second, &end);
    if (end > second && !*end && html->high_watermark <= 100 && html->low_watermark >= 0 &&
        html->high_watermark > html->low_watermark)
        return NULL;
    return error_new(ERROR_USAGE,
                     "--coverage-watermark takes HIGH,LOW, from 100 down to 0, not '%s'", text);
}

static void warn_unused(const struct llvm_cov_command *command,
                        const struct show_arguments *arguments)
{
    const bool is_text = command->format == FORMAT_TEXT;
    llvm_cov_warn_unused(&command->groups[GROUP_SUMMARY_ONLY], "on show");
    if (is_text && !arguments->folder)
        llvm_cov_warn_unused(&command->groups[GROUP_COLUMNS], "without -output-dir");
    console_warn_unused(!arguments->folder && arguments->directory_coverage,
                        "show-directory-coverage", "it needs -output-dir");
    console_warn_unused(is_text && !arguments->folder && arguments->title, "project-title",
                        "text has a title only with -output-dir");
    console_warn_unused(is_text && llvm_cov_was_given(command, GROUP_OWN, "tab-size"), "tab-size",
                        "it is for HTML");
    console_warn_unused(is_text && arguments->watermark, "coverage-watermark", "it is for HTML");
    console_warn_unused(!is_text && !command->use_colour &&
                            llvm_cov_was_given(command, GROUP_OUTPUT, "use-color"),
                        "use-color", "HTML always has colours");
}

struct error *llvm_cov_show(int argc, char **argv)
{
    struct show_arguments arguments = {.instantiations = true, .created_time = true, .tab_size = 2};
    AUTO(llvm_cov_command) command = {0};
    TRY(llvm_cov_parse(&command, (struct option_group){"Options", show_options, &arguments, 0},
                       "show [OPTIONS] -instr-profile=PATH BINARY [SOURCES...]",
                       "Lists sources with the count of each line, as text or HTML.", argc, argv));
    if (command.is_done)
        return NULL;
    if (command.format == FORMAT_LCOV)
        return error_note(error_new(ERROR_USAGE, "show writes text or HTML, and not lcov"),
                          "'llvm-cov export -format=lcov' does");
    struct html_options html = {arguments.folder, (unsigned)MIN(arguments.tab_size, UINT16_MAX),
                                100, 80};
    if (arguments.watermark)
        TRY(parse_watermark(arguments.watermark, &html));
    warn_unused(&command, &arguments);
    set_listing_options(&command, &arguments);
    TRY(llvm_cov_prepare(&command, (struct llvm_cov_needs){.names = true, .named_files = true}));
    if (command.listing.has_function_filter) {
        TRY(function_filter_apply(&command.filter, &command.coverage));
        covered_files_sort(&command.files);
    }

    if (command.format == FORMAT_HTML)
        return coverage_html_show(&command.coverage, &command.files, &command.listing, &html,
                                  &console_warnings);
    /* Files get no colours merely because standard output is a terminal. */
    const bool has_colour =
        command.use_colour &&
        (!arguments.folder || llvm_cov_was_given(&command, GROUP_OUTPUT, "use-color"));
    return coverage_show_text(&command.coverage, &command.files, &command.listing, arguments.folder,
                              has_colour, &console_warnings);
}
