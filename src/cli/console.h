/* Everything that the command line says on standard error. */
#pragma once

#include "base/warn.h"

#include <stdbool.h>
#include <stddef.h>

/* Prints each warning as "warning: <message>". */
extern const struct warnings console_warnings;

/* Prints "<label>: <message>" and the note, if there is one. */
void console_print_error(const char *label, const struct error *error);

void console_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Ends a command: prints and frees `error`, if there is one, and returns the exit status. */
int console_finish(struct error *error);

/*
 * Keeps a line such as "merging: 120 of 400 files" up to date, on a terminal and once the work has
 * taken a noticeable time. The last step and any message erase it. `verb` is a const char *.
 */
void console_progress(void *verb, size_t done, size_t total);

/* If `was_given`, warns: "--OPTION has no effect: REASON". */
void console_warn_unused(bool was_given, const char *option, const char *reason);
