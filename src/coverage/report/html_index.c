/* The cards with the totals, and the table of folders and files, which page/tree.js brings to life.
 */
#include "coverage/report/html_report.h"
#include "coverage/report/project_wording.h"
#include "output/terminal.h"

#include <inttypes.h>

struct column {
    const char *key, *title;
    size_t offset; /* of its tally in struct html_totals */
};

struct columns {
    struct column items[7];
    size_t count;
};

struct index {
    const struct html_report *report;
    struct columns columns;
    const char *root;
    struct buffer *out;
};

static struct coverage_tally tally_of(const struct html_totals *totals, const struct column *column)
{
    return *(const struct coverage_tally *)((const char *)totals + column->offset);
}

static struct columns columns_of(const struct html_report *report)
{
    const struct listing_options *const listing = &report->listing;
#define COLUMN(key, title, field)                       \
    {                                                   \
        key, title, offsetof(struct html_totals, field) \
    }
    const struct {
        struct column column;
        bool is_shown;
    } all[] = {
        {COLUMN("lines", "Lines", summary.lines), true},
        {COLUMN("changed", "Changed", changed), report->project && report->project->revision},
        {COLUMN("branches", "Branches", summary.branches), listing->branch_summary},
        {COLUMN("functions", "Functions", summary.functions), true},
        {COLUMN("instantiations", "Instantiations", summary.instantiations),
         listing->instantiation_summary},
        {COLUMN("regions", "Regions", summary.regions), listing->region_summary},
        {COLUMN("mcdc", "MC/DC", summary.mcdc), listing->mcdc_summary},
    };
#undef COLUMN
    struct columns columns = {0};
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (all[i].is_shown)
            columns.items[columns.count++] = all[i].column;
    return columns;
}

void html_tally(struct coverage_tally tally, struct buffer *out)
{
    if (!tally.total) {
        buffer_text(out, "–");
        return;
    }
    buffer_text(out, "<b>");
    buffer_text(out, tally_text(tally).text);
    buffer_text(out, "</b> <span>");
    buffer_decimal(out, tally.covered);
    buffer_char(out, '/');
    buffer_decimal(out, tally.total);
    buffer_text(out, "</span>");
}

const char *html_level(const struct html_report *report, struct coverage_tally tally)
{
    const double covered = 100 * (double)tally.covered, total = (double)tally.total;
    if (!tally.total)
        return "faint";
    if (covered >= report->options.high_watermark * total)
        return "high";
    return covered >= report->options.low_watermark * total ? "medium" : "low";
}

static void write_meter(struct coverage_tally tally, struct buffer *out)
{
    if (tally.total)
        buffer_printf(out, "<i class=\"meter\" style=\"--share:%d\"></i>",
                      (int)tally_percent(tally));
}

void html_totals_line(const struct html_report *report, const struct html_totals *totals,
                      struct buffer *out)
{
    const struct columns columns = columns_of(report);
    buffer_text(out, "<p class=\"totals\">");
    for (size_t i = 0; i < columns.count; i++) {
        const struct coverage_tally tally = tally_of(totals, &columns.items[i]);
        if (!tally.total)
            continue;
        buffer_printf(out, "<span class=\"%s\">%s ", html_level(report, tally),
                      columns.items[i].title);
        html_tally(tally, out);
        buffer_text(out, "</span> ");
    }
    buffer_text(out, "</p>\n");
}

static struct html_totals sum_of(const struct html_file *first, const struct html_file *end)
{
    struct html_totals sum = {0};
    for (const struct html_file *file = first; file != end; file++) {
        coverage_summary_add(&sum.summary, &file->totals.summary);
        sum.changed.covered += file->totals.changed.covered;
        sum.changed.total += file->totals.changed.total;
    }
    return sum;
}

static void write_cards(const struct index *index, const struct html_totals *totals)
{
    struct buffer *const out = index->out;
    buffer_text(out, "<div class=\"cards\">\n");
    for (size_t i = 0; i < index->columns.count; i++) {
        const struct coverage_tally tally = tally_of(totals, &index->columns.items[i]);
        buffer_printf(out, "<div class=\"card %s\"><span>%s</span><strong>",
                      html_level(index->report, tally), index->columns.items[i].title);
        if (tally.total)
            buffer_text(out, tally_text(tally).text);
        else
            buffer_text(out, "–");
        buffer_text(out, "</strong>");
        write_meter(tally, out);
        buffer_printf(out, "<span>%s of %s</span></div>\n", grouped(tally.covered).text,
                      grouped(tally.total).text);
    }
    buffer_text(out, "</div>\n");
}

