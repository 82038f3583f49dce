/*
 * Readers of lcov add up all records of a file. So with tests, each test's record gives 1 to the
 * lines that it ran, and a last record without a name has the rest of each count, the functions,
 * the branches and the totals.
 */
#include "base/hash.h"
#include "coverage/report/lcov.h"
#include "coverage/report/ordered_output.h"
#include "coverage/report/project_report.h"

#include <ctype.h>

struct lcov_writer {
    const struct project *project;
    VECTOR(struct span) headers; /* each test's "TN:" line */
    struct arena arena;
};

struct line_entry {
    size_t offset;     /* of this line's text, or of the next that has any */
    int64_t test_step; /* how many more tests ran this line than the one before */
};

/* "DA:LINE,1" for each line of a file that ran, so that a test's range is one copy. */
struct file_entries {
    struct buffer text;
    VECTOR(struct line_entry) lines;
};

static void lcov_writer_destroy(struct lcov_writer *writer)
{
    vector_destroy(&writer->headers);
    arena_destroy(&writer->arena);
}

static void file_entries_destroy(struct file_entries *entries)
{
    buffer_destroy(&entries->text);
    vector_destroy(&entries->lines);
}

/* lcov allows only letters, digits and "_" in a name. */
static void append_name(struct buffer *out, struct span name)
{
    const size_t start = out->size;
    bool after_other = false;
    for (size_t i = 0; i < name.size; i++) {
        const bool is_allowed = isalnum((unsigned char)name.data[i]) || name.data[i] == '_';
        if (is_allowed && after_other && out->size > start)
            buffer_char(out, '_');
        if (is_allowed)
            buffer_char(out, name.data[i]);
        after_other = !is_allowed;
    }
    if (out->size == start)
        buffer_text(out, "test");
}

static struct error *name_tests(struct lcov_writer *writer)
{
    AUTO(map) taken = {0};
    AUTO(buffer) header = {0};
    vector_for_each(test, &writer->project->tests) {
        header.size = 0;
        buffer_text(&header, "TN:");
        append_name(&header, test->name);
        for (size_t unused;
             !header.failed && map_find(&taken, hash_span(buffer_contents(&header)), &unused);)
            buffer_printf(&header, "_%zu", writer->headers.count + 1);
        TRY_ALLOC(map_add(&taken, hash_span(buffer_contents(&header)), 0));
        buffer_char(&header, '\n');
        TRY(buffer_check(&header));
        const struct span copy = arena_copy_span(&writer->arena, buffer_contents(&header));
        TRY_ALLOC(copy.data && vector_push(&writer->headers, copy));
    }
    return NULL;
}

static struct error *format_entries(struct file_entries *entries, const struct line_set *covered)
{
    vector_for_each(range, covered) {
        for (uint32_t line = range->first; line <= range->last + 1; line++) {
            while (entries->lines.count <= line)
                TRY_ALLOC(vector_push(&entries->lines, (struct line_entry){entries->text.size, 0}));
            if (line > range->last)
                break;
            buffer_text(&entries->text, "DA:");
            buffer_decimal(&entries->text, line);
            buffer_text(&entries->text, ",1\n");
        }
    }
    return buffer_check(&entries->text);
}

static void append_test_lines(struct file_entries *entries, const struct test_lines *test,
                              struct buffer *out)
{
    for (size_t i = 0; i < test->range_count; i++) {
        struct line_entry *const first = &entries->lines.items[test->ranges[i].first];
        struct line_entry *const end = &entries->lines.items[test->ranges[i].last + 1];
        buffer_bytes(out, entries->text.data + first->offset, end->offset - first->offset);
        first->test_step++;
        end->test_step--;
    }
}

static struct error *append_rest(const struct coverage *coverage,
                                 const struct file_entries *entries, struct view view,
                                 struct buffer *out)
{
    AUTO_FREE struct line_run_vector rest = {0};
    uint64_t tests = 0;
    size_t next = 0;
    vector_for_each(run, &view.lines) {
        for (uint32_t line = run->first; line <= run->last; line++) {
            while (next <= line && next < entries->lines.count)
                tests += (uint64_t)entries->lines.items[next++].test_step;
            const uint64_t count = run->count - MIN(tests, run->count);
            TRY_ALLOC(vector_push(&rest, (struct line_run){line, line, count}));
        }
    }
    view.lines = rest;
    buffer_text(out, "TN:\n");
    return lcov_write_record(out, coverage, &view, &(struct lcov_options){0});
}

static struct error *write_file(void *context, size_t index, struct output_part *part)
{
    const struct lcov_writer *const writer = context;
    const struct project_file *const file = &writer->project->files.items[index];
    AUTO(file_entries) entries = {0};
    TRY(format_entries(&entries, &file->covered));
    TRY(view_file(&part->view, writer->project->coverage, file->source));
    vector_for_each(test, &file->tests) {
        buffer_span(&part->text, writer->headers.items[test->test]);
        lcov_start_record(&part->text, file->source);
        append_test_lines(&entries, test, &part->text);
        buffer_text(&part->text, "end_of_record\n");
        TRY(output_part_drain(part));
    }
    return append_rest(writer->project->coverage, &entries, part->view, &part->text);
}

struct error *project_prepare_lcov(const struct project *project, struct project_file *file,
                                   const struct view *view)
{
    return lcov_write_record(&file->lcov_record, project->coverage, view,
                             &(struct lcov_options){0});
}

static void join_records(void *context, struct file_stream *stream)
{
    const struct project *const project = context;
    for (size_t i = 0; i < project->files.count && file_stream_drain(stream); i++)
        buffer_span(&stream->buffer, buffer_contents(&project->files.items[i].lcov_record));
}

struct error *project_write_lcov(const struct project *project, const char *path)
{
    const struct coverage *const coverage = project->coverage;
    if (project->tests.count == 0)
        return file_replace_with_stream(path, join_records, (void *)project);
    AUTO(lcov_writer) writer = {.project = project};
    TRY(name_tests(&writer));
    return ordered_output_write(path, project->files.count, coverage->threads, write_file, &writer);
}
