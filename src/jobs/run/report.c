#include "jobs/run/report.h"

#include "output/terminal.h"

static void report_losses(const struct collector *collector, struct buffer *out)
{
    const struct {
        size_t count;
        const char *one, *many;
    } losses[] = {
        {collector->spool.tally.silent, "process that wrote nothing",
         "processes that wrote nothing"},
        {collector->spool.tally.running, "process that still runs", "processes that still run"},
        {collector->empty + collector->damaged, "damaged file", "damaged files"},
        {collector->refused, "file that does not merge", "files that do not merge"},
    };
    const size_t start = out->size;
    for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
        if (losses[i].count)
            buffer_printf(out, "%s%s %s", out->size == start ? "; lost: " : ", ",
                          grouped(losses[i].count).text,
                          losses[i].count == 1 ? losses[i].one : losses[i].many);
    if (out->size == start)
        buffer_text(out, "; no loss seen");
}

void report_collection(const struct collector *collector, const char *output, struct buffer *out)
{
    const size_t processes = collector->spool.tally.writers, binaries = collector->binaries.count;
    buffer_printf(out, "wrote %s from %s process%s and %s binar%s", output, grouped(processes).text,
                  processes == 1 ? "" : "es", grouped(binaries).text, binaries == 1 ? "y" : "ies");
    report_losses(collector, out);
}
