#include "output/yaml_text.h"

#include "base/number.h"

#include <ctype.h>

enum {
    KEY_WIDTH = 16,
    WRAP_COLUMN = 80,
};

void yaml_key(struct buffer *out, const char *lead, const char *key)
{
    const size_t length = strlen(key);
    buffer_printf(out, "%s%s:%*s", lead, key, length < KEY_WIDTH ? (int)(KEY_WIDTH - length) : 1,
                  "");
}

static bool is_keyword_or_number(struct span text)
{
    static const char *const keywords[] = {"null", "true", "false", "yes", "no",
                                           "on",   "off",  ".inf",  ".nan"};
    for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
        if (span_equal_ignoring_case(text, keywords[i]))
            return true;
    bool has_digit = false;
    for (size_t i = 0; i < text.size; i++) {
        const int c = (unsigned char)text.data[i];
        has_digit |= isdigit(c) != 0;
        if (!isdigit(c) && c != '.' && !(has_digit && (isxdigit(c) || strchr("xo_+-", c))))
            return false;
    }
    return has_digit;
}

/* The size of the character that starts `text`, if YAML must have it as an escape; otherwise 0. */
static size_t unprintable_at(struct span text, unsigned *code)
{
    const unsigned char *const bytes = (const unsigned char *)text.data;
    if (bytes[0] < ' ' || bytes[0] == 0x7f) {
        *code = bytes[0];
        return 1;
    }
    if (text.size >= 2 && bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0) {
        *code = bytes[1];
        return 2;
    }
    if (span_starts_with(text, SPAN("\u2028")) || span_starts_with(text, SPAN("\u2029"))) {
        *code = 0x2028 | (bytes[2] & 1U); /* they end a line */
        return 3;
    }
    return 0;
}

/* The quote that `text` needs, or 0. */
static char quote_for(struct span text)
{
    bool is_plain = text.size && span_trim(text).size == text.size && !strchr("-,", text.data[0]);
    for (size_t i = 0; i < text.size; i++) {
        const int c = (unsigned char)text.data[i];
        if (c < ' ' || c > '~')
            return '"';
        is_plain &= isalnum(c) || strchr("_-^., ", c);
    }
    return is_plain && !is_keyword_or_number(text) ? 0 : '\'';
}

void yaml_string(struct buffer *out, struct span text)
{
    const char quote = quote_for(text);
    if (quote)
        buffer_char(out, quote);
    for (size_t i = 0; i < text.size; i++) {
        const unsigned char c = (unsigned char)text.data[i];
        unsigned code;
        const size_t escaped = unprintable_at(span_from(text, i), &code);
        if (escaped) {
            buffer_printf(out, code > 0xff ? "\\u%04X" : "\\x%02X", code);
            i += escaped - 1;
            continue;
        }
        if (quote == '"' && (c == '"' || c == '\\'))
            buffer_char(out, '\\');
        else if (quote == '\'' && c == '\'')
            buffer_char(out, '\'');
        buffer_char(out, (char)c);
    }
    if (quote)
        buffer_char(out, quote);
}

static bool reads_back_bare(struct span text)
{
    if (!text.size || span_trim(text).size != text.size || is_keyword_or_number(text))
        return false;
    const int first = (unsigned char)text.data[0];
    if (!isalpha(first) && first <= '~' && !strchr("_$.", first))
        return false;
    for (struct span rest = text; rest.size; rest = span_from(rest, 1)) {
        unsigned code;
        if (unprintable_at(rest, &code) || span_starts_with(rest, SPAN(": ")) ||
            span_starts_with(rest, SPAN(" #")))
            return false;
    }
    return text.data[text.size - 1] != ':';
}

void yaml_symbol(struct buffer *out, struct span name)
{
    if (reads_back_bare(name))
        buffer_span(out, name);
    else
        yaml_string(out, name);
}

struct yaml_flow yaml_flow_open(struct buffer *out, char bracket)
{
    size_t start = out->size;
    while (start && out->data[start - 1] != '\n')
        start--;
    buffer_char(out, bracket);
    buffer_char(out, ' ');
    return (struct yaml_flow){.out = out, .line_start = start, .indent = out->size - start};
}

void yaml_flow_item(struct yaml_flow *flow)
{
    if (flow->has_items)
        buffer_text(flow->out, ", ");
    flow->has_items = true;
    if (flow->out->size - flow->line_start <= WRAP_COLUMN)
        return;
    flow->line_start = flow->out->size + 1;
    buffer_printf(flow->out, "\n%*s", (int)flow->indent, "");
}
