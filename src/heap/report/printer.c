#include "heap/report/printer.h"

enum {
    NAME_LIMIT = 100 /* beyond which template arguments go, even if there is room */
};

void printer_style(const struct printer *printer, enum style style)
{
    terminal_style(&printer->report->terminal, style, printer->out);
}

void printer_end_line(struct printer *printer)
{
    printer_style(printer, STYLE_PLAIN);
    buffer_char(printer->out, '\n');
    printer->text.size = 0;
}

/* Up to the next comma if that fits in `room`, or else up to the next space. */
static struct span take_phrase(struct span *rest, size_t room)
{
    const char *const comma = memmem(rest->data, rest->size, ", ", 2);
    struct span phrase = {rest->data, comma ? (size_t)(comma - rest->data) + 1 : rest->size};
    if (phrase.size <= room)
        *rest = span_from(*rest, MIN(phrase.size + 1, rest->size));
    else
        span_cut(rest, ' ', &phrase);
    return phrase;
}

void printer_paragraph(struct printer *printer, size_t margin, enum style style)
{
    const size_t width = printer->report->terminal.width ?: SIZE_MAX;
    size_t column = margin;
    buffer_repeat(printer->out, ' ', margin);
    printer_style(printer, style);
    for (struct span rest = buffer_contents(&printer->text), word; rest.size; column += word.size) {
        word = take_phrase(&rest, margin && width > margin ? width - margin : 0);
        if (column > margin && column + 1 + word.size > width) {
            buffer_char(printer->out, '\n');
            buffer_repeat(printer->out, ' ', column = margin);
        } else if (column > margin) {
            buffer_char(printer->out, ' ');
            column++;
        }
        terminal_text(&(struct terminal){0}, word, 0, printer->out);
    }
    printer_end_line(printer);
}

/* The brackets in operator<, operator<< and operator-> are not a template's. */
static size_t operator_length(struct span text)
{
    if (!span_starts_with(text, SPAN("operator")))
        return 0;
    size_t length = strlen("operator");
    while (length < text.size && strchr("<>=-", text.data[length]))
        length++;
    return length;
}

static void append_without_template_arguments(struct buffer *out, struct span name)
{
    size_t depth = 0;
    for (size_t i = 0, length; i < name.size; i += length) {
        const char c = name.data[i];
        length = MAX(operator_length(span_from(name, i)), 1);
        if (c == '<' && i > 0 && depth++ == 0)
            buffer_text(out, "<...>");
        else if (c == '>' && depth > 0)
            depth -= name.data[i - 1] != '-';
        else if (depth == 0)
            buffer_span(out, span_slice(name, i, length));
    }
}

static const char *short_path(const char *path, const char *folder)
{
    const size_t length = folder ? strlen(folder) : 0;
    if (!length || strncmp(path, folder, length) != 0 || path[length] != '/')
        return basename(path);
    path += length + 1;
    return span_starts_with(span_of(path), SPAN("./")) ? path + 2 : path;
}

static void spell_place(const struct heap_frame *frame, const char *folder, struct buffer *out)
{
    if (frame->file)
        buffer_printf(out, frame->line ? "  %s:%u" : "  %s", short_path(frame->file, folder),
                      frame->line);
    else if (frame->function && frame->module)
        buffer_printf(out, "  %s", basename(frame->module));
    else if (frame->guid && !frame->is_process)
        buffer_printf(out, "  line +%u", frame->line_offset);
}

/* The place gets up to half the room. */
void printer_frame(struct printer *printer, uint32_t stack, size_t used, enum style style)
{
    const struct terminal *const terminal = &printer->report->terminal;
    const size_t room = terminal->width ? MAX(terminal->width, used) - used : SIZE_MAX;
    struct span name = heap_label_of(printer->ranking, stack)->name;
    spell_place(heap_stack_top(&printer->ranking->profile.stacks, stack), printer->report->folder,
                &printer->text);
    const size_t place_size = printer->text.size;
    if (name.size + place_size > room || name.size > NAME_LIMIT) {
        append_without_template_arguments(&printer->text, name);
        name = span_from(buffer_contents(&printer->text), place_size);
    }
    const size_t name_width = MIN(name.size, room - MIN(place_size, room / 2));
    printer_style(printer, style);
    terminal_text(terminal, name, terminal->width - MIN(name_width, terminal->width), printer->out);
    printer_style(printer, STYLE_FAINT);
    terminal_text(terminal, span_slice(buffer_contents(&printer->text), 0, place_size),
                  used + name_width, printer->out);
    printer_end_line(printer);
}

void printer_destroy(struct printer *printer)
{
    printer->out->failed |= printer->text.failed;
    buffer_destroy(&printer->text);
}
