#include "coverage/codec/lcov_read.h"

#include "base/hash.h"
#include "base/lines.h"

struct lcov_reader {
    struct tracefile *tracefile;
    struct traced_file *file; /* NULL between records */
};

static struct error *start_record(struct lcov_reader *reader, struct span path)
{
    struct tracefile *const tracefile = reader->tracefile;
    struct map_search search = map_search(&tracefile->by_path, hash_span(path));
    for (size_t i; map_next(&search, &i);) {
        reader->file = &tracefile->files.items[i];
        if (span_equal(reader->file->path, path))
            return NULL;
    }
    const struct traced_file file = {.path = arena_copy_span(&tracefile->text, path)};
    TRY_ALLOC(file.path.data && vector_push(&tracefile->files, file) &&
              map_add(&tracefile->by_path, hash_span(path), tracefile->files.count - 1));
    reader->file = &tracefile->files.items[tracefile->files.count - 1];
    return NULL;
}

static bool take_line_number(struct span *fields, uint32_t *line)
{
    struct span rest = *fields, field;
    uint64_t number;
    if (!span_cut(&rest, ',', &field) || !span_to_u64(span_trim(field), 10, &number) ||
        number > INT32_MAX)
        return false;
    *fields = rest;
    *line = (uint32_t)number;
    return true;
}

/* DA:LINE,COUNT[,CHECKSUM]. Tools write counts as -1 and as 1e+20 too. */
static struct error *read_line_count(struct traced_file *file, struct span fields)
{
    uint32_t line;
    if (take_line_number(&fields, &line)) {
        struct span field;
        span_cut(&fields, ',', &field);
        field = span_trim(field);
        char digits[32] = "", *end;
        memcpy(digits, field.data, MIN(field.size, sizeof(digits) - 1));
        const bool covered = strtod(digits, &end) > 0;
        if (field.size && !*end) {
            TRY_ALLOC(vector_push(&file->lines, (struct traced_line){line, covered}));
            return NULL;
        }
    }
    return error_new(ERROR_MALFORMED, "expected DA:LINE,COUNT");
}

/* FN:LINE,[LAST_LINE,]NAME */
static struct error *read_function(struct lcov_reader *reader, struct span fields)
{
    struct traced_function function;
    uint32_t last_line;
    if (!take_line_number(&fields, &function.line))
        return error_new(ERROR_MALFORMED, "expected FN:LINE,NAME");
    take_line_number(&fields, &last_line);
    function.name = arena_copy_span(&reader->tracefile->text, span_trim(fields));
    TRY_ALLOC(function.name.data && vector_push(&reader->file->functions, function));
    return NULL;
}

static struct error *read_entry(struct lcov_reader *reader, struct span fields)
{
    struct span key;
    span_cut(&fields, ':', &key);
    key = span_trim(key);
    if (span_equal_ignoring_case(key, "SF"))
        return start_record(reader, span_trim(fields));
    if (span_equal_ignoring_case(key, "end_of_record"))
        reader->file = NULL;
    const bool is_line = span_equal_ignoring_case(key, "DA");
    if (!is_line && !span_equal_ignoring_case(key, "FN"))
        return NULL;
    if (!reader->file)
        return error_new(ERROR_MALFORMED, "%.*s has no SF before it", SPAN_ARGS(key));
    return is_line ? read_line_count(reader->file, fields) : read_function(reader, fields);
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(((const struct traced_line *)a)->line, ((const struct traced_line *)b)->line);
}

static int compare_functions(const void *a, const void *b)
{
    return COMPARE(((const struct traced_function *)a)->line,
                   ((const struct traced_function *)b)->line);
}

static void join_records(struct traced_file *file)
{
    vector_sort(&file->functions, compare_functions);
    vector_sort(&file->lines, compare_lines);
    size_t kept = 0;
    vector_for_each(line, &file->lines) {
        if (kept && file->lines.items[kept - 1].line == line->line)
            file->lines.items[kept - 1].covered |= line->covered;
        else
            file->lines.items[kept++] = *line;
    }
    file->lines.count = kept;
}

struct error *lcov_read(struct span text, struct tracefile *tracefile)
{
    struct lcov_reader reader = {.tracefile = tracefile};
    struct lines lines;
    TRY(lines_open(&lines, text));
    for (struct span line; lines_next_content(&lines, &line);)
        TRY(error_context(read_entry(&reader, line), "line %zu", lines.number));
    if (tracefile->files.count == 0)
        return error_new(ERROR_MALFORMED, "not an lcov tracefile: it has no SF line");
    if (reader.file)
        return error_new(ERROR_TRUNCATED, "truncated: the record of %.*s has no end_of_record",
                         SPAN_ARGS(reader.file->path));
    vector_for_each(file, &tracefile->files)
        join_records(file);
    return NULL;
}

void tracefile_destroy(struct tracefile *tracefile)
{
    vector_for_each(file, &tracefile->files) {
        vector_destroy(&file->lines);
        vector_destroy(&file->functions);
    }
    vector_destroy(&tracefile->files);
    map_destroy(&tracefile->by_path);
    arena_destroy(&tracefile->text);
}
