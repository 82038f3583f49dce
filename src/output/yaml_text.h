/* The habits of LLVM's YAML writer: aligned values, its choice of quotes, its wrapped lists. */
#pragma once

#include "base/buffer.h"

/* Appends `lead`, the key with its colon, and the padding before a value. */
void yaml_key(struct buffer *out, const char *lead, const char *key);

/* Appends a string, in quotes if YAML could take it for anything else. */
void yaml_string(struct buffer *out, struct span text);

/* The same for a name that LLVM never quotes: it stays bare wherever YAML allows that. */
void yaml_symbol(struct buffer *out, struct span name);

/* A list in brackets, or a mapping in braces, that goes on in a new line when it gets long. */
struct yaml_flow {
    struct buffer *out;
    size_t line_start; /* in `out`, which must not be drained meanwhile */
    size_t indent;
    bool has_items;
};

struct yaml_flow yaml_flow_open(struct buffer *out, char bracket);

/* Call it before appending each item. */
void yaml_flow_item(struct yaml_flow *flow);
