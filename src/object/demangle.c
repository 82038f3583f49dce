#include "object/demangle.h"

#ifdef PROFMILL_DEMANGLE

#include "base/cleanup.h"
#include "base/number.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

static void append(const char *text, size_t size, void *out)
{
    buffer_bytes(out, text, size);
}

/* Rust's older scheme is also valid C++, with an unreadable result, so Rust goes first. */
static bool try_demanglers(struct span symbol, enum demangle_style style, struct buffer *out)
{
    AUTO_FREE char *text = strndup(symbol.data, symbol.size);
    const size_t start = out->size;
    out->failed |= !text;
    if (!text || rust_demangle_callback(text, 0, append, out))
        return true;
    out->size = start;
    if (cplus_demangle_v3_callback(text, style == DEMANGLE_SIGNATURE ? DMGL_PARAMS : 0, append,
                                   out))
        return true;
    out->size = start;
    return false;
}

/*
 * Since 18, clang spells out the declarations of some template parameters, as for enable_if, and
 * libiberty fails at their codes. The name up to there, with its brackets closed, still tells most.
 */
static bool try_beginning(struct span symbol, struct buffer *out)
{
    static const char closing[] = "EEEEEEEE";
    char text[1024]; /* libiberty takes no longer name */
    for (size_t end = MIN(symbol.size - 1, sizeof(text) - sizeof(closing)); end-- > 0;) {
        if (symbol.data[end] != 'T' ||
            !span_contains(SPAN("nptky"), span_slice(symbol, end + 1, 1)))
            continue;
        memcpy(mempcpy(text, symbol.data, end), closing, sizeof(closing));
        if (try_demanglers(span_of(text), DEMANGLE_NAME, out)) {
            buffer_text(out, "...");
            return true;
        }
    }
    return false;
}

void demangle(struct span symbol, enum demangle_style style, struct buffer *out)
{
    if (!span_starts_with(symbol, SPAN("_")) ||
        !(try_demanglers(symbol, style, out) || try_beginning(symbol, out)))
        buffer_span(out, symbol);
}

#else

void demangle(struct span symbol, enum demangle_style style, struct buffer *out)
{
    (void)style;
    buffer_span(out, symbol);
}

#endif
