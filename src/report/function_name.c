#include "report/function_name.h"

#include "base/cleanup.h"

/* Older releases and the front end use a colon, which Objective-C's "-[A b:c:]" also has. */
static size_t file_prefix_size(struct span name)
{
    const char *const bracket = memchr(name.data, '[', name.size);
    const size_t size = bracket ? (size_t)(bracket - name.data) : name.size;
    const char *const separator = memrchr(name.data, ';', size) ?: memrchr(name.data, ':', size);
    if (!separator || separator == name.data || separator[-1] == ':')
        return 0;
    return (size_t)(separator - name.data) + 1;
}

void function_name_readable(struct span name, enum demangle_style style, struct buffer *out)
{
    const size_t prefix = file_prefix_size(name);
    demangle(span_from(name, prefix), style, out);
    if (prefix == 0)
        return;
    const char *const slash = style == DEMANGLE_NAME ? memrchr(name.data, '/', prefix) : NULL;
    const size_t start = slash ? (size_t)(slash - name.data) + 1 : 0;
    buffer_text(out, " [");
    buffer_span(out, span_slice(name, start, prefix - 1 - start));
    buffer_char(out, ']');
}

void function_name_fitted(const struct terminal *terminal, struct span name, size_t used,
                          struct buffer *out)
{
    AUTO(buffer) text = {0};
    function_name_readable(name, DEMANGLE_SIGNATURE, &text);
    if (terminal->width && used + text.size > terminal->width) {
        text.size = 0;
        function_name_readable(name, DEMANGLE_NAME, &text);
    }
    terminal_text(terminal, buffer_contents(&text), used, out);
    out->failed |= text.failed;
}
