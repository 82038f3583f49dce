#include "coverage/report/html_report.h"
#include "output/terminal.h"

extern const char coverage_page_script[];

struct page html_page(const struct html_report *report, const char *root)
{
    return (struct page){report->style.data, coverage_page_script, root};
}

static void write_tabs(const struct project *project, struct buffer *out)
{
    if (!project->revision && !project->tests.count)
        return;
    buffer_text(out, "<nav id=\"tabs\" class=\"segments\"><a href=\"#\">Files</a>");
    if (project->revision)
        buffer_text(out, "<a href=\"#view=patch\">Patch</a>");
    if (project->tests.count)
        buffer_text(out, "<a href=\"#view=tests\">Tests</a>");
    buffer_text(out, "</nav>\n");
}

static void write_header(const struct html_report *report, bool has_search, struct buffer *out)
{
    const struct listing_options *const listing = &report->listing;
    buffer_text(out, "<header><div><h1>Coverage <span id=\"title\">");
    page_text(out, span_of(listing->title ?: ""));
    buffer_text(out, "</span></h1><p id=\"overview\" class=\"faint\">");
    page_text(out, report->common_folder);
    if (report->common_folder.size && listing->created_time)
        buffer_text(out, " · ");
    page_text(out, span_of(listing->created_time ?: ""));
    buffer_text(out, "</p></div>\n");
    if (report->project)
        write_tabs(report->project, out);
    if (has_search)
        buffer_text(out, "<input id=\"search\" type=\"search\" hidden spellcheck=\"false\" "
                         "autocomplete=\"off\" aria-label=\"Search files and functions\" "
                         "placeholder=\"Search files and functions  ( / )\">");
    buffer_text(out, "</header>\n");
}

static void write_note(const char *start, const char *text, struct buffer *out)
{
    buffer_printf(out, "<p class=\"note\">%s", start);
    page_text(out, span_of(text));
    buffer_text(out, "</p>\n");
}

static void write_baseline(const struct baseline_summary *baseline, struct buffer *out)
{
    buffer_printf(out,
                  "<p id=\"baseline\" class=\"faint\">%s line%s lost and %s gained since the "
                  "baseline, which had ",
                  grouped(baseline->lost).text, plural(baseline->lost),
                  grouped(baseline->gained).text);
    html_tally(baseline->lines, out);
    buffer_text(out, "</p>\n");
}

static void write_notes(const struct project *project, struct buffer *out)
{
    if (project->baseline.path)
        write_baseline(&project->baseline, out);
    vector_for_each(note, &project->notes)
        write_note("", *note, out);
    vector_for_each(verdict, &project->verdicts)
        if (!verdict->passed)
            write_note("<strong>✗ Gate failed:</strong> ", verdict->reason, out);
    buffer_text(out, "<noscript><p class=\"note\">The sources in this page need JavaScript.</p>"
                     "</noscript>\n<p id=\"chosen-test\" class=\"note\" hidden></p>\n");
}

void html_begin(const struct html_report *report, const char *root, const struct html_file *file,
                struct buffer *out)
{
    AUTO(buffer) title = {0};
    if (file)
        buffer_printf(&title, "%.*s · ", SPAN_ARGS(file->path));
    if (report->listing.title)
        buffer_printf(&title, "%s · ", report->listing.title);
    buffer_text(&title, "Coverage");
    out->failed |= title.failed;
    const struct page page = html_page(report, root);
    page_begin(&page, buffer_contents(&title), out);
    write_header(report, !file, out);
    if (report->project)
        write_notes(report->project, out);

    /* The classes say what is shown at first. The project's page has more, behind its toggles. */
    const bool all_branches = report->listing.branches != BRANCHES_HIDDEN && !report->project;
    buffer_printf(out, "<main class=\"%s%s\">\n", report->listing.regions ? "regions " : "",
                  all_branches ? "branches" : "");
}

void html_end(const struct html_report *report, const char *root, struct buffer *out)
{
    const struct page page = html_page(report, root);
    buffer_text(out, "</main>\n");
    page_end(&page, out);
}
