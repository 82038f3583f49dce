#include "base/words.h"

#include <ctype.h>

void word_take(struct span *text, struct buffer *word)
{
    char quote = '\0';
    size_t i = 0;
    for (; i < text->size && (quote || !isspace((unsigned char)text->data[i])); i++) {
        const char c = text->data[i];
        if (c == '\\' && i + 1 < text->size)
            buffer_char(word, text->data[++i]);
        else if (c == quote)
            quote = '\0';
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            buffer_char(word, c);
    }
    *text = span_from(*text, i);
}

void word_quote_for_shell(struct buffer *out, const char *word)
{
    bool is_plain = *word != '\0';
    for (const char *c = word; *c; c++)
        is_plain &= isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c);
    if (is_plain) {
        buffer_text(out, word);
        return;
    }
    buffer_char(out, '\'');
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            buffer_text(out, "'\\''");
        else
            buffer_char(out, *c);
    }
    buffer_char(out, '\'');
}
