/*
 * Errors are returned objects. NULL means success; anything else belongs to the caller, who passes
 * it up, adds context to it or frees it. On its way up an error grows into a message that names
 * the file, the place, the cause and the way out:
 *
 *     raw/4411.profraw: truncated: the counters end at byte 5120, but the file has 300 bytes
 *     note: 199 other inputs are fine; --failure-mode=all merges them
 */
#pragma once

#include <stddef.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))

enum error_code {
    ERROR_NO_MEMORY = 1,
    ERROR_SYSTEM,      /* a system call failed */
    ERROR_USAGE,       /* the request makes no sense */
    ERROR_TRUNCATED,   /* the input ends too early */
    ERROR_MALFORMED,   /* the input contradicts its format */
    ERROR_UNSUPPORTED, /* a format, version or size that we do not handle */
    ERROR_MISMATCH,    /* an input does not belong to the binary or profile given with it */
    ERROR_CONFLICT,    /* inputs are each fine, but cannot be added up; skipping is no way out */
};

struct error {
    enum error_code code;
    char *message; /* no "error: " before it, no full stop or newline after it */
    char *note;    /* the way out, or NULL */

    /* What LLVM's tools say of this fault, or NULL, and where in the message they would say it. */
    const char *llvm_phrase;
    size_t llvm_phrase_at;
};

/* Stands in whenever memory runs out, also while building another error. Never written to. */
extern struct error error_no_memory;

MUST_CHECK NEVER_NULL struct error *error_new(enum error_code code, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* Reads "<format>: <strerror(errnum)>". */
MUST_CHECK NEVER_NULL struct error *error_system(int errnum, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* Puts "<format>: " before the message. Like error_note(), it passes NULL through. */
MUST_CHECK struct error *error_context(struct error *error, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* Sets the way out, replacing an earlier one. */
MUST_CHECK struct error *error_note(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* `phrase` is a literal. See common/llvm_phrase.h. */
MUST_CHECK struct error *error_with_llvm_phrase(struct error *error, const char *phrase);

void error_free(struct error *error);

/* Returns from the calling function if `call` fails. Pair it with the AUTO() of cleanup.h. */
#define TRY(call)                                \
    do {                                         \
        struct error *const try_error_ = (call); \
        if (__builtin_expect(!!try_error_, 0))   \
            return try_error_;                   \
    } while (0)

/* The same for an allocation, or any call whose NULL or false means that memory ran out. */
#define TRY_ALLOC(result)                   \
    do {                                    \
        if (__builtin_expect(!(result), 0)) \
            return &error_no_memory;        \
    } while (0)
