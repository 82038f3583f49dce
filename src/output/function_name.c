#include "output/function_name.h"

#include "base/cleanup.h"
#include "common/symbols.h"

void function_name_readable(struct span name, enum demangle_style style, struct buffer *out)
{
    const struct qualified_name parts = symbol_split_name(name);
    const struct span file = parts.file;
    demangle(parts.symbol, style, out);
    if (!file.size)
        return;
    const char *const slash = style == DEMANGLE_NAME ? memrchr(file.data, '/', file.size) : NULL;
    buffer_text(out, " [");
    buffer_span(out, span_from(file, slash ? (size_t)(slash - file.data) + 1 : 0));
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
