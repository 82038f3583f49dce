/* The section of one source file: its heading, its functions, its listing, and its share of a
 * patch. */
#include "coverage/report/html_source.h"
#include "output/json.h"

#include <inttypes.h>

enum {
    CONTEXT_LINES = 3 /* around those of a patch */
};

/* A row of the table of functions. */
struct function_row {
    const struct instantiation *named_after;
    uint32_t line;
    uint64_t count;
    struct coverage_summary summary;
};

struct function_rows VECTOR_OF(struct function_row);

static bool is_shown(const struct html_writer *writer, const struct instantiation *function)
{
    return !writer->report->listing.has_function_filter || !function->is_filtered_out;
}

static void keep_best(struct coverage_tally *best, struct coverage_tally other)
{
    best->covered = MAX(best->covered, other.covered);
    best->total = MAX(best->total, other.total);
}

static struct error *add_best_of(struct html_writer *writer, const struct instantiation *function,
                                 struct coverage_summary *best)
{
    struct listing *const inner = html_inner_listing(&writer->listing);
    TRY_ALLOC(inner);
    TRY(view_function(&inner->view, writer->report->coverage, function));
    keep_best(&best->lines, inner->view.summary.lines);
    keep_best(&best->regions, inner->view.summary.regions);
    keep_best(&best->branches, inner->view.summary.branches);
    keep_best(&best->mcdc, inner->view.summary.mcdc);
    return NULL;
}

/* Without the union of the instantiations that are shown, a function counts as the best of them. */
static struct error *measure(struct html_writer *writer, const struct function_group *group,
                             struct function_row *row)
{
    struct coverage_tally *const members = &row->summary.instantiations;
    for (size_t i = 0; i < group->member_count; i++) {
        const struct instantiation *const member = group->members[i];
        if (!is_shown(writer, member))
            continue;
        row->named_after = row->named_after ?: member;
        row->count = saturating_add(row->count, instantiation_count(member));
        members->total++;
        members->covered += instantiation_count(member) > 0;
    }
    row->summary.functions = (struct coverage_tally){row->count > 0, 1};
    if (group->whole && members->total == group->member_count)
        return add_best_of(writer, group->whole, &row->summary);
    for (size_t i = 0; i < group->member_count; i++)
        if (is_shown(writer, group->members[i]))
            TRY(add_best_of(writer, group->members[i], &row->summary));
    return NULL;
}

static struct error *measure_functions(struct html_writer *writer, struct function_rows *rows)
{
    vector_for_each(group, &writer->listing.view.groups) {
        struct function_row row = {.line = group->start.line};
        TRY(measure(writer, group, &row));
        if (row.named_after)
            TRY_ALLOC(vector_push(rows, row));
    }
    return NULL;
}

static void write_cell(const struct html_writer *writer, struct coverage_tally tally)
{
    buffer_text(writer->out, "<td class=\"");
    buffer_text(writer->out, html_level(writer->report, tally));
    buffer_text(writer->out, "\">");
    html_tally(tally, writer->out);
    buffer_text(writer->out, "</td>");
}

static void write_function_row(struct html_writer *writer, const struct function_row *row,
                               struct json *search)
{
    struct buffer *const out = writer->out;
    const struct span name = html_name_of(writer, row->named_after);
    buffer_text(out, "<tr><td><a href=\"#L");
    buffer_decimal(out, row->line);
    buffer_text(out, "\"><code>");
    page_text(out, name);
    buffer_text(out, "</code></a>");
    const uint64_t others = row->summary.instantiations.total - 1;
    if (others)
        buffer_printf(out, " <span class=\"faint\">and %" PRIu64 " more</span>", others);
    buffer_text(out, "</td><td class=\"number");
    buffer_text(out, row->count ? "\">" : " low\">✗ ");
    html_count(writer, row->count);
    buffer_text(out, "</td>");
    write_cell(writer, row->summary.lines);
    if (writer->report->listing.branch_summary)
        write_cell(writer, row->summary.branches);
    if (writer->report->listing.region_summary)
        write_cell(writer, row->summary.regions);
    buffer_text(out, "</tr>\n");

    json_open_array(search, NULL);
    json_string(search, NULL, name);
    json_number(search, NULL, html_file_id(writer->report, writer->file));
    json_number(search, NULL, row->line);
    json_number(search, NULL, row->count > 0);
    json_close_array(search);
}

static void write_functions(struct html_writer *writer, const struct function_rows *rows)
{
    const struct listing_options *const options = &writer->report->listing;
    struct buffer *const out = writer->out;
    size_t unused = 0;
    vector_for_each(row, rows)
        unused += !row->count;
    buffer_printf(out, "<details class=\"functions\"><summary>%zu function%s", rows->count,
                  plural(rows->count));
    if (unused)
        buffer_printf(out, ", of which %zu never ran", unused);
    buffer_printf(out,
                  "</summary><table><thead><tr><th>Function</th><th class=\"number\">Calls</th>"
                  "<th>Lines</th>%s%s</tr></thead>\n",
                  options->branch_summary ? "<th>Branches</th>" : "",
                  options->region_summary ? "<th>Regions</th>" : "");
    struct json search = {.out = &writer->file->functions, .compact = true};
    vector_for_each(row, rows)
        write_function_row(writer, row, &search);
    buffer_text(out, "</table></details>\n");
}

/* Opens a link to the row of a file or a folder in the index. */
static void open_index_link(const char *attributes, const char *root, struct span path,
                            struct buffer *out)
{
    buffer_printf(out, "<a %shref=\"%s%s#at=", attributes, root ?: "", root ? "index.html" : "");
    page_url_path(out, path);
    buffer_text(out, "\">");
}

