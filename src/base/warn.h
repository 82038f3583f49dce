/*
 * What does not stop the work goes to callbacks, so that nothing below the command line prints.
 * They are called on the thread that began the work: workers keep what they have to say for later.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Any callback may be NULL. A message has the form of an error's, and dies when the call returns.
 */
struct warnings {
    void (*emit)(void *context, const char *message);
    void *context;
    void (*emit_note)(void *context, const char *message);
    void (*emit_bad_input)(void *context, const struct error *error, bool is_fatal);
};

void warning(const struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);

/* Tells what was done, as in "3 of 40 functions dropped by filter". */
void warning_note(const struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Tells why one of several inputs was left out, and whether the work will fail for it. Without a
 * callback of its own, it is a plain warning.
 */
void warning_bad_input(const struct warnings *warnings, const struct error *error, bool is_fatal);
