#include "cli/console.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/number.h"
#include "output/terminal.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const double PROGRESS_DELAY = 0.5;
static const double PROGRESS_INTERVAL = 0.1;

static bool llvm_style;

static struct {
    double due; /* 0 before the first step */
    bool visible;
} progress;

void console_use_llvm_style(void)
{
    llvm_style = true;
}

bool console_has_llvm_style(void)
{
    return llvm_style;
}

static void erase_progress(void)
{
    if (progress.visible)
        fputs("\r\033[K", stderr);
    progress.visible = false;
}

/* One write for each line keeps it whole among those of other processes. */
static void print_parts(const char *label, const struct span *parts, size_t count)
{
    erase_progress();
    AUTO(buffer) line = {0};
    buffer_printf(&line, "%s: ", label);
    for (size_t i = 0; i < count; i++)
        terminal_text(&(struct terminal){0}, parts[i], 0, &line);
    buffer_char(&line, '\n');
    if (line.failed)
        fprintf(stderr, "%s: %s\n", label, error_no_memory.message);
    else
        fwrite(line.data, 1, line.size, stderr);
}

static void print_line(const char *label, const char *text)
{
    const struct span part = span_of(text);
    print_parts(label, &part, 1);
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
    /* Scripts find the bad inputs of llvm-profdata by "warning: FILE: ". */
    console_print_error(is_fatal && !llvm_style ? "error" : "warning", error);
}

const struct warnings console_warnings = {
    .emit = print_warning, .emit_note = print_note, .emit_bad_input = print_bad_input};

void console_print_error(const char *label, const struct error *error)
{
    const struct span message = span_of(error->message);
    if (llvm_style && error->llvm_phrase && error->llvm_phrase_at <= message.size) {
        const struct span parts[] = {span_slice(message, 0, error->llvm_phrase_at),
                                     span_of(error->llvm_phrase), SPAN(": "),
                                     span_from(message, error->llvm_phrase_at)};
        print_parts(label, parts, ARRAY_SIZE(parts));
    } else {
        print_parts(label, &message, 1);
    }
    if (error->note)
        print_line("note", error->note);
}

PRINTF_LIKE(2, 0)
static void print_formatted(const char *label, const char *format, va_list arguments)
{
    char text[8192];
    vsnprintf(text, sizeof(text), format, arguments);
    print_line(label, text);
}

void console_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted("note", format, arguments);
    va_end(arguments);
}

void console_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted("profmill", format, arguments);
    va_end(arguments);
}

struct error *console_refuse_or_ignore(struct error *refusal)
{
    if (!refusal || !llvm_style || refusal->code == ERROR_NO_MEMORY)
        return refusal;
    warning(&console_warnings, "%s, and is ignored", refusal->message);
    error_free(refusal);
    return NULL;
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
