#include "output/json.h"

/* The length of the well-formed UTF-8 sequence that starts with a byte above 0x7f, or 0. */
static size_t sequence_length(const unsigned char *bytes, size_t size)
{
    const unsigned lead = bytes[0];
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || length > size)
        return 0;
    /* The second byte rules out overlong forms, surrogates and what lies past U+10FFFF. */
    const unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return bytes[1] >= low && bytes[1] <= high ? length : 0;
}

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

void json_quote(struct buffer *out, struct span text)
{
    const unsigned char *const bytes = (const unsigned char *)text.data;
    size_t written = 0;
    buffer_char(out, '"');
    for (size_t i = 0; i < text.size;) {
        const size_t plain = bytes[i] > 0x7f
                                 ? sequence_length(bytes + i, text.size - i)
                                 : bytes[i] >= ' ' && bytes[i] != '"' && bytes[i] != '\\';
        i += plain;
        if (plain)
            continue;
        buffer_bytes(out, bytes + written, i - written);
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

void json_start_value(struct json *json, const char *key)
{
    if (json->after_value)
        buffer_char(json->out, ',');
    if (json->depth)
        break_line(json);
    if (key) {
        json_quote(json->out, span_of(key));
        buffer_text(json->out, ": ");
    }
    json->after_value = true;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
    json_start_value(json, key);
    buffer_char(json->out, bracket);
    json->depth++;
    json->after_value = false;
}

static void close_bracket(struct json *json, char bracket)
{
    json->depth--;
    if (json->after_value)
        break_line(json);
    buffer_char(json->out, bracket);
    json->after_value = true;
    if (!json->depth)
        buffer_char(json->out, '\n');
}

void json_open_object(struct json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_close_object(struct json *json)
{
    close_bracket(json, '}');
}

void json_open_array(struct json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_close_array(struct json *json)
{
    close_bracket(json, ']');
}

void json_number(struct json *json, const char *key, uint64_t value)
{
    json_start_value(json, key);
    buffer_decimal(json->out, value);
}

void json_string(struct json *json, const char *key, struct span text)
{
    json_start_value(json, key);
    json_quote(json->out, text);
}
