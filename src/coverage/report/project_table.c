/* The table for a terminal: a tree of folders and files, then the patch and the baseline. */
#include "base/file.h"
#include "coverage/report/project_report.h"
#include "coverage/report/project_wording.h"

#include <stdio.h>

enum {
    GAP = 2,
    INDENT = 2,
    PERCENT_WIDTH = 6,
    LEAST_NAME_WIDTH = 16,
    LEAST_RANGES_WIDTH = 15,
    GOOD_PERCENT = 90,
    FAIR_PERCENT = 60,
};

struct row {
    struct span name;
    size_t indent;
    const struct project_file *file; /* NULL for a folder */
    struct coverage_tally tallies[METRIC_COUNT];
};

struct table {
    const struct project *project;
    struct terminal terminal;
    struct table_columns columns;
    VECTOR(struct row) rows;

    size_t name_width, widths[METRIC_COUNT], ranges_width;
    bool has_fractions, has_ranges;
    struct buffer out;
};

static void table_destroy(struct table *table)
{
    vector_destroy(&table->rows);
    buffer_destroy(&table->out);
}

static struct span path_at(const struct table *table, size_t index)
{
    return table->project->files.items[index].source->path;
}

/* Without a width there is room for whole paths, which a search through a log needs. */
static struct error *add_row(struct table *table, struct span path, size_t parent_size,
                             size_t depth, size_t first, size_t end)
{
    struct row row = {.name = span_from(path, table->terminal.width ? parent_size : 0),
                      .indent = MIN(depth * INDENT, (size_t)LEAST_NAME_WIDTH / 2)};
    if (first < end && span_equal(path, path_at(table, first)))
        row.file = &table->project->files.items[first];
    for (size_t i = first; i < end; i++) {
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            const struct coverage_tally tally = file_tally(&table->project->files.items[i], metric);
            row.tallies[metric].covered += tally.covered;
            row.tallies[metric].total += tally.total;
        }
    }
    TRY_ALLOC(vector_push(&table->rows, row));
    return NULL;
}

/* The deepest folder of both paths, with its slash. */
static struct span common_folder(struct span a, struct span b)
{
    size_t size = 0;
    for (size_t i = 0; i < MIN(a.size, b.size) && a.data[i] == b.data[i]; i++)
        if (a.data[i] == '/')
            size = i + 1;
    return span_slice(a, 0, size);
}

/* The files from `first` to `end` lie in one folder, whose path has `parent_size` bytes. */
static struct error *add_rows(struct table *table, size_t first, size_t end, size_t parent_size,
                              size_t depth)
{
    for (size_t next; first < end; first = next) {
        const struct span path = path_at(table, first);
        const char *const slash = memchr(path.data + parent_size, '/', path.size - parent_size);
        next = first + 1;
        if (!slash) {
            TRY(add_row(table, path, parent_size, depth, first, next));
            continue;
        }
        const struct span child = span_slice(path, 0, (size_t)(slash + 1 - path.data));
        while (next < end && span_starts_with(path_at(table, next), child))
            next++;
        const struct span folder = common_folder(path, path_at(table, next - 1));
        TRY(add_row(table, folder, parent_size, depth, first, next));
        TRY(add_rows(table, first, next, folder.size, depth + 1));
    }
    return NULL;
}

static size_t characters(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

static size_t fraction_width(const struct table *table, enum metric metric)
{
    const struct coverage_tally total = project_tally(table->project, metric);
    return (size_t)snprintf(NULL, 0, " %ju/%ju", (uintmax_t)total.covered, (uintmax_t)total.total);
}

/* Returns the width of all columns of numbers. */
static size_t size_columns(struct table *table)
{
    size_t sum = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct table_column *const column = &table->columns.items[i];
        const size_t fraction = table->has_fractions ? fraction_width(table, column->metric) : 0;
        table->widths[i] = MAX(strlen(column->title), PERCENT_WIDTH + fraction);
        sum += GAP + table->widths[i];
    }
    return sum;
}

/* As room runs out, the fractions go, then the middles of names, the ranges, and columns. */
static void lay_out(struct table *table)
{
    vector_for_each(row, &table->rows)
        table->name_width = MAX(table->name_width, row->indent + characters(row->name));
    table->has_fractions = table->has_ranges = true;
    const size_t width = table->terminal.width, ranges = GAP + LEAST_RANGES_WIDTH;
    size_t numbers = size_columns(table);
    if (width == 0)
        return;
    table->has_fractions = table->name_width + numbers + 2 * ranges <= width;
    numbers = size_columns(table);
    const size_t least_name = MIN(table->name_width, (size_t)LEAST_NAME_WIDTH);
    table->has_ranges = least_name + numbers + ranges <= width;
    while (table->columns.count > 1 && least_name + numbers > width) {
        table->columns.count--;
        numbers = size_columns(table);
    }
    const size_t others = numbers + (table->has_ranges ? ranges : 0);
    table->name_width = MIN(table->name_width, MAX(width, others + least_name) - others);
    if (table->has_ranges)
        table->ranges_width = width - table->name_width - numbers - GAP;
}

static void print_name(struct table *table, struct span name, size_t indent)
{
    struct buffer *const out = &table->out;
    const size_t start = out->size;
    if (table->terminal.width && characters(name) + indent > table->name_width)
        indent = MIN(indent, table->name_width - LEAST_NAME_WIDTH);
    buffer_repeat(out, ' ', indent);
    terminal_text(&(struct terminal){.width = table->name_width}, name, indent, out);
    const size_t used = characters(span_from(buffer_contents(out), start));
    buffer_repeat(out, ' ', table->name_width - MIN(used, table->name_width));
}

