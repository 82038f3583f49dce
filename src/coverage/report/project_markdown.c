/* A summary in GitHub's Markdown. Its lists are cut short, since GitHub takes at most 1 MiB. */
#include "base/file.h"
#include "coverage/report/project_report.h"
#include "coverage/report/project_wording.h"

#include <stdio.h>

enum {
    ITEM_LIMIT = 200,
    FILE_LIMIT = 2000,
    RANGES_WIDTH = 60,
};

static void append_prose(struct buffer *out, const char *text)
{
    AUTO(buffer) harmless = {0};
    terminal_text(&(struct terminal){0}, span_of(text), 0, &harmless);
    for (size_t i = 0; i < harmless.size; i++) {
        if (strchr("\\`*_[]<>&|~$#!@", harmless.data[i]))
            buffer_char(out, '\\');
        buffer_char(out, harmless.data[i]);
    }
    out->failed |= harmless.failed;
}

/* A code span ends at a run of as many backticks as it starts with. In a table, "|" ends it too. */
static void append_code(struct buffer *out, struct span text, const char *suffix, bool in_table)
{
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < text.size; i++) {
        run = text.data[i] == '`' ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    buffer_repeat(out, '`', longest + 1);
    buffer_repeat(out, ' ', longest > 0);
    for (struct span part; text.size;) {
        const bool has_bar = span_cut(&text, '|', &part);
        terminal_text(&(struct terminal){0}, part, 0, out);
        if (has_bar)
            buffer_text(out, in_table ? "\\|" : "|");
    }
    buffer_text(out, suffix);
    buffer_repeat(out, ' ', longest > 0);
    buffer_repeat(out, '`', longest + 1);
}

static void write_header(const struct table_columns *columns, bool lists_files, struct buffer *out)
{
    buffer_text(out, lists_files ? "| File |" : "|");
    for (size_t i = 0; i < columns->count; i++)
        buffer_printf(out, " %s |", columns->items[i].title);
    buffer_text(out, lists_files ? " Uncovered lines |\n|:--|" : "\n|");
    for (size_t i = 0; i < columns->count; i++)
        buffer_text(out, "--:|");
    buffer_text(out, lists_files ? ":--|\n" : "\n");
}

static void write_cell(struct coverage_tally tally, struct buffer *out)
{
    buffer_printf(out, " %s ", tally_text(tally).text);
    if (tally.total)
        buffer_printf(out, "(%s/%s) ", grouped(tally.covered).text, grouped(tally.total).text);
    buffer_char(out, '|');
}

static void write_totals(const struct project *project, const struct table_columns *columns,
                         struct buffer *out)
{
    buffer_text(out, "## Coverage of ");
    append_prose(out, project->title);
    buffer_text(out, "\n\n");
    write_header(columns, false, out);
    buffer_char(out, '|');
    for (size_t i = 0; i < columns->count; i++)
        write_cell(project_tally(project, columns->items[i].metric), out);
    buffer_text(out, project->verdicts.count + project->notes.count ? "\n\n" : "\n");
    vector_for_each(verdict, &project->verdicts)
        buffer_printf(out, "- **Gate on %s %s:** %s\n", verdict->metric,
                      verdict->passed ? "passed" : "failed", verdict->reason);
    vector_for_each(note, &project->notes) {
        buffer_text(out, "- **Warning:** ");
        append_prose(out, *note);
        buffer_char(out, '\n');
    }
}

static bool start_item(size_t *count, const char *heading, struct buffer *out)
{
    if (++*count == 1)
        buffer_printf(out, "\n%s:\n\n", heading);
    if (*count <= ITEM_LIMIT)
        buffer_text(out, "- ");
    return *count <= ITEM_LIMIT;
}

static void end_list(size_t count, struct buffer *out)
{
    if (count > ITEM_LIMIT)
        buffer_printf(out, "- and %s more\n", grouped(count - ITEM_LIMIT).text);
}

/* `field` is the offset of a line set in each file. */
static void write_lines(const struct project *project, size_t field, const char *heading,
                        struct buffer *out)
{
    size_t count = 0;
    vector_for_each(file, &project->files) {
        const struct line_set *const lines = (const void *)((const char *)file + field);
        vector_for_each(range, lines) {
            for (uint32_t line = range->first; line <= range->last; line++) {
                if (!start_item(&count, heading, out))
                    continue;
                char suffix[16];
                snprintf(suffix, sizeof(suffix), ":%u", line);
                append_code(out, file->source->path, suffix, false);
                buffer_char(out, '\n');
            }
        }
    }
    end_list(count, out);
}

static void write_patch(const struct project *project, struct buffer *out)
{
    buffer_text(out, "\n### Changed since ");
    append_code(out, span_of(project->revision), "", false);
    buffer_text(out, ": ");
    append_patch_verdict(project, out);
    buffer_char(out, '\n');
    write_lines(project, offsetof(struct project_file, changed_uncovered), "Not covered", out);
    size_t count = 0;
    vector_for_each(test, &project->tests) {
        if (test->changed_lines && start_item(&count, "Tests that reach the patch", out)) {
            append_code(out, test->name, "", false);
            buffer_char(out, '\n');
        }
    }
    end_list(count, out);
}

static void write_baseline(const struct project *project, struct buffer *out)
{
    buffer_text(out, "\n### Since the baseline: ");
    append_baseline_verdict(project, out);
    buffer_char(out, '\n');
    write_lines(project, offsetof(struct project_file, lost), "Lost", out);
    write_lines(project, offsetof(struct project_file, gained), "Gained", out);
}

static void write_files(const struct project *project, const struct table_columns *columns,
                        struct buffer *out)
{
    const size_t count = project->files.count;
    buffer_printf(out, "\n<details><summary>%s file%s", grouped(count).text, plural(count));
    if (count > FILE_LIMIT)
        buffer_printf(out, ", of which the first %s are listed", grouped(FILE_LIMIT).text);
    buffer_text(out, "</summary>\n\n");
    write_header(columns, true, out);
    for (size_t i = 0; i < MIN(count, (size_t)FILE_LIMIT); i++) {
        const struct project_file *const file = &project->files.items[i];
        buffer_text(out, "| ");
        append_code(out, file->source->path, "", true);
        buffer_text(out, " |");
        for (size_t column = 0; column < columns->count; column++)
            write_cell(file_tally(file, columns->items[column].metric), out);
        buffer_char(out, ' ');
        append_uncovered_ranges(file, RANGES_WIDTH, out);
        buffer_text(out, " |\n");
    }
    buffer_text(out, "\n</details>\n");
}

struct error *project_write_markdown(const struct project *project, const char *path)
{
    const struct table_columns columns = table_columns_of(project);
    AUTO(buffer) out = {0};
    write_totals(project, &columns, &out);
    if (project->revision)
        write_patch(project, &out);
    if (project->baseline.path)
        write_baseline(project, &out);
    write_files(project, &columns, &out);
    return file_replace_with_buffer(path, &out);
}
