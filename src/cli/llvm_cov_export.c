#include "cli/console.h"
#include "cli/llvm_cov.h"
#include "cli/llvm_cov_options.h"
#include "coverage/report/export_json.h"
#include "coverage/report/lcov.h"

struct export_arguments {
    bool skip_expansions, skip_functions, skip_branches, unify;
};

#define ARGS struct export_arguments
static const struct option export_options[] = {
    {"skip-expansions", NULL, OPTION_FLAG(ARGS, skip_expansions, "Leave out macros' uses (JSON)")},
    {"skip-functions", NULL, OPTION_FLAG(ARGS, skip_functions, "Leave out the list of functions")},
    {"skip-branches", NULL, OPTION_FLAG(ARGS, skip_branches, "Leave out branches (lcov)")},
    {"unify-instantiations", NULL,
     OPTION_FLAG(ARGS, unify, "Add a function's instantiations up (lcov; default: true)")},
    {0},
};

static void warn_unused(const struct llvm_cov_command *command,
                        const struct export_arguments *arguments)
{
    const bool is_lcov = command->format == FORMAT_LCOV;
    llvm_cov_warn_unused(&command->groups[GROUP_COLUMNS], "on export");
    llvm_cov_warn_unused(&command->groups[GROUP_DEMANGLER], "on export");
    llvm_cov_warn_unused(&command->groups[GROUP_FUNCTIONS], "on export");
    console_warn_unused(llvm_cov_was_given(command, GROUP_OUTPUT, "use-color") &&
                            command->use_colour,
                        "use-color", "export has no colours");
    console_warn_unused(is_lcov && arguments->skip_expansions, "skip-expansions", "lcov has none");
    console_warn_unused(!is_lcov && arguments->skip_branches, "skip-branches", "it is for lcov");
    console_warn_unused(!is_lcov && !arguments->unify, "unify-instantiations", "it is for lcov");
}

struct error *llvm_cov_export(int argc, char **argv)
{
    struct export_arguments arguments = {.unify = true};
    AUTO(llvm_cov_command) command = {0};
    TRY(llvm_cov_parse(&command, (struct option_group){"Options", export_options, &arguments, 0},
                       "export [OPTIONS] -instr-profile=PATH BINARY [SOURCES...]",
                       "Prints coverage as JSON or, with -format=lcov, as a tracefile.", argc,
                       argv));
    if (command.is_done)
        return NULL;
    if (command.format == FORMAT_HTML)
        return error_note(error_new(ERROR_USAGE, "export writes JSON or lcov, and not HTML"),
                          "'llvm-cov show -format=html' does");
    warn_unused(&command, &arguments);
    const bool lists_functions =
        command.format == FORMAT_TEXT && !command.summary_only && !arguments.skip_functions;
    TRY(llvm_cov_prepare(&command, (struct llvm_cov_needs){.all_functions = lists_functions}));

    if (command.format == FORMAT_LCOV) {
        const struct lcov_options options = {command.summary_only, arguments.skip_functions,
                                             arguments.skip_branches, !arguments.unify};
        return lcov_export("-", &command.coverage, &command.files, &options);
    }
    const struct json_export_options options = {command.summary_only, arguments.skip_expansions,
                                                arguments.skip_functions};
    covered_files_sort(&command.files);
    return json_export("-", &command.coverage, &command.files, &options);
}
