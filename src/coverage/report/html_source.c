#include "coverage/report/html_source.h"

#include "object/demangle.h"

enum {
    BLOCK_LINES = 100 /* the browser lays out only the blocks that are near the window */
};

/* Where a walk down the lines stands in each of a listing's lists: at the first that is not past.
 */
struct walk {
    const struct segment *segment, *segments_end;
    const struct segment *carried; /* the last one on an earlier line, or NULL */
    const struct line_run *run, *runs_end;
    const struct aside *aside, *asides_end;
};

struct line {
    uint32_t number;
    struct span text;
    uint32_t first_column; /* that of text.data[0], which a byte order mark pushes along */
    bool is_executable, is_excluded;
    uint64_t count;
    const struct segment *carried, *segments, *segments_end;
    const struct aside *asides, *asides_end;
};

/* A stretch of a line within one segment. */
struct piece {
    struct span text;
    const struct segment *segment; /* may be NULL */
    bool starts_segment;
};

static void listing_destroy(struct listing *listing)
{
    view_destroy(&listing->view);
    vector_destroy(&listing->asides);
    if (listing->inner)
        listing_destroy(listing->inner);
    free(listing->inner);
}

void html_writer_destroy(struct html_writer *writer)
{
    listing_destroy(&writer->listing);
    source_text_destroy(&writer->text);
    vector_for_each(text, &writer->macro_sources) {
        source_text_destroy(*text);
        free(*text);
    }
    vector_destroy(&writer->macro_sources);
    map_destroy(&writer->macro_sources_by_file);
    buffer_destroy(&writer->name);
    buffer_destroy(&writer->section);
}

const struct source_text *html_source_of(struct html_writer *writer,
                                         const struct covered_file *file)
{
    size_t index;
    if (file == writer->file->covered)
        return &writer->text;
    if (map_find(&writer->macro_sources_by_file, (uintptr_t)file, &index))
        return writer->macro_sources.items[index];
    AUTO_FREE struct source_text *text = calloc(1, sizeof(*text));
    if (!text || !vector_push(&writer->macro_sources, text))
        return NULL;
    struct source_text *const kept = TAKE(text);
    if (!map_add(&writer->macro_sources_by_file, (uintptr_t)file, writer->macro_sources.count - 1))
        return NULL;
    /* If the file is in the report, its own page tells of the failure. */
    struct error *const error = source_text_load(kept, file->local_path);
    if (error == &error_no_memory)
        return NULL;
    error_free(error);
    return kept;
}

struct listing *html_inner_listing(struct listing *outer)
{
    if (!outer->inner)
        outer->inner = calloc(1, sizeof(*outer->inner));
    return outer->inner;
}

struct error *html_prepare(struct html_writer *writer, struct listing *listing)
{
    TRY_ALLOC(listing->text = html_source_of(writer, listing->view.file));
    return html_find_asides(writer, listing);
}

static uint64_t displayed_count(const struct html_writer *writer, uint64_t count)
{
    const struct html_report *const report = writer->report;
    return report->listing.binary_counters || report->coverage->is_single_byte ? count > 0 : count;
}

void html_count(const struct html_writer *writer, uint64_t count)
{
    buffer_decimal(writer->out, displayed_count(writer, count));
}

struct span html_name_of(struct html_writer *writer, const struct instantiation *function)
{
    if (!writer->report->project)
        return function->display_name;
    writer->name.size = 0;
    demangle(function->name, DEMANGLE_SIGNATURE, &writer->name);
    writer->out->failed |= writer->name.failed;
    return buffer_contents(&writer->name);
}

/* The first item of a sorted vector for which `is_before`, an expression in `item`, is false. */
#define FIRST_NOT(vector, is_before)                                     \
    ({                                                                   \
        size_t low = 0, high = (vector)->count;                          \
        while (low < high) {                                             \
            const __auto_type item = &(vector)->items[(low + high) / 2]; \
            if (is_before)                                               \
                low = (low + high) / 2 + 1;                              \
            else                                                         \
                high = (low + high) / 2;                                 \
        }                                                                \
        low ? (vector)->items + low : (vector)->items;                   \
    })
#define END_OF(vector) ((vector)->count ? (vector)->items + (vector)->count : (vector)->items)

