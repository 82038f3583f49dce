/*
 * Reads YAML of a known shape through libyaml's events, so that memory does not grow with the text.
 * The input always stands at the start of a value, and each function consumes that value. Errors
 * give the line. An empty value passes for an empty mapping or list.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"

#include <yaml.h>

struct yaml_input {
    yaml_parser_t parser;
    yaml_event_t event;
    struct span text;
};

typedef struct error *yaml_item_reader(struct yaml_input *in, void *context);

/* Reads the value of `keys[key]`. */
typedef struct error *yaml_value_reader(struct yaml_input *in, size_t key, void *context);

struct yaml_shape {
    const char *what;        /* for messages, with its article */
    const char *const *keys; /* at most 32; their letter case does not matter */
    size_t key_count;
    size_t required_count; /* of the first keys */
    yaml_value_reader *read;
};

/* Reads the one document in `text` that is not empty, which is a mapping. */
MUST_CHECK struct error *yaml_read_document(struct span text, const struct yaml_shape *shape,
                                            void *context);

MUST_CHECK struct error *yaml_read_mapping(struct yaml_input *in, const struct yaml_shape *shape,
                                           void *context);

MUST_CHECK struct error *yaml_read_list(struct yaml_input *in, yaml_item_reader *read,
                                        void *context);

/* Does not consume the value, which holds until yaml_skip_scalar(). */
MUST_CHECK struct error *yaml_peek_scalar(const struct yaml_input *in, struct span *value);
MUST_CHECK struct error *yaml_skip_scalar(struct yaml_input *in);

MUST_CHECK struct error *yaml_read_number(struct yaml_input *in, uint64_t most, uint64_t *value);
MUST_CHECK struct error *yaml_read_u32(struct yaml_input *in, uint32_t *value);
MUST_CHECK struct error *yaml_read_bool(struct yaml_input *in, bool *value);

/* Puts the current line before the message. */
MUST_CHECK struct error *yaml_locate(const struct yaml_input *in, struct error *error);
