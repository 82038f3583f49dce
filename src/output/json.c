#include "output/json.h"

#include <math.h>

#include "base/utf8.h"

static void escape(struct buffer *out, unsigned char byte)
{
    if (byte > 0x7f)
        buffer_text(out, "\xef\xbf\xbd");
    else if (byte == '"' || byte == '\\')
        buffer_printf(out, "\\%c", byte);
    else if (byte == '\t' || byte == '\n' || byte == '\r')
        buffer_text(out, byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : "\\r");
    else
        buffer_printf(out, "\\u%04x", byte);
}

/* The C1 controls, U+0080 to U+009F, are valid in JSON, but a terminal obeys them. */
static bool is_c1_control(const unsigned char *bytes, size_t size)
{
    return size > 1 && bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0;
}

static bool is_plain_ascii(const struct json *json, unsigned char byte)
{
    return byte >= ' ' && byte != '"' && byte != '\\' && (byte != '<' || !json->for_html);
}

void json_string(struct json *json, const char *key, struct span text)
{
    json_start_value(json, key);
    struct buffer *const out = json->out;
    const unsigned char *const bytes = (const unsigned char *)text.data;
    size_t written = 0;
    buffer_char(out, '"');
    for (size_t i = 0; i < text.size;) {
        const size_t left = text.size - i;
        const size_t plain = bytes[i] > 0x7f ? utf8_sequence_length(bytes + i, text.size - i)
                                             : is_plain_ascii(json, bytes[i]);
        const bool is_control = plain == 2 && !json->compact && is_c1_control(bytes + i, left);
        if (plain && !is_control) {
            i += plain;
            continue;
        }
        buffer_bytes(out, bytes + written, i - written);
        if (is_control)
            buffer_printf(out, "\\u%04x", bytes[++i]);
        else
            escape(out, bytes[i]);
        written = ++i;
    }
    if (written < text.size)
        buffer_span(out, span_from(text, written));
    buffer_char(out, '"');
}

static void break_line(const struct json *json)
{
    buffer_char(json->out, '\n');
    buffer_repeat(json->out, ' ', 2 * json->depth);
}

void json_space_before_value(struct json *json)
{
    if (json->depth && !json->one_line_depth)
        break_line(json);
    else if (json->depth && json->after_value)
        buffer_char(json->out, ' ');
}

void json_space_before_bracket(struct json *json)
{
    if (json->after_value && !json->one_line_depth)
        break_line(json);
    if (json->depth < json->one_line_depth)
        json->one_line_depth = 0;
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    json_start_value(json, key);
    if (value < 0)
        buffer_char(json->out, '-');
    buffer_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_real(struct json *json, const char *key, double value, int digits)
{
    json_start_value(json, key);
    if (isfinite(value))
        buffer_printf(json->out, "%.*g", digits, value);
    else
        buffer_text(json->out, "null");
}

void json_numbers(struct json *json, const char *key, const uint64_t *values, size_t count)
{
    json_open_array(json, key);
    json_one_line(json);
    for (size_t i = 0; i < count; i++)
        json_number(json, NULL, values[i]);
    json_close_array(json);
}

void json_hex(struct json *json, const char *key, const char *prefix, struct span bytes)
{
    json_start_value(json, key);
    buffer_printf(json->out, "\"%s", prefix);
    buffer_hex(json->out, bytes);
    buffer_char(json->out, '"');
}