static struct walk walk_from(const struct listing *listing, uint32_t line)
{
    const struct view *const view = &listing->view;
    struct walk walk = {.segments_end = END_OF(&view->segments),
                        .runs_end = END_OF(&view->lines),
                        .asides_end = END_OF(&listing->asides)};
    walk.segment = FIRST_NOT(&view->segments, item->start.line < line);
    walk.run = FIRST_NOT(&view->lines, item->last < line);
    walk.aside = FIRST_NOT(&listing->asides, item->at.line < line);
    walk.carried = walk.segment != view->segments.items ? walk.segment - 1 : NULL;
    return walk;
}

static struct line next_line(const struct listing *listing, struct walk *walk, uint32_t number)
{
    const struct line_set *const excluded = listing->view.file->excluded;
    struct line line = {.number = number,
                        .text = listing->text->lines.items[number - 1],
                        .first_column = number == 1 ? 1 + (uint32_t)listing->text->bom_size : 1,
                        .is_excluded = excluded && line_set_contains(excluded, number),
                        .carried = walk->carried,
                        .segments = walk->segment,
                        .asides = walk->aside};
    while (walk->segment != walk->segments_end && walk->segment->start.line == number)
        walk->carried = walk->segment++;
    while (walk->aside != walk->asides_end && walk->aside->at.line == number)
        walk->aside++;
    line.segments_end = walk->segment;
    line.asides_end = walk->aside;
    if (walk->run != walk->runs_end && walk->run->first <= number) {
        line.is_executable = !line.is_excluded;
        line.count = walk->run->count;
        walk->run += walk->run->last == number;
    }
    return line;
}

static size_t offset_of(const struct line *line, const struct segment *segment)
{
    if (segment == line->segments_end)
        return line->text.size;
    return MIN(MAX(segment->start.column, line->first_column) - line->first_column,
               line->text.size);
}

/* Piece 0 is the carried segment's. There is one more for each segment that starts on the line. */
static struct piece piece_of(const struct line *line, size_t index)
{
    if (index == 0)
        return (struct piece){span_slice(line->text, 0, offset_of(line, line->segments)),
                              line->carried, false};
    const struct segment *const segment = &line->segments[index - 1];
    const size_t start = offset_of(line, segment);
    return (struct piece){span_slice(line->text, start, offset_of(line, segment + 1) - start),
                          segment, true};
}

static size_t piece_count(const struct line *line)
{
    return line->segments == line->segments_end ? 1
                                                : 1 + (size_t)(line->segments_end - line->segments);
}

static bool is_code(struct piece piece)
{
    return piece.segment && piece.segment->has_count && !piece.segment->is_gap &&
           span_trim(piece.text).size;
}

static bool is_partial(const struct line *line)
{
    for (const struct aside *aside = line->asides; aside != line->asides_end; aside++)
        if (aside->is_lacking)
            return true;
    for (size_t i = 0; i < piece_count(line); i++) {
        const struct piece piece = piece_of(line, i);
        if (piece.segment && !piece.segment->count && is_code(piece))
            return true;
    }
    return false;
}

/* A region that never ran is underlined. One whose count is not the line's has it as its title. */
static void write_code(const struct html_writer *writer, const struct line *line)
{
    struct buffer *const out = writer->out;
    if (!line->is_executable || !line->count) {
        page_text(out, line->text);
        return;
    }
    for (size_t i = 0; i < piece_count(line); i++) {
        const struct piece piece = piece_of(line, i);
        const bool differs = piece.segment && displayed_count(writer, piece.segment->count) !=
                                                  displayed_count(writer, line->count);
        const bool is_missed = differs && !piece.segment->count;
        if (!differs || !is_code(piece) || !(is_missed || piece.segment->is_entry)) {
            page_text(out, piece.text);
            continue;
        }
        buffer_text(out, is_missed ? "<u" : "<span");
        if (piece.starts_segment && piece.segment->is_entry) {
            buffer_text(out, " title=\"");
            html_count(writer, piece.segment->count);
            buffer_char(out, '"');
        }
        buffer_char(out, '>');
        page_text(out, piece.text);
        buffer_text(out, is_missed ? "</u>" : "</span>");
    }
}

