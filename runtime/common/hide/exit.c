/* Serves a program whose own handler of a fatal signal ends with _exit. */
#include "common/signals.h"

#include <stdlib.h>
#include <unistd.h>

__attribute__((weak)) void _exit(int status)
{
    __asm__(".hidden _exit");
    pmrt_write_if_in_handler();
    _Exit(status);
}
