/*
 * Everything that the command line says on standard error. Messages hold names from profiles and
 * paths, so control characters in them are printed as "?".
 */
#pragma once

#include "base/warn.h"

#include <stdbool.h>
#include <stddef.h>

/*
 * Makes messages, --version and unused options behave as scripts expect of llvm-profdata and
 * llvm-cov. main() calls it when the program runs under one of those names.
 */
void console_use_llvm_style(void);
bool console_has_llvm_style(void);

/* Prints each warning as "warning: <message>". */
extern const struct warnings console_warnings;

/* Prints "<label>: <message>" and the note, if there is one. */
void console_print_error(const char *label, const struct error *error);

void console_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Prints "profmill: <text>", for the closing line of a command that runs others. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * For an option that LLVM accepts and ignores. It returns `refusal`, but in LLVM's style it prints
 * that as a warning and returns NULL, and the caller goes on without the option.
 */
MUST_CHECK struct error *console_refuse_or_ignore(struct error *refusal);

/* Ends a command: prints and frees `error`, if there is one, and returns the exit status. */
int console_finish(struct error *error);

/*
 * Keeps a line such as "merging: 120 of 400 files" up to date, on a terminal and once the work has
 * taken a noticeable time. The last step and any message erase it. `verb` is a const char *.
 */
void console_progress(void *verb, size_t done, size_t total);

/* If `was_given`, warns: "--OPTION has no effect: REASON". */
void console_warn_unused(bool was_given, const char *option, const char *reason);