static void write_breadcrumbs(struct span path, const char *root, struct buffer *out)
{
    open_index_link("class=\"up\" ", root, path, out);
    buffer_text(out, "‹ Files</a><h2>");
    size_t start = 0;
    for (size_t end = 1; end < path.size; end++) {
        if (path.data[end - 1] != '/')
            continue;
        open_index_link("", root, span_slice(path, 0, end), out);
        page_text(out, span_slice(path, start, end - start));
        buffer_text(out, "</a>");
        start = end;
    }
    buffer_text(out, "<span>");
    page_text(out, span_from(path, start));
    buffer_text(out, "</span></h2>");
}

static void open_section(const struct html_writer *writer)
{
    const size_t id = html_file_id(writer->report, writer->file);
    buffer_text(writer->out, "<section class=\"file panel\" ");
    if (!writer->is_in_patch)
        buffer_printf(writer->out, "id=\"source-%zu\" ", id);
    buffer_printf(writer->out, "data-file=\"%zu\" data-path=\"", id);
    page_text(writer->out, writer->file->path);
    buffer_text(writer->out, "\"><div class=\"bar heading\">");
}

static void write_source_problem(const struct html_writer *writer)
{
    if (!writer->file->source_problem)
        return;
    buffer_text(writer->out, "<p class=\"note\">");
    page_text(writer->out, span_of(writer->file->source_problem->message));
    buffer_text(writer->out, "</p>\n");
}

static struct error *load_source(struct html_writer *writer)
{
    struct html_file *const file = writer->file;
    const struct line_run_vector *const runs = &writer->listing.view.lines;
    struct error *problem = source_text_load(&writer->text, file->covered->local_path);
    const uint32_t last = runs->count ? runs->items[runs->count - 1].last : 0;
    if (!problem && last > writer->text.lines.count)
        problem = error_new(ERROR_MISMATCH,
                            "%s has %zu line%s, but its code was compiled from at least %" PRIu32
                            ": it has changed since the build",
                            file->covered->local_path, writer->text.lines.count,
                            plural(writer->text.lines.count), last);
    if (problem == &error_no_memory)
        return problem;
    file->source_problem = problem;
    return NULL;
}

static struct error *write_matching_functions(struct html_writer *writer)
{
    struct listing *const inner = html_inner_listing(&writer->listing);
    TRY_ALLOC(inner);
    vector_for_each(group, &writer->listing.view.groups)
        for (size_t i = 0; i < group->member_count; i++) {
            if (!is_shown(writer, group->members[i]))
                continue;
            buffer_text(writer->out, "<h3>");
            page_text(writer->out, html_name_of(writer, group->members[i]));
            buffer_text(writer->out, "</h3>");
            TRY(html_function(writer, inner, group->members[i], true));
        }
    return NULL;
}

static struct error *write_hunks(struct html_writer *writer, const struct line_set *changed)
{
    for (size_t i = 0; i < changed->count; i++) {
        struct line_range hunk = changed->items[i];
        while (i + 1 < changed->count &&
               changed->items[i + 1].first - hunk.last <= 2 * CONTEXT_LINES + 1)
            hunk.last = changed->items[++i].last;
        hunk.first -= MIN(hunk.first, CONTEXT_LINES);
        hunk.last += MIN(UINT32_MAX - hunk.last, CONTEXT_LINES);
        TRY(html_lines(writer, &writer->listing, hunk, true));
    }
    return NULL;
}

static struct error *write_patch(struct html_writer *writer)
{
    struct html_file *const file = writer->file;
    struct buffer *const section = writer->out, *const out = &file->patch;
    writer->out = out;
    writer->is_in_patch = true;
    open_section(writer);
    buffer_printf(out, "<h2><a href=\"#source-%zu\">", html_file_id(writer->report, file));
    page_text(out, file->path);
    buffer_printf(out, "</a></h2><span class=\"push %s\">",
                  html_level(writer->report, file->totals.changed));
    html_tally(file->totals.changed, out);
    buffer_text(out, "</span></div>\n");
    write_source_problem(writer);
    struct error *const error = write_hunks(writer, &file->in_project->changed);
    buffer_text(out, "</section>\n");
    writer->out = section;
    writer->is_in_patch = false;
    return error ?: buffer_check(out);
}

struct error *html_file_section(struct html_writer *writer, struct html_file *file,
                                const char *root)
{
    const struct html_report *const report = writer->report;
    struct listing *const listing = &writer->listing;
    writer->file = file;
    TRY(view_file(&listing->view, report->coverage, file->covered));
    TRY(load_source(writer));
    AUTO_FREE struct function_rows rows = {0};
    TRY(measure_functions(writer, &rows));
    if (report->listing.has_function_filter)
        vector_for_each(row, &rows)
            coverage_summary_add(&file->totals.summary, &row->summary);
    else
        file->totals.summary = listing->view.summary;

    open_section(writer);
    write_breadcrumbs(file->path, root, writer->out);
    buffer_text(writer->out, "<div class=\"tools push\"></div></div>\n");
    html_totals_line(report, &file->totals, writer->out);
    write_source_problem(writer);
    if (rows.count)
        write_functions(writer, &rows);
    if (report->listing.has_function_filter) {
        TRY(write_matching_functions(writer));
    } else {
        TRY(html_prepare(writer, listing));
        TRY(html_lines(writer, listing, (struct line_range){1, UINT32_MAX}, true));
    }
    buffer_text(writer->out, "</section>\n");
    if (file->totals.changed.total)
        TRY(write_patch(writer));
    return buffer_check(&file->functions);
}
