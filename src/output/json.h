/*
 * Writes JSON, a value to a line and indented by two spaces, as LLVM does. Each call takes the
 * value's key, which is NULL within an array and at the top:
 *
 *     struct json json = {.out = &buffer};
 *     json_open_object(&json, NULL);
 *     json_number(&json, "total", 12);
 *     json_close_object(&json);
 */
#pragma once

#include "base/buffer.h"

struct json {
    struct buffer *out;
    size_t depth;
    bool after_value; /* the open array or object has a member already */
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

void json_number(struct json *json, const char *key, uint64_t value);
void json_string(struct json *json, const char *key, struct span text);

/* Starts a value of another kind, which the caller appends to `json->out`. */
void json_start_value(struct json *json, const char *key);

/* Appends a string in quotes. Bytes that are not UTF-8 become U+FFFD. */
void json_quote(struct buffer *out, struct span text);
