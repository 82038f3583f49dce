#include "base/warn.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(3, 0)
static void pass_on(void (*emit)(void *, const char *), void *context, const char *format,
                    va_list arguments)
{
    if (!emit)
        return;
    char message[8192]; /* on the stack, so that a warning is never lost for want of memory */
    vsnprintf(message, sizeof(message), format, arguments);
    emit(context, message);
}

void warning(const struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pass_on(warnings->emit, warnings->context, format, arguments);
    va_end(arguments);
}

void warning_note(const struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pass_on(warnings->emit_note, warnings->context, format, arguments);
    va_end(arguments);
}

void warning_bad_input(const struct warnings *warnings, const struct error *error, bool is_fatal)
{
    if (warnings->emit_bad_input)
        warnings->emit_bad_input(warnings->context, error, is_fatal);
    else
        warning(warnings, "%s", error->message);
}
