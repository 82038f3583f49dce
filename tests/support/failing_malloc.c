/*
 * Linked into a copy of the tool with --wrap: the allocation whose number is in FAIL_ALLOCATION
 * fails, and says so on standard error.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool must_fail(void)
{
    static atomic_long count;
    const char *const chosen = getenv("FAIL_ALLOCATION");
    if (!chosen || ++count != strtol(chosen, NULL, 10))
        return false;
    fputs("[allocation failed]\n", stderr);
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists */
#define WRAP(type, name, failure, parameters, arguments)        \
    type __real_##name parameters;                              \
    type __wrap_##name parameters                               \
    {                                                           \
        return must_fail() ? failure : __real_##name arguments; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list list), (text, format, list))
/* clang-format on */
