#include "coverage/report/llvm_table.h"

#include "base/path.h"
#include "coverage/ops/view.h"

enum {
    NARROWEST_NAME = 25,
    GOOD_PERCENT = 80,
};

/* The three columns of one measure: its total, what was missed, and the share that is covered. */
struct measure {
    const char *titles[3];
    int widths[3];
    size_t tally; /* its offset in a summary */
    bool paints_missed;
};

#define TALLY(name) offsetof(struct coverage_summary, name)

static const struct measure file_measures[] = {
    {{"Regions", "Missed Regions", "Cover"}, {12, 18, 10}, TALLY(regions), true},
    {{"Functions", "Missed Functions", "Executed"}, {12, 18, 10}, TALLY(functions), false},
    {{"Instantiations", "Missed Insts.", "Executed"}, {16, 16, 10}, TALLY(instantiations), false},
    {{"Lines", "Missed Lines", "Cover"}, {12, 18, 10}, TALLY(lines), true},
    {{"Branches", "Missed Branches", "Cover"}, {12, 18, 10}, TALLY(branches), true},
    {{"MC/DC Conditions", "Missed Conditions", "Cover"}, {20, 21, 10}, TALLY(mcdc), true},
    {.tally = 0},
};

static const struct measure function_measures[] = {
    {{"Regions", "Miss", "Cover"}, {10, 8, 8}, TALLY(regions), true},
    {{"Lines", "Miss", "Cover"}, {10, 8, 8}, TALLY(lines), true},
    {{"Branches", "Miss", "Cover"}, {10, 8, 8}, TALLY(branches), true},
    {{"MC/DC Conditions", "Miss", "Cover"}, {20, 8, 8}, TALLY(mcdc), true},
    {.tally = 0},
};

struct table {
    const struct painter *painter;
    const struct listing_options *options;
    const struct measure *measures;
    size_t name_width; /* which only grows from table to table */
};

struct row {
    struct span name;
    struct coverage_summary summary;
};

struct row_vector VECTOR_OF(struct row);

static bool is_shown(const struct table *table, const struct measure *measure)
{
    const struct listing_options *const options = table->options;
    if (measure->tally == TALLY(regions))
        return options->region_summary || table->measures == function_measures;
    if (measure->tally == TALLY(instantiations))
        return options->instantiation_summary;
    if (measure->tally == TALLY(branches))
        return options->branch_summary;
    return measure->tally != TALLY(mcdc) || options->mcdc_summary;
}

static void append_name(const struct table *table, struct span name)
{
    paint_text(table->painter, PAINT_NONE, name);
    if (name.size < table->name_width)
        buffer_repeat(table->painter->out, ' ', table->name_width - name.size);
}

static void append_divider(const struct table *table)
{
    const struct coverage_rules rules = table->painter->rules;
    const bool spans_hidden = rules.as_llvm && rules.release == COVERAGE_RELEASE_14;
    size_t width = table->name_width;
    for (const struct measure *measure = table->measures; measure->titles[0]; measure++)
        if (is_shown(table, measure) || (spans_hidden && measure->tally != TALLY(mcdc)))
            width += (size_t)(measure->widths[0] + measure->widths[1] + measure->widths[2]);
    buffer_repeat(table->painter->out, '-', width);
    buffer_char(table->painter->out, '\n');
}

static void append_header(const struct table *table, struct span first_title)
{
    append_name(table, first_title);
    for (const struct measure *measure = table->measures; measure->titles[0]; measure++)
        for (size_t i = 0; i < 3 && is_shown(table, measure); i++)
            buffer_printf(table->painter->out, "%*s", measure->widths[i], measure->titles[i]);
    buffer_char(table->painter->out, '\n');
    append_divider(table);
}

static enum paint paint_of(struct coverage_tally tally)
{
    if (tally.covered == tally.total)
        return PAINT_GREEN;
    return tally_percent(tally) >= (double)GOOD_PERCENT ? PAINT_YELLOW : PAINT_RED;
}

