/* Warnings go to a callback, so that nothing below the command line prints. */
#pragma once

#include "base/error.h"

struct warnings {
    /* May be NULL. The message has the form of an error's, and is valid only during the call. */
    void (*emit)(void *context, const char *message);
    void *context;
};

/* Calls `emit` on the calling thread: workers gather what they have to say for after the work. */
void warning(const struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
