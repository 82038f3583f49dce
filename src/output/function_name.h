/* The names in count profiles, for people. That of a local function starts with its file. */
#pragma once

#include "object/demangle.h"
#include "output/terminal.h"

/* Turns "util.cc;_ZL4stepi" into "step(int) [util.cc]". DEMANGLE_NAME also drops folders. */
void function_name_readable(struct span name, enum demangle_style style, struct buffer *out);

/* The same as terminal_text(). The parameters are the first to go if room is short. */
void function_name_fitted(const struct terminal *terminal, struct span name, size_t used,
                          struct buffer *out);