/* The gutter has room for five characters. A longer count is cut short, and has a title. */
static void write_line_count(const struct html_writer *writer, const struct line *line)
{
    struct buffer *const out = writer->out;
    uint64_t count = displayed_count(writer, line->count);
    if (!line->is_executable || !writer->report->listing.line_counts) {
        buffer_text(out, "<b>");
    } else if (count < 100000) {
        buffer_text(out, "<b>");
        buffer_decimal(out, count);
    } else {
        buffer_text(out, "<b title=\"");
        buffer_decimal(out, count);
        buffer_text(out, "\">");
        size_t unit = 0;
        for (count /= 100; count >= 10000; count /= 1000)
            unit++;
        buffer_decimal(out, count / 10);
        if (count < 1000)
            buffer_bytes(out, (char[]){'.', (char)('0' + count % 10)}, 2);
        buffer_char(out, "kMGTPE"[unit]);
    }
    buffer_text(out, "</b>");
}

static void write_classes(const struct html_writer *writer, const struct line *line,
                          bool is_outermost)
{
    struct buffer *const out = writer->out;
    struct html_file *const file = writer->file;
    if (line->is_excluded) {
        buffer_text(out, " excluded");
    } else if (line->is_executable && !line->count) {
        buffer_text(out, " miss");
        file->has_uncovered_line |= is_outermost;
    } else if (line->is_executable && is_partial(line)) {
        buffer_text(out, " part");
        file->has_partial_line |= is_outermost;
    } else if (line->is_executable) {
        buffer_text(out, " hit");
    }
    if (!is_outermost || !file->in_project)
        return;
    if (line_set_contains(&file->in_project->changed, line->number))
        buffer_text(out, " changed");
    if (line_set_contains(&file->in_project->lost, line->number))
        buffer_text(out, " lost");
    if (line_set_contains(&file->in_project->gained, line->number))
        buffer_text(out, " gained");
}

static void write_row(const struct html_writer *writer, const struct line *line, bool is_outermost)
{
    struct buffer *const out = writer->out;
    buffer_text(out, "<div class=\"line");
    write_classes(writer, line, is_outermost);
    if (is_outermost && writer->file->page_path.size) {
        buffer_text(out, "\" id=\"L");
        buffer_decimal(out, line->number);
        buffer_text(out, "\"><a href=\"#L");
        buffer_decimal(out, line->number);
        buffer_text(out, "\">");
    } else {
        buffer_text(out, "\"><a>");
    }
    buffer_decimal(out, line->number);
    buffer_text(out, "</a>");
    write_line_count(writer, line);
    buffer_text(out, "<code>");
    write_code(writer, line);
    buffer_text(out, "</code></div>\n");
}

struct error *html_lines(struct html_writer *writer, struct listing *listing,
                         struct line_range lines, bool is_outermost)
{
    const uint32_t first = MAX(lines.first, 1);
    const uint32_t last = (uint32_t)MIN(lines.last, listing->text->lines.count);
    struct walk walk = walk_from(listing, first);
    buffer_text(writer->out, is_outermost ? "<div class=\"source\"><div class=\"block\">\n"
                                          : "<div class=\"source\">\n");
    for (uint32_t number = first; number <= last; number++) {
        if (is_outermost && number > first && (number - first) % BLOCK_LINES == 0)
            buffer_text(writer->out, "</div><div class=\"block\">\n");
        const struct line line = next_line(listing, &walk, number);
        write_row(writer, &line, is_outermost);
        if (line.asides != line.asides_end && !line.is_excluded)
            TRY(html_asides(writer, listing, line.asides, line.asides_end));
        if (writer->stream && !file_stream_drain(writer->stream))
            break;
    }
    buffer_text(writer->out, is_outermost ? "</div></div>\n" : "</div>");
    return NULL;
}

struct line_range html_lines_of(const struct view *view)
{
    const struct segment_vector *const segments = &view->segments;
    if (!segments->count)
        return (struct line_range){1, 0};
    return (struct line_range){segments->items[0].start.line,
                               segments->items[segments->count - 1].start.line};
}

struct error *html_function(struct html_writer *writer, struct listing *listing,
                            const struct instantiation *function, bool is_outermost)
{
    TRY(view_function(&listing->view, writer->report->coverage, function));
    TRY(html_prepare(writer, listing));
    return html_lines(writer, listing, html_lines_of(&listing->view), is_outermost);
}
