/* Readable names for C++ and Rust symbols, from libiberty unless the build has left it out. */
#pragma once

#include "base/buffer.h"

enum demangle_style {
    DEMANGLE_NAME,      /* ns::parse<int> */
    DEMANGLE_SIGNATURE, /* bool ns::parse<int>(char const*) */
};

/* Appends the readable form of `symbol`, or of its beginning and "...", or else `symbol` itself. */
void demangle(struct span symbol, enum demangle_style style, struct buffer *out);