/* Ends a row that has its name. */
static void write_figures(const struct index *index, const struct html_totals *totals)
{
    struct buffer *const out = index->out;
    const struct coverage_tally lines = totals->summary.lines;
    buffer_printf(out, "</th><td class=\"number\">%s</td>",
                  grouped(lines.total - lines.covered).text);
    for (size_t i = 0; i < index->columns.count; i++) {
        const struct coverage_tally tally = tally_of(totals, &index->columns.items[i]);
        buffer_printf(out, "<td class=\"%s\">", html_level(index->report, tally));
        html_tally(tally, out);
        write_meter(tally, out);
        buffer_text(out, "</td>");
    }
    buffer_text(out, "</tr>\n");
}

static void write_file_row(const struct index *index, const struct html_file *file, size_t offset,
                           unsigned depth)
{
    struct buffer *const out = index->out;
    const size_t id = html_file_id(index->report, file);
    buffer_printf(out,
                  "<tr data-depth=\"%u\" style=\"--depth:%u\" data-file=\"%zu\"%s%s><th><a href=\"",
                  depth, depth, id, file->has_uncovered_line ? " data-miss" : "",
                  file->has_partial_line ? " data-part" : "");
    if (index->root) {
        buffer_text(out, index->root);
        page_url_path(out, file->page_path);
    } else {
        buffer_printf(out, "#source-%zu", id);
    }
    buffer_text(out, "\">");
    page_text(out, span_from(file->path, offset));
    buffer_text(out, "</a>");
    if (file->in_project && file->in_project->lost.count)
        buffer_printf(out, " <span class=\"tag\">▼ %" PRIu64 " lost</span>",
                      line_set_size(&file->in_project->lost));
    write_figures(index, &file->totals);
}

size_t common_folder_size(struct span a, struct span b)
{
    size_t size = 0;
    for (size_t i = 0; i < MIN(a.size, b.size) && a.data[i] == b.data[i]; i++)
        if (a.data[i] == '/')
            size = i + 1;
    return size;
}

/*
 * The rows of files whose paths agree in their first `offset` bytes. A folder that holds nothing
 * but another folder shares its row.
 */
static void write_rows(const struct index *index, const struct html_file *file,
                       const struct html_file *end, size_t offset, unsigned depth)
{
    while (file != end) {
        if (!memchr(file->path.data + offset, '/', file->path.size - offset)) {
            write_file_row(index, file++, offset, depth);
            continue;
        }
        const struct html_file *after = file + 1;
        while (after != end && common_folder_size(file->path, after->path) > offset)
            after++;
        const size_t folder_size = common_folder_size(file->path, after[-1].path);
        const struct html_totals totals = sum_of(file, after);
        buffer_printf(index->out,
                      "<tr class=\"folder\" data-depth=\"%u\" style=\"--depth:%u\"><th>", depth,
                      depth);
        page_text(index->out, span_slice(file->path, offset, folder_size - offset));
        write_figures(index, &totals);
        write_rows(index, file, after, folder_size, depth + 1);
        file = after;
    }
}

static struct error *write_function_search(const struct html_file *first,
                                           const struct html_file *end, struct buffer *out)
{
    buffer_text(out, "<section id=\"functions\" class=\"panel\" hidden><div class=\"bar\">"
                     "<h2>Functions</h2><output></output></div><table><tbody></tbody></table>"
                     "</section>\n");
    AUTO(buffer) list = {0};
    buffer_char(&list, '[');
    for (const struct html_file *file = first; file != end; file++) {
        if (list.size > 1 && file->functions.size)
            buffer_char(&list, ',');
        buffer_span(&list, buffer_contents(&file->functions));
    }
    buffer_char(&list, ']');
    TRY(buffer_check(&list));
    return page_data(out, "function-list", buffer_contents(&list));
}

struct error *html_index(const struct html_report *report, const struct html_file *first,
                         size_t count, const char *root, struct buffer *out)
{
    const struct index index = {report, columns_of(report), root, out};
    const struct html_file *const end = count ? first + count : first;
    const struct html_totals totals = sum_of(first, end);
    buffer_text(out, "<div id=\"index\">\n");
    write_cards(&index, &totals);
    buffer_text(out, "<section class=\"panel\"><div class=\"bar\"><h2>Files</h2>"
                     "<output id=\"listed\"></output></div>\n<table id=\"tree\"><thead><tr>"
                     "<th data-key=\"name\">Name</th>"
                     "<th data-key=\"missed\" class=\"number\">Missed lines</th>");
    for (size_t i = 0; i < index.columns.count; i++)
        buffer_printf(out, "<th data-key=\"%s\">%s</th>", index.columns.items[i].key,
                      index.columns.items[i].title);
    buffer_text(out, "</tr></thead>\n<tbody>\n");
    write_rows(&index, first, end, 0, 0);
    buffer_text(out, "</tbody>\n<tfoot><tr><th>Totals");
    write_figures(&index, &totals);
    buffer_text(out, "</tfoot></table></section>\n");
    TRY(write_function_search(first, end, out));
    buffer_text(out, "</div>\n");
    return buffer_check(out);
}
