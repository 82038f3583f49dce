#include "cli/commands.h"
#include "cli/console.h"

int show_command(int argc, char **argv)
{
    (void)argc;
    return console_finish(error_new(ERROR_UNSUPPORTED, "%s is not implemented", argv[0]));
}
