/* Memory over time in the report for a terminal: a small chart, and the spikes with their sites. */
#include "heap/ops/spikes.h"
#include "heap/report/printer.h"
#include "heap/report/wording.h"

enum {
    COLUMN_LIMIT = 57, /* so that a line fits 80 columns */
    LEAST_COLUMNS = 20,
    LEAST_MS = 20, /* a shorter run has no shape to show */
    LEVELS = 8,    /* of a character */
    CHART_LIMIT = 3,
    LEAST_SIZE_DIVISOR = 4, /* a process gets a chart if it has this part of the largest's size */
    LISTED_SPIKES = 10,
    LISTED_SITES = 3,
};

enum series {
    SERIES_LIVE,
    SERIES_MAPPED,
    SERIES_RESIDENT,
};

static uint64_t figure_of(const struct heap_point *point, enum series series)
{
    const uint64_t figures[] = {point->live_bytes, point->mapped_bytes, point->rss_bytes};
    return figures[series];
}

/* Each column gets the highest figure of its time, so that no spike is lost. Returns the highest.
 */
static uint64_t fill_columns(const struct heap_timeline *timeline, enum series series,
                             uint64_t *columns, size_t count)
{
    const struct heap_point *point = timeline->points.items;
    const struct heap_point *const end = point + timeline->points.count;
    const unsigned __int128 duration = (unsigned __int128)end[-1].ms + 1;
    uint64_t present = 0, highest = 0;
    for (size_t i = 0; i < count; i++) {
        columns[i] = 0;
        bool has_point = false;
        for (; point < end && (unsigned __int128)point->ms * count / duration <= i; point++) {
            if (series != SERIES_RESIDENT || point->rss_bytes)
                present = figure_of(point, series);
            columns[i] = MAX(columns[i], present);
            has_point = true;
        }
        if (!has_point)
            columns[i] = present;
        highest = MAX(highest, columns[i]);
    }
    return highest;
}

static void print_series(struct printer *printer, const struct heap_timeline *timeline,
                         enum series series, size_t count)
{
    static const char *const blocks[LEVELS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const titles[] = {"heap", "mapped", "resident"};
    uint64_t columns[COLUMN_LIMIT];
    const uint64_t highest = fill_columns(timeline, series, columns, count);
    const size_t rows = series == SERIES_LIVE ? 4 : 2;
    for (size_t row = rows; highest && row--;) {
        const bool is_top = row + 1 == rows;
        buffer_printf(printer->out, "%*s %-8s", PRINTER_AMOUNT_WIDTH - 1,
                      is_top ? in_bytes(highest).text : "", is_top ? titles[series] : "");
        buffer_char(printer->out, '|');
        printer_style(printer, series == SERIES_LIVE ? STYLE_CYAN : STYLE_FAINT);
        for (size_t i = 0; i < count; i++) {
            const size_t level =
                (size_t)(((unsigned __int128)columns[i] * rows * LEVELS + highest - 1) / highest);
            buffer_text(printer->out,
                        blocks[MIN(level - MIN(level, row * LEVELS), (size_t)LEVELS)]);
        }
        printer_end_line(printer);
    }
}

static void print_chart(struct printer *printer, const struct heap_process *process)
{
    const struct heap_timeline *const timeline = &process->timeline;
    const size_t width = printer->report->terminal.width ?: SIZE_MAX;
    const size_t count = MIN((size_t)COLUMN_LIMIT,
                             MAX(width, (size_t)PRINTER_MARGIN + LEAST_COLUMNS) - PRINTER_MARGIN);
    buffer_text(&printer->text, "Memory over time");
    if (printer->ranking->profile.processes.count > 1) {
        buffer_text(&printer->text, ", in ");
        heap_describe_process(process, &printer->text);
    }
    printer_paragraph(printer, 0, STYLE_FAINT);
    for (enum series series = SERIES_LIVE; series <= SERIES_RESIDENT; series++)
        print_series(printer, timeline, series, count);
    buffer_printf(printer->out, "%*s0%*s\n\n", PRINTER_MARGIN, "", (int)count - 1,
                  heap_moment_text(timeline->points.items[timeline->points.count - 1].ms).text);
}

static void print_spike(struct printer *printer, const struct heap_timeline *timeline,
                        const struct heap_spike *spike)
{
    buffer_printf(printer->out, "%*s %-8sat %s", PRINTER_AMOUNT_WIDTH - 1,
                  in_bytes(spike->bytes).text, spike->is_mapped ? "mapped" : "heap",
                  heap_moment_text(timeline->points.items[spike->point].ms).text);
    printer_end_line(printer);
    for (size_t i = 0; i < MIN(spike->site_count, (size_t)LISTED_SITES); i++) {
        buffer_printf(printer->out, "%*s%-10s ", PRINTER_MARGIN - 1, "",
                      in_bytes(spike->sites[i].bytes).text);
        printer_frame(printer, printer->ranking->sites.items[spike->sites[i].site].stack,
                      PRINTER_MARGIN + 10, STYLE_PLAIN);
    }
}

static void print_spikes(struct printer *printer, const struct heap_timeline *timeline)
{
    struct heap_spikes spikes;
    heap_spikes_find(printer->ranking, timeline, &spikes);
    if (!spikes.count)
        return;
    buffer_text(&printer->text, "Spikes");
    if (spikes.count > LISTED_SPIKES)
        buffer_printf(&printer->text, ", the %d largest", LISTED_SPIKES);
    printer_paragraph(printer, 0, STYLE_FAINT);
    heap_spikes_keep(&spikes, LISTED_SPIKES);
    for (size_t i = 0; i < spikes.count; i++)
        print_spike(printer, timeline, &spikes.items[i]);
    buffer_char(printer->out, '\n');
}

void heap_print_timeline(struct printer *printer)
{
    const struct heap_processes *const processes = &printer->ranking->profile.processes;
    size_t charts = 0;
    for (size_t i = 0; i < processes->count && charts < CHART_LIMIT; i++) {
        const struct heap_process *const process = &processes->items[i];
        if (!process->timeline.points.count || process->duration_ms < LEAST_MS ||
            heap_process_size(process) < heap_process_size(processes->items) / LEAST_SIZE_DIVISOR)
            continue;
        print_chart(printer, process);
        print_spikes(printer, &process->timeline);
        charts++;
    }
}