static void append_measure(const struct table *table, const struct measure *measure,
                           const struct coverage_summary *summary)
{
    const struct painter *const painter = table->painter;
    const struct coverage_tally tally =
        *(const struct coverage_tally *)((const char *)summary + measure->tally);
    const bool is_function = table->measures == function_measures;
    enum paint missed = measure->paints_missed ? paint_of(tally) : PAINT_NONE;
    if (painter->rules.as_llvm &&
        (measure->tally == TALLY(branches) || measure->tally == TALLY(mcdc)))
        missed = paint_of(summary->lines);

    buffer_printf(painter->out, "%*zu", measure->widths[0], (size_t)tally.total);
    paint_start(painter, missed);
    buffer_printf(painter->out, "%*zu", measure->widths[1], (size_t)(tally.total - tally.covered));
    paint_end(painter, missed);
    if (!tally.total && !is_function) {
        buffer_printf(painter->out, "%*s", measure->widths[2], "-");
        return;
    }
    const enum paint share = measure->paints_missed && !is_function ? missed : paint_of(tally);
    paint_start(painter, share);
    buffer_printf(painter->out, "%*.2f%%", measure->widths[2] - 1, tally_percent(tally));
    paint_end(painter, share);
}

static void append_row(const struct table *table, const struct row *row)
{
    append_name(table, row->name);
    for (const struct measure *measure = table->measures; measure->titles[0]; measure++)
        if (is_shown(table, measure))
            append_measure(table, measure, &row->summary);
    buffer_char(table->painter->out, '\n');
}

static struct error *append_path_row(const struct table *table, struct row row)
{
    AUTO(buffer) path = {0};
    path_join(&path, SPAN(""), row.name);
    if (row.name.size && row.name.data[row.name.size - 1] == '/')
        buffer_char(&path, '/');
    row.name = buffer_contents(&path);
    append_row(table, &row);
    return buffer_check(&path);
}

/* Adds the rows to `total`, which is the last row. */
static struct error *append_file_table(struct table *table, const struct row_vector *rows,
                                       struct row *total)
{
    bool has_empty = false;
    vector_for_each(row, rows) {
        table->name_width = MAX(table->name_width, row->name.size);
        coverage_summary_add(&total->summary, &row->summary);
        has_empty |= !row->summary.functions.total;
    }
    append_header(table, SPAN("Filename"));
    vector_for_each(row, rows)
        if (row->summary.functions.total)
            TRY(append_path_row(table, *row));
    if (has_empty)
        buffer_text(table->painter->out, table->options->has_function_filter
                                             ? ""
                                             : "\nFiles which contain no functions:\n");
    vector_for_each(row, rows)
        if (!row->summary.functions.total &&
            (!table->options->has_function_filter || row->summary.lines.total))
            TRY(append_path_row(table, *row));
    append_divider(table);
    TRY(append_path_row(table, *total));
    return buffer_check(table->painter->out);
}

static struct error *list_files(const struct coverage *coverage,
                                const struct covered_file_list *files, struct row_vector *rows)
{
    AUTO_FREE struct coverage_summary *summaries = calloc(files->count + 1, sizeof(*summaries));
    TRY_ALLOC(summaries);
    TRY(summarize_files(coverage, files, summaries));
    for (size_t i = 0; i < files->count; i++)
        TRY_ALLOC(vector_push(rows, (struct row){files->items[i]->path, summaries[i]}));
    return NULL;
}

/* The length of the folders that several paths all start with. */
static size_t common_folders(const struct row *rows, size_t count)
{
    size_t length = count > 1 ? rows[0].name.size : 0;
    for (size_t i = 1; i < count; i++) {
        size_t same = 0;
        while (same < MIN(length, rows[i].name.size) &&
               rows[i].name.data[same] == rows[0].name.data[same])
            same++;
        length = same;
    }
    while (length && rows[0].name.data[length - 1] != '/')
        length--;
    return length;
}

