#include "output/page/page.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/utf8.h"
#include "base/zlib.h"

extern const char page_shell_style[], page_shell_script[];

void page_style(const struct page *page, struct buffer *out)
{
    buffer_text(out, page_shell_style);
    buffer_text(out, page->style);
}

void page_script(const struct page *page, struct buffer *out)
{
    buffer_text(out, "\"use strict\";\n");
    buffer_text(out, page_shell_script);
    buffer_text(out, page->script);
}

void page_begin(const struct page *page, struct span title, struct buffer *out)
{
    buffer_text(out, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<title>");
    page_text(out, title);
    buffer_text(out, "</title>\n");
    if (page->shared_folder) {
        buffer_printf(out, "<link rel=\"stylesheet\" href=\"%s" PAGE_STYLE_FILE "\">\n",
                      page->shared_folder);
    } else {
        buffer_text(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                         "'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                         "<style>\n");
        page_style(page, out);
        buffer_text(out, "</style>\n");
    }
    buffer_text(out, "</head>\n<body>\n");
}

void page_end(const struct page *page, struct buffer *out)
{
    if (page->shared_folder) {
        buffer_printf(out, "<script src=\"%s" PAGE_SCRIPT_FILE "\">", page->shared_folder);
    } else {
        buffer_text(out, "<script>\n");
        page_script(page, out);
    }
    buffer_text(out, "</script>\n</body>\n</html>\n");
}

static void escape(struct buffer *out, unsigned char byte)
{
    switch (byte) {
    case '<':
        buffer_text(out, "&lt;");
        break;
    case '>':
        buffer_text(out, "&gt;");
        break;
    case '&':
        buffer_text(out, "&amp;");
        break;
    case '"':
        buffer_text(out, "&quot;");
        break;
    case 0x7f:
        buffer_text(out, "\u2421");
        break;
    default:
        if (byte < ' ')
            buffer_bytes(out, (unsigned char[]){0xe2, 0x90, 0x80 | byte}, 3);
        else
            buffer_text(out, "\ufffd");
    }
}

void page_text(struct buffer *out, struct span text)
{
    static const bool needs_care[256] = {[0 ... '\t' - 1] = true,
                                         ['\t' + 1 ... ' ' - 1] = true,
                                         ['"'] = true,
                                         ['&'] = true,
                                         ['<'] = true,
                                         ['>'] = true,
                                         [0x7f ... 0xff] = true};
    const unsigned char *const bytes = (const unsigned char *)text.data;
    size_t written = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!needs_care[bytes[i]])
            continue;
        const size_t length = utf8_sequence_length(bytes + i, text.size - i);
        if (length) {
            i += length - 1;
            continue;
        }
        buffer_bytes(out, bytes + written, i - written);
        escape(out, bytes[i]);
        written = i + 1;
    }
    if (written < text.size)
        buffer_span(out, span_from(text, written));
}

void page_url_path(struct buffer *out, struct span path)
{
    for (size_t i = 0; i < path.size; i++) {
        const char c = path.data[i];
        if ((c >= '-' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_')
            buffer_char(out, c);
        else
            buffer_printf(out, "%%%02X", (unsigned char)c);
    }
}

static void append_base64(struct buffer *out, struct span bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = buffer_extend(out, (bytes.size + 2) / 3 * 4);
    for (size_t at = 0; text && at < bytes.size; at += 3) {
        const size_t count = MIN(bytes.size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)(uint8_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *text++ = (char)(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
}

struct error *page_data(struct buffer *out, const char *id, struct span bytes)
{
    AUTO(buffer) compressed = {0};
    TRY(zlib_gzip(bytes, 1, &compressed));
    buffer_printf(out, "<script id=\"%s\" type=\"application/octet-stream\">", id);
    append_base64(out, buffer_contents(&compressed));
    buffer_text(out, "</script>\n");
    return buffer_check(out);
}
