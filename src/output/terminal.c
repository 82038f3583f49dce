#include "output/terminal.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define ELLIPSIS "..."

enum {
    LEAST_TEXT_WIDTH = 16, /* below this, wrapping is the lesser evil */
};

void terminal_style(const struct terminal *terminal, enum style style, struct buffer *out)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[0;1m",   [STYLE_FAINT] = "\033[0;2m",
        [STYLE_RED] = "\033[0;31m",  [STYLE_GREEN] = "\033[0;32m", [STYLE_YELLOW] = "\033[0;33m",
        [STYLE_CYAN] = "\033[0;36m",
    };
    if (terminal->colour)
        buffer_text(out, codes[style]);
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* The offset of the character with this index, or the size of a text that has fewer. */
static size_t character_offset(struct span text, size_t index)
{
    for (size_t offset = 0; offset < text.size; offset++)
        if (starts_character(text.data[offset]) && index-- == 0)
            return offset;
    return text.size;
}

static void append_harmless(struct buffer *out, struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        const bool c1 = byte == 0xc2 && i + 1 < text.size && (text.data[i + 1] & 0xe0) == 0x80;
        buffer_uint(out, byte < ' ' || byte == 0x7f || c1 ? '?' : byte, 1);
        i += c1;
    }
}

void terminal_text(const struct terminal *terminal, struct span text, size_t used,
                   struct buffer *out)
{
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++)
        length += starts_character(text.data[i]);
    const size_t room = MAX(terminal->width, used + LEAST_TEXT_WIDTH) - used;
    if (terminal->width == 0 || length <= room) {
        append_harmless(out, text);
        return;
    }
    const size_t kept = room - strlen(ELLIPSIS), head = kept / 2;
    append_harmless(out, span_slice(text, 0, character_offset(text, head)));
    buffer_text(out, ELLIPSIS);
    append_harmless(out, span_from(text, character_offset(text, length - (kept - head))));
}

void terminal_lines(struct span text, struct buffer *out)
{
    for (size_t start = 0, i = 0; i <= text.size; i++) {
        if (i < text.size && text.data[i] != '\n' && text.data[i] != '\t')
            continue;
        append_harmless(out, span_slice(text, start, i - start));
        if (i < text.size)
            buffer_char(out, text.data[i]);
        start = i + 1;
    }
}

static bool is_terminal(const char *path)
{
    if (strcmp(path, "-") == 0)
        return isatty(STDOUT_FILENO);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    const int descriptor = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    const bool result = isatty(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return result;
}

struct error *terminal_write_plain(const char *path, const struct buffer *text)
{
    if (text->failed || !is_terminal(path))
        return file_replace_with_buffer(path, text);
    AUTO(buffer) harmless = {0};
    terminal_lines(buffer_contents(text), &harmless);
    return file_replace_with_buffer(path, &harmless);
}

struct grouped grouped(uint64_t number)
{
    char digits[21];
    const int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);
    struct grouped result = {0};
    char *next = result.text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}
