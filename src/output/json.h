/*
 * The one JSON writer. By default it puts each value on a line, indented by two spaces, as LLVM
 * does. Each call takes the value's key, which is NULL within an array and at the top. Keys are the
 * program's own words, and are written without escapes:
 *
 *     struct json json = {.out = &buffer};
 *     json_open_object(&json, NULL);
 *     json_number(&json, "total", 12);
 *     json_close_object(&json);
 *
 * The buffer may be drained between any two calls. The calls that a large export makes by the
 * million are inline.
 */
#pragma once

#include "base/buffer.h"

struct json {
    struct buffer *out;
    bool compact;     /* for the caller to set: no white space at all, and no final newline */
    bool for_html;    /* for the caller to set: escapes "<", so that no string ends a <script> */
    bool after_value; /* the open array or object has a member already */
    size_t depth;
    size_t one_line_depth; /* of the outermost container that stays on one line, or 0 */
};

/* For the functions below. */
void json_space_before_value(struct json *json);
void json_space_before_bracket(struct json *json);

static inline void json_start_value(struct json *json, const char *key)
{
    if (json->after_value)
        buffer_char(json->out, ',');
    if (!json->compact)
        json_space_before_value(json);
    if (key) {
        buffer_char(json->out, '"');
        buffer_text(json->out, key);
        buffer_bytes(json->out, "\": ", json->compact ? 2 : 3);
    }
    json->after_value = true;
}

static inline void json_open(struct json *json, const char *key, char bracket)
{
    json_start_value(json, key);
    buffer_char(json->out, bracket);
    json->depth++;
    json->after_value = false;
}

static inline void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (!json->compact)
        json_space_before_bracket(json);
    buffer_char(json->out, bracket);
    json->after_value = true;
    if (!json->compact && !json->depth)
        buffer_char(json->out, '\n');
}

static inline void json_open_object(struct json *json, const char *key)
{
    json_open(json, key, '{');
}

static inline void json_close_object(struct json *json)
{
    json_close(json, '}');
}

static inline void json_open_array(struct json *json, const char *key)
{
    json_open(json, key, '[');
}

static inline void json_close_array(struct json *json)
{
    json_close(json, ']');
}

/* Keeps the array or object that was just opened, and all within it, on one line. */
static inline void json_one_line(struct json *json)
{
    if (!json->one_line_depth)
        json->one_line_depth = json->depth;
}

static inline void json_number(struct json *json, const char *key, uint64_t value)
{
    json_start_value(json, key);
    buffer_decimal(json->out, value);
}

/* `text` is a value that is JSON already, such as a part that another writer has made. */
static inline void json_verbatim(struct json *json, const char *key, struct span text)
{
    json_start_value(json, key);
    buffer_span(json->out, text);
}

static inline void json_bool(struct json *json, const char *key, bool value)
{
    json_verbatim(json, key, value ? SPAN("true") : SPAN("false"));
}

static inline void json_null(struct json *json, const char *key)
{
    json_verbatim(json, key, SPAN("null"));
}

void json_signed(struct json *json, const char *key, int64_t value);

/* With `digits` significant digits. JSON has no infinity and no NaN, so those become null. */
void json_real(struct json *json, const char *key, double value, int digits);

/* An array on one line. */
void json_numbers(struct json *json, const char *key, const uint64_t *values, size_t count);

/* Bytes that are not UTF-8 become U+FFFD. */
void json_string(struct json *json, const char *key, struct span text);

/* A string of `prefix` and two hexadecimal digits for each byte. */
void json_hex(struct json *json, const char *key, const char *prefix, struct span bytes);
