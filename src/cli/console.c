#include "cli/console.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const double PROGRESS_DELAY = 0.5;
static const double PROGRESS_INTERVAL = 0.1;

static struct {
    double due; /* 0 before the first step */
    bool visible;
} progress;

static void erase_progress(void)
{
    if (progress.visible)
        fputs("\r\033[K", stderr);
    progress.visible = false;
}

static void print_line(const char *label, const char *text)
{
    erase_progress();
    fprintf(stderr, "%s: %s\n", label, text);
}

static void print_warning(void *context, const char *message)
{
    (void)context;
    print_line("warning", message);
}

static void print_note(void *context, const char *message)
{
    (void)context;
    print_line("note", message);
}

static void print_bad_input(void *context, const struct error *error, bool is_fatal)
{
    (void)context;
    console_print_error(is_fatal ? "error" : "warning", error);
}

const struct warnings console_warnings = {
    .emit = print_warning, .emit_note = print_note, .emit_bad_input = print_bad_input};

void console_print_error(const char *label, const struct error *error)
{
    print_line(label, error->message);
    if (error->note)
        print_line("note", error->note);
}

void console_note(const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    print_line("note", text);
}

int console_finish(struct error *error)
{
    if (!error)
        return EXIT_SUCCESS;
    console_print_error("error", error);
    error_free(error);
    return EXIT_FAILURE;
}

void console_progress(void *verb, size_t done, size_t total)
{
    const double now = seconds_now();
    if (done == total) {
        erase_progress();
        progress.due = 0;
    } else if (progress.due == 0) {
        progress.due = now + PROGRESS_DELAY;
    } else if (now >= progress.due) {
        progress.due = now + PROGRESS_INTERVAL;
        progress.visible = isatty(STDERR_FILENO);
        if (progress.visible)
            fprintf(stderr, "\r%s: %zu of %zu files\033[K", (const char *)verb, done, total);
    }
}

void console_warn_unused(bool was_given, const char *option, const char *reason)
{
    if (was_given)
        warning(&console_warnings, "--%s has no effect: %s", option, reason);
}