struct error *llvm_table_of_files(const struct painter *painter, const struct coverage *coverage,
                                  const struct covered_file_list *files,
                                  const struct listing_options *options)
{
    AUTO_FREE struct row_vector rows = {0};
    TRY(list_files(coverage, files, &rows));
    const size_t common = common_folders(rows.items, rows.count);
    vector_for_each(row, &rows)
        row->name = span_from(row->name, common);
    struct table table = {painter, options, file_measures, NARROWEST_NAME};
    return append_file_table(&table, &rows, &(struct row){.name = SPAN("TOTAL")});
}

struct error *llvm_table_of_functions(const struct painter *painter,
                                      const struct coverage *coverage,
                                      const struct covered_file_list *files,
                                      const struct listing_options *options)
{
    struct table table = {painter, options, function_measures, NARROWEST_NAME};
    AUTO(view) view = {0};
    vector_for_each(file, files) {
        vector_for_each(function, &(*file)->instantiations)
            if ((*function)->files[0] == *file)
                table.name_width = MAX(table.name_width, (*function)->display_name.size);
        buffer_text(painter->out, file == files->items ? "File '" : "\nFile '");
        paint_heading(painter, PAINT_NONE, (*file)->path, "':\n");
        append_header(&table, SPAN("Name"));
        struct row total = {.name = SPAN("TOTAL")};
        vector_for_each(function, &(*file)->instantiations) {
            if ((*function)->files[0] != *file)
                continue;
            TRY(view_function(&view, coverage, *function));
            append_row(&table, &(struct row){(*function)->display_name, view.summary});
            coverage_summary_add(&total.summary, &view.summary);
        }
        if (total.summary.functions.total) {
            append_divider(&table);
            append_row(&table, &total);
        }
    }
    return buffer_check(painter->out);
}

struct folder_tables {
    struct table table;
    folder_table_sink *sink;
    void *context;
};

/* Folders come before files, and each by its name alone, so "a/x" comes before "a-b/x". */
static int by_folder(const void *left, const void *right)
{
    struct span a = ((const struct row *)left)->name, b = ((const struct row *)right)->name;
    for (;;) {
        struct span a_name, b_name;
        const bool a_goes_on = span_cut(&a, '/', &a_name), b_goes_on = span_cut(&b, '/', &b_name);
        if (a_goes_on != b_goes_on)
            return a_goes_on ? -1 : 1;
        const int order = span_compare(a_name, b_name);
        if (order || !a_goes_on)
            return order;
    }
}

/* `files` are several, and `total` gets their common folder and their sum. */
static struct error *write_folder(struct folder_tables *tables, const struct row *files,
                                  size_t count, struct row *total)
{
    const size_t common = common_folders(files, count);
    AUTO_FREE struct row_vector rows = {0};
    for (size_t first = 0, end; first < count; first = end) {
        const struct span path = files[first].name;
        const char *const slash = memchr(path.data + common, '/', path.size - common);
        for (end = first + 1; slash && end < count; end++)
            if (!span_starts_with(files[end].name,
                                  span_slice(path, 0, (size_t)(slash - path.data) + 1)))
                break;
        struct row row = files[first];
        if (end - first > 1)
            TRY(write_folder(tables, &files[first], end - first, &row));
        row.name = span_from(row.name, common);
        TRY_ALLOC(vector_push(&rows, row));
    }
    *total = (struct row){.name = span_slice(files[0].name, 0, common)};
    tables->table.painter->out->size = 0;
    TRY(append_file_table(&tables->table, &rows, total));
    return tables->sink(tables->context, total->name);
}

struct error *llvm_tables_of_folders(const struct painter *painter, const struct coverage *coverage,
                                     const struct covered_file_list *files,
                                     const struct listing_options *options, folder_table_sink *sink,
                                     void *context)
{
    AUTO_FREE struct row_vector rows = {0};
    TRY(list_files(coverage, files, &rows));
    vector_sort(&rows, by_folder);
    struct folder_tables tables = {
        {painter, options, file_measures, NARROWEST_NAME}, sink, context};
    struct row total;
    return rows.count ? write_folder(&tables, rows.items, rows.count, &total) : NULL;
}