static enum style style_of(struct coverage_tally tally)
{
    if (tally.total == 0)
        return STYLE_FAINT;
    if (tally_percent(tally) >= (double)GOOD_PERCENT)
        return STYLE_GREEN;
    return tally_percent(tally) >= (double)FAIR_PERCENT ? STYLE_YELLOW : STYLE_RED;
}

static void print_cell(struct table *table, struct coverage_tally tally, int width)
{
    struct buffer *const out = &table->out;
    terminal_style(&table->terminal, style_of(tally), out);
    buffer_printf(out, "%*s", GAP + (table->has_fractions ? PERCENT_WIDTH : width),
                  tally_text(tally).text);
    if (!table->has_fractions)
        return;
    char fraction[48] = "";
    if (tally.total)
        snprintf(fraction, sizeof(fraction), "%ju/%ju", (uintmax_t)tally.covered,
                 (uintmax_t)tally.total);
    terminal_style(&table->terminal, STYLE_FAINT, out);
    buffer_printf(out, "%*s", width - PERCENT_WIDTH, fraction);
}

static void end_line(struct table *table)
{
    struct buffer *const out = &table->out;
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    terminal_style(&table->terminal, STYLE_PLAIN, out);
    buffer_char(out, '\n');
}

static void print_rows(struct table *table)
{
    struct buffer *const out = &table->out;
    terminal_style(&table->terminal, STYLE_BOLD, out);
    print_name(table, SPAN("File"), 0);
    for (size_t i = 0; i < table->columns.count; i++)
        buffer_printf(out, "%*s", (int)(GAP + table->widths[i]), table->columns.items[i].title);
    if (table->has_ranges)
        buffer_printf(out, "%*sUncovered lines", GAP, "");
    end_line(table);
    vector_for_each(row, &table->rows) {
        terminal_style(&table->terminal, row->file ? STYLE_PLAIN : STYLE_BOLD, out);
        print_name(table, row->name, row->indent);
        for (size_t i = 0; i < table->columns.count; i++)
            print_cell(table, row->tallies[table->columns.items[i].metric], (int)table->widths[i]);
        if (row->file && row->file->uncovered.count && table->has_ranges) {
            terminal_style(&table->terminal, STYLE_PLAIN, out);
            buffer_repeat(out, ' ', GAP);
            append_uncovered_ranges(row->file, table->ranges_width, out);
        }
        end_line(table);
    }
}

/* Whole, even if it wraps: it is there to be copied. */
static void print_whole(struct table *table, struct span text)
{
    terminal_text(&(struct terminal){0}, text, 0, &table->out);
}

static void print_heading(struct table *table, const char *words, const char *name)
{
    buffer_char(&table->out, '\n');
    terminal_style(&table->terminal, STYLE_BOLD, &table->out);
    buffer_text(&table->out, words);
    print_whole(table, span_of(name));
    buffer_text(&table->out, ": ");
}

/* In the form of a compiler's messages, which editors can jump to. */
static void print_lines(struct table *table, const struct project_file *file,
                        const struct line_set *lines, const char *what)
{
    vector_for_each(range, lines) {
        for (uint32_t line = range->first; line <= range->last; line++) {
            print_whole(table, file->source->path);
            buffer_printf(&table->out, ":%u: %s\n", line, what);
        }
    }
}

static void print_patch(struct table *table)
{
    const struct project *const project = table->project;
    print_heading(table, "Changed since ", project->revision);
    append_patch_verdict(project, &table->out);
    end_line(table);
    vector_for_each(file, &project->files)
        print_lines(table, file, &file->changed_uncovered, "changed, and not covered");
    if (project->tests.count == 0)
        return;
    size_t count = 0;
    vector_for_each(test, &project->tests)
        count += test->changed_lines > 0;
    print_heading(table, "Tests that reach the patch", "");
    buffer_printf(&table->out, "%s of %s", grouped(count).text, grouped(project->tests.count).text);
    end_line(table);
    vector_for_each(test, &project->tests) {
        if (test->changed_lines) {
            print_whole(table, test->name);
            buffer_printf(&table->out, "  (%s line%s)\n", grouped(test->changed_lines).text,
                          plural(test->changed_lines));
        }
    }
}

static void print_baseline(struct table *table)
{
    const struct project *const project = table->project;
    print_heading(table, "Since ", project->baseline.path);
    append_baseline_verdict(project, &table->out);
    end_line(table);
    vector_for_each(file, &project->files)
        print_lines(table, file, &file->lost, "lost");
    vector_for_each(file, &project->files)
        print_lines(table, file, &file->gained, "gained");
}

struct error *project_write_table(const struct project *project, struct terminal terminal,
                                  const char *path)
{
    AUTO(table)
    table = {.project = project, .terminal = terminal, .columns = table_columns_of(project)};
    TRY(add_rows(&table, 0, project->files.count, 0, 0));
    TRY(add_row(&table, SPAN("Total"), 0, 0, 0, project->files.count));
    lay_out(&table);
    print_rows(&table);
    if (project->baseline.path)
        print_baseline(&table);
    if (project->revision)
        print_patch(&table);
    return file_replace_with_buffer(path, &table.out);
}
