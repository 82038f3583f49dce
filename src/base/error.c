#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct error error_no_memory = {.code = ERROR_NO_MEMORY, .message = (char[]){"out of memory"}};

PRINTF_LIKE(1, 0) static char *format_text(const char *format, va_list arguments)
{
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

/* Formats the variable arguments of the calling function. */
#define FORMAT_ARGUMENTS(format)                             \
    ({                                                       \
        va_list arguments_;                                  \
        va_start(arguments_, format);                        \
        char *const text_ = format_text(format, arguments_); \
        va_end(arguments_);                                  \
        text_;                                               \
    })

static struct error *wrap_message(enum error_code code, char *message)
{
    struct error *const error = message ? malloc(sizeof(*error)) : NULL;
    if (!error) {
        free(message);
        return &error_no_memory;
    }
    *error = (struct error){.code = code, .message = message};
    return error;
}

/* Takes over `context`. */
static struct error *prepend(struct error *error, char *context)
{
    char *message;
    if (context && asprintf(&message, "%s: %s", context, error->message) >= 0) {
        free(error->message);
        error->message = message;
        error->llvm_phrase_at += strlen(context) + 2;
    } else {
        error_free(error);
        error = &error_no_memory;
    }
    free(context);
    return error;
}

struct error *error_new(enum error_code code, const char *format, ...)
{
    return wrap_message(code, FORMAT_ARGUMENTS(format));
}

struct error *error_system(int errnum, const char *format, ...)
{
    char text[128];
    struct error *const error =
        wrap_message(ERROR_SYSTEM, strdup(strerror_r(errnum, text, sizeof(text))));
    return error == &error_no_memory ? error : prepend(error, FORMAT_ARGUMENTS(format));
}

struct error *error_context(struct error *error, const char *format, ...)
{
    if (!error || error == &error_no_memory)
        return error;
    return prepend(error, FORMAT_ARGUMENTS(format));
}

struct error *error_note(struct error *error, const char *format, ...)
{
    if (!error || error == &error_no_memory)
        return error;
    free(error->note);
    error->note = FORMAT_ARGUMENTS(format);
    return error;
}

struct error *error_with_llvm_phrase(struct error *error, const char *phrase)
{
    if (error && error != &error_no_memory)
        error->llvm_phrase = phrase;
    return error;
}

void error_free(struct error *error)
{
    if (!error || error == &error_no_memory)
        return;
    free(error->message);
    free(error->note);
    free(error);
}
