/* Cobertura's XML, after its coverage-04.dtd: a package for each folder, a class for each file. */
#include "base/file.h"
#include "base/path.h"
#include "base/utf8.h"
#include "coverage/ops/view.h"
#include "coverage/report/project_report.h"
#include "object/demangle.h"

#include <inttypes.h>
#include <time.h>

struct cobertura_writer {
    const struct project *project;
    struct file_stream *stream;
    struct error *error;
    VECTOR(const struct project_file *) files; /* folder by folder */
    struct view view;
    VECTOR(struct coverage_tally) branches; /* by line */
    struct buffer name;
};

static void cobertura_writer_destroy(struct cobertura_writer *writer)
{
    vector_destroy(&writer->files);
    view_destroy(&writer->view);
    vector_destroy(&writer->branches);
    buffer_destroy(&writer->name);
}

/* XML has no way to write most control characters, or bytes that are not UTF-8. */
static void append_xml(struct buffer *out, struct span text)
{
    const unsigned char *const bytes = (const unsigned char *)text.data;
    for (size_t i = 0, length; i < text.size; i += MAX(length, (size_t)1)) {
        length = bytes[i] < 0x80 ? 1 : utf8_sequence_length(bytes + i, text.size - i);
        const struct span character = span_slice(text, i, length);
        if (bytes[i] && strchr("&<>\"\t\n\r", bytes[i]))
            buffer_printf(out, "&#%u;", bytes[i]);
        else if (length == 0 || bytes[i] < ' ' || span_equal(character, SPAN("\xef\xbf\xbe")) ||
                 span_equal(character, SPAN("\xef\xbf\xbf")))
            buffer_text(out, "\xef\xbf\xbd");
        else
            buffer_span(out, character);
    }
}

static void append_attribute(struct buffer *out, const char *name, struct span value)
{
    buffer_printf(out, " %s=\"", name);
    append_xml(out, value);
    buffer_char(out, '"');
}

static double rate(struct coverage_tally tally)
{
    return tally.total ? tally_percent(tally) / 100 : 1;
}

static void append_rates(struct buffer *out, struct coverage_tally lines,
                         struct coverage_tally branches)
{
    buffer_printf(out, " line-rate=\"%.6g\" branch-rate=\"%.6g\" complexity=\"0\"", rate(lines),
                  rate(branches));
}

static struct error *count_branches(struct cobertura_writer *writer,
                                    const struct view_branch_vector *branches)
{
    vector_for_each(branch, branches) {
        while (writer->branches.count <= branch->line)
            TRY_ALLOC(vector_push(&writer->branches, (struct coverage_tally){0}));
        struct coverage_tally *const tally = &writer->branches.items[branch->line];
        for (int side = 0; side < 2; side++) {
            tally->total += branch->branch->slots[side] != 0;
            tally->covered += view_branch_count(branch, side) > 0;
        }
    }
    return NULL;
}

static struct coverage_tally branches_on(const struct cobertura_writer *writer, uint32_t line)
{
    return line < writer->branches.count ? writer->branches.items[line]
                                         : (struct coverage_tally){0};
}

static void write_line(const struct cobertura_writer *writer, uint32_t line, uint64_t count)
{
    struct buffer *const out = &writer->stream->buffer;
    const struct coverage_tally branches = branches_on(writer, line);
    buffer_printf(out, "<line number=\"%u\" hits=\"%" PRIu64 "\" branch=\"%s\"", line, count,
                  branches.total ? "true" : "false");
    if (branches.total)
        buffer_printf(out, " condition-coverage=\"%" PRIu64 "%% (%" PRIu64 "/%" PRIu64 ")\"",
                      100 * branches.covered / branches.total, branches.covered, branches.total);
    buffer_text(out, "/>\n");
}

