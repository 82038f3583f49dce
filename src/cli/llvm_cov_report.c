#include "base/file.h"
#include "cli/llvm_cov.h"
#include "cli/llvm_cov_options.h"
#include "coverage/report/llvm_table.h"

struct report_arguments {
    bool by_function;
};

static const struct option report_options[] = {
    {"show-functions", NULL,
     OPTION_FLAG(struct report_arguments, by_function, "A row for each function of the SOURCES")},
    {0},
};

struct error *llvm_cov_report(int argc, char **argv)
{
    struct report_arguments arguments = {0};
    AUTO(llvm_cov_command) command = {0};
    TRY(llvm_cov_parse(&command, (struct option_group){"Options", report_options, &arguments, 0},
                       "report [OPTIONS] -instr-profile=PATH BINARY [SOURCES...]",
                       "Prints a table with the totals of each file.", argc, argv));
    if (command.is_done)
        return NULL;
    if (command.format != FORMAT_TEXT)
        return error_note(error_new(ERROR_USAGE, "report writes only text"),
                          "'llvm-cov show' writes HTML, and 'llvm-cov export' lcov");
    if (arguments.by_function && !command.choice.paths.count)
        return error_new(ERROR_USAGE, "source files must be specified with -show-functions");
    llvm_cov_warn_unused(&command.groups[GROUP_SUMMARY_ONLY], "on report");
    llvm_cov_warn_unused(&command.groups[GROUP_FUNCTIONS], "on report");
    if (!arguments.by_function)
        llvm_cov_warn_unused(&command.groups[GROUP_DEMANGLER], "without -show-functions");
    TRY(llvm_cov_prepare(&command, (struct llvm_cov_needs){.names = arguments.by_function,
                                                           .named_files = arguments.by_function}));
    if (arguments.by_function && !command.files.count)
        return error_new(ERROR_USAGE, "-show-functions needs a source file that has coverage");

    AUTO(buffer) out = {0};
    const struct painter painter = {&out, command.coverage.rules, command.use_colour};
    if (arguments.by_function)
        TRY(llvm_table_of_functions(&painter, &command.coverage, &command.files, &command.listing));
    else
        TRY(llvm_table_of_files(&painter, &command.coverage, &command.files, &command.listing));
    return file_replace_with_buffer("-", &out);
}
