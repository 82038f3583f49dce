/* The list of processes in the report for a terminal. */
#include "heap/report/printer.h"
#include "heap/report/wording.h"

#include <inttypes.h>

enum {
    COLUMN_WIDTH = 10,
    PID_WIDTH = 8,
    COMMAND_LIMIT = 200, /* columns, where there is no terminal to set a limit */
};

static void print_bytes(struct printer *printer, uint64_t bytes, bool is_known)
{
    buffer_printf(printer->out, " %*s", COLUMN_WIDTH, is_known ? in_bytes(bytes).text : "-");
}

static void print_process(struct printer *printer, const struct heap_process *process)
{
    buffer_printf(printer->out, "%*s", PRINTER_AMOUNT_WIDTH, in_bytes(process->bytes).text);
    print_bytes(printer, process->peak_bytes, process->has_peak);
    print_bytes(printer, process->max_rss_bytes, process->max_rss_bytes);
    if (process->pid)
        buffer_printf(printer->out, " %*" PRIu64 "  ", PID_WIDTH, process->pid);
    else
        buffer_printf(printer->out, " %*s  ", PID_WIDTH, "-");
    buffer_text(&printer->text, process->command);
    if (process->end != HEAP_END_EXIT && process->end != HEAP_END_UNKNOWN) {
        buffer_text(&printer->text, " (");
        heap_describe_end(process, &printer->text);
        buffer_char(&printer->text, ')');
    }
    const struct terminal line = {.width = printer->report->terminal.width ?: COMMAND_LIMIT};
    terminal_text(&line, buffer_contents(&printer->text),
                  PRINTER_AMOUNT_WIDTH + 2 * (COLUMN_WIDTH + 1) + PID_WIDTH + 3, printer->out);
    printer_end_line(printer);
}

void heap_print_processes(struct printer *printer)
{
    const struct heap_processes *const processes = &printer->ranking->profile.processes;
    if (processes->count < 2)
        return;
    printer_style(printer, STYLE_FAINT);
    buffer_printf(printer->out, "%*s %*s %*s %*s  Process", PRINTER_AMOUNT_WIDTH, "Allocated",
                  COLUMN_WIDTH, "Peak", COLUMN_WIDTH, "Resident", PID_WIDTH, "PID");
    printer_end_line(printer);
    const size_t shown = MIN(processes->count, printer->report->site_limit);
    for (size_t i = 0; i < shown; i++)
        print_process(printer, &processes->items[i]);
    if (shown < processes->count)
        buffer_printf(&printer->text, "That is %zu of %s processes. ", shown,
                      grouped(processes->count).text);
    if (!printer->ranking->options.per_process)
        buffer_text(&printer->text,
                    "--per-process shows their sites apart, and --process=NAME picks some.");
    if (printer->text.size)
        printer_paragraph(printer, 0, STYLE_FAINT);
    buffer_char(printer->out, '\n');
}