/* Readers count a line for each time that it is listed, so a method has only its first. */
static void write_method(struct cobertura_writer *writer, const struct project_file *file,
                         const struct function_group *group)
{
    const struct mapping *const mapping = group->members[0]->mapping;
    const uint32_t last = mapping_file_extent(mapping, mapping->main_id).end.line;
    struct coverage_tally lines = {0}, branches = {0};
    for (uint32_t line = group->start.line; line <= last; line++) {
        const bool ran = line_set_contains(&file->covered, line);
        lines.covered += ran && group->count;
        lines.total += ran || line_set_contains(&file->uncovered, line);
        branches.covered += branches_on(writer, line).covered;
        branches.total += branches_on(writer, line).total;
    }
    struct buffer *const out = &writer->stream->buffer;
    struct span symbol = group->members[0]->name;
    const char *const colon = memrchr(symbol.data, ':', symbol.size); /* ends a local one's file */
    if (colon)
        symbol = span_from(symbol, (size_t)(colon + 1 - symbol.data));
    writer->name.size = 0;
    demangle(symbol, DEMANGLE_SIGNATURE, &writer->name);
    buffer_text(out, "<method");
    append_attribute(out, "name", buffer_contents(&writer->name));
    append_attribute(out, "signature", SPAN(""));
    append_rates(out, lines, branches);
    buffer_printf(out,
                  "><lines><line number=\"%u\" hits=\"%" PRIu64 "\" branch=\"false\"/></lines>"
                  "</method>\n",
                  group->start.line, group->count);
}

static struct error *write_class(struct cobertura_writer *writer, const struct project_file *file)
{
    struct view *const view = &writer->view;
    TRY(view_file(view, writer->project->coverage, file->source));
    writer->branches.count = 0;
    TRY(count_branches(writer, &view->branches) ?: count_branches(writer, &view->macro_branches));

    struct buffer *const out = &writer->stream->buffer;
    buffer_text(out, "<class");
    append_attribute(out, "name", file->source->path);
    append_attribute(out, "filename", file->source->path);
    append_rates(out, file->summary.lines, file->summary.branches);
    buffer_text(out, ">\n<methods>\n");
    vector_for_each(group, &view->groups)
        write_method(writer, file, group);
    buffer_text(out, "</methods>\n<lines>\n");
    vector_for_each(run, &view->lines)
        for (uint32_t line = run->first; line <= run->last; line++)
            write_line(writer, line, run->count);
    buffer_text(out, "</lines>\n</class>\n");
    return buffer_check(&writer->name);
}

static struct span folder_of(const struct project_file *file)
{
    return path_folder(file->source->path);
}

static struct error *write_packages(struct cobertura_writer *writer)
{
    struct buffer *const out = &writer->stream->buffer;
    const struct project_file *const *const files = writer->files.items;
    for (size_t first = 0, end = 0; first < writer->files.count; first = end) {
        const struct span folder = folder_of(files[first]);
        struct coverage_summary sum = {0};
        while (end < writer->files.count && span_equal(folder_of(files[end]), folder))
            coverage_summary_add(&sum, &files[end++]->summary);
        buffer_text(out, "<package");
        append_attribute(out, "name", folder.size ? folder : SPAN("."));
        append_rates(out, sum.lines, sum.branches);
        buffer_text(out, ">\n<classes>\n");
        for (size_t i = first; i < end && file_stream_drain(writer->stream); i++)
            TRY(write_class(writer, files[i]));
        buffer_text(out, "</classes>\n</package>\n");
    }
    return NULL;
}

static void produce(void *context, struct file_stream *stream)
{
    struct cobertura_writer *const writer = context;
    const struct coverage_summary *const summary = &writer->project->summary;
    struct buffer *const out = &stream->buffer;
    writer->stream = stream;
    buffer_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage");
    append_rates(out, summary->lines, summary->branches);
    buffer_printf(out,
                  " lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64
                  "\" branches-covered=\"%" PRIu64 "\" branches-valid=\"%" PRIu64
                  "\" version=\"profmill\" timestamp=\"%jd\">\n<sources><source>",
                  summary->lines.covered, summary->lines.total, summary->branches.covered,
                  summary->branches.total, (intmax_t)time(NULL));
    append_xml(out, span_of(writer->project->root));
    buffer_text(out, "</source></sources>\n<packages>\n");
    writer->error = write_packages(writer);
    buffer_text(out, "</packages>\n</coverage>\n");
    out->failed |= writer->error != NULL; /* so that the old file stays */
}

static int compare_by_folder(const void *left, const void *right)
{
    const struct project_file *const a = *(const struct project_file *const *)left;
    const struct project_file *const b = *(const struct project_file *const *)right;
    return span_compare(folder_of(a), folder_of(b)) ?: COMPARE(a, b);
}

struct error *project_write_cobertura(const struct project *project, const char *path)
{
    AUTO(cobertura_writer) writer = {.project = project};
    vector_for_each(file, &project->files)
        TRY_ALLOC(vector_push(&writer.files, file));
    vector_sort(&writer.files, compare_by_folder);
    struct error *const error = file_replace_with_stream(path, produce, &writer);
    if (writer.error)
        error_free(error);
    return writer.error ?: error;
}
