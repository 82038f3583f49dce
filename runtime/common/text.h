/*
 * Text and messages for the runtimes. Nothing here calls malloc or touches a stdio stream, so it
 * can run inside an allocator or a signal handler.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A string that grows inside the caller's buffer. It always ends in a NUL. */
struct pmrt_text {
    char *data;
    size_t capacity;
    size_t length;
    bool overflowed; /* some appended text did not fit */
};

struct pmrt_text pmrt_text_in(char *buffer, size_t capacity);
void pmrt_append(struct pmrt_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* These two spare a program that prints nothing the page faults of printf. */
void pmrt_append_bytes(struct pmrt_text *text, const char *bytes, size_t size);
void pmrt_append_number(struct pmrt_text *text, uint64_t number);
void pmrt_vappend(struct pmrt_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* The value of the digits at the start of `text`. */
uint64_t pmrt_parse_decimal(const char *text);

/* Prints "PREFIX: MESSAGE\n" to standard error in one write, and leaves errno alone. */
void pmrt_message(const char *prefix, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
