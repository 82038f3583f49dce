#include "base/warn.h"

#include <stdarg.h>
#include <stdio.h>

void warning(const struct warnings *warnings, const char *format, ...)
{
    if (!warnings->emit)
        return;
    char message[8192]; /* on the stack, so that a warning is never lost for want of memory */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    warnings->emit(warnings->context, message);
}
