/* `profmill heap`: picks `report`, `run` or `snapshot`. */
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/heap_report.h"
#include "cli/help.h"

#include <stdio.h>

static const char usage[] = "Usage: profmill heap COMMAND [OPTIONS] ...\n\n"
                            "Shows where a program allocates memory.\n\nCommands:\n"
                            "  report    Rank the allocation sites in heap profiles\n"
                            "  run       Profile any command, and print that report\n"
                            "  snapshot  Print that report on a server that is still running\n\n"
                            "'profmill heap COMMAND --help' explains a command.\n";

int heap_command(int argc, char **argv)
{
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_FAILURE;
    }
    if (strcmp(argv[1], "report") == 0)
        return heap_report_command(argc - 1, argv + 1);
    if (strcmp(argv[1], "run") == 0)
        return heap_run_command(argc - 1, argv + 1);
    if (strcmp(argv[1], "snapshot") == 0)
        return heap_snapshot_command(argc - 1, argv + 1);
    if (!is_help_option(span_of(argv[1] + strspn(argv[1], "-"))))
        return console_finish(
            error_note(error_new(ERROR_USAGE, "unknown command 'heap %s'", argv[1]),
                       "there are 'heap report', 'heap run' and 'heap snapshot'"));
    fputs(usage, stdout);
    return EXIT_SUCCESS;
}
