#include "coverage/report/listing_lines.h"

#include "coverage/report/digits.h"

enum {
    NUMBER_WIDTH = 5,
    COUNT_WIDTH = 7,
    /* A damaged mapping could put a marker gigabytes to the right. */
    MOST_COLUMNS_PAST_THE_END = 10000,
};

struct count_text {
    char text[MOST_DIGITS + 1];
    size_t size;
};

/* Three digits, cut and not rounded: 1999 is "1.99k". */
static struct count_text format_count(uint64_t count, bool is_binary)
{
    struct count_text result;
    char *const text = result.text;
    result.size = (size_t)(put_decimal(text, is_binary ? count != 0 : count) - text);
    if (result.size <= 3)
        return result;
    const char unit = " kMGTPE"[(result.size - 1) / 3];
    const size_t whole = result.size % 3;
    if (whole) {
        memmove(text + whole + 1, text + whole, 2);
        text[whole] = '.';
    }
    result.size = whole ? 5 : 4;
    text[result.size - 1] = unit;
    return result;
}

static size_t margin_width(const struct line_writer *writer)
{
    return NUMBER_WIDTH + 1 + (writer->options->line_counts ? COUNT_WIDTH + 1 : 0);
}

void write_bars(const struct line_writer *writer, unsigned depth)
{
    for (unsigned i = 0; i < depth; i++)
        buffer_span(writer->painter.out, SPAN("  |"));
}

void write_divider(const struct line_writer *writer, unsigned depth)
{
    write_bars(writer, depth);
    buffer_span(writer->painter.out, writer->options->line_counts ? SPAN("  ------------------\n")
                                                                  : SPAN("  ----------\n"));
}

static bool is_unexecuted(const struct segment *segment)
{
    return segment->has_count && !segment->count;
}

/* How many bytes of the line's text stand before a column. */
static size_t offset_of(const struct listed_line *line, uint32_t column)
{
    return column > line->hidden_columns ? MIN(column - line->hidden_columns - 1, line->text.size)
                                         : 0;
}

static void write_text(const struct line_writer *writer, const struct listed_line *line,
                       uint32_t macro_column)
{
    const struct painter *const painter = &writer->painter;
    const bool starts_red = line->carried && !line->carried->is_gap && is_unexecuted(line->carried);
    enum paint paint = starts_red ? PAINT_ON_RED : PAINT_NONE;
    size_t done = 0;
    for (size_t i = 0; painter->has_colour && i < line->segment_count; i++) {
        const struct segment *const segment = &line->segments[i];
        const size_t end = MAX(offset_of(line, segment->start.column), done);
        paint_text(painter, paint, span_slice(line->text, done, end - done));
        done = end;
        if ((!segment->is_gap || paint == PAINT_ON_RED) && is_unexecuted(segment))
            paint = PAINT_ON_RED;
        else
            paint = done + line->hidden_columns + 1 == macro_column ? PAINT_ON_CYAN : PAINT_NONE;
    }
    paint_text(painter, paint, span_from(line->text, done));
    buffer_char(painter->out, '\n');
}

static void write_margin(const struct line_writer *writer, const struct listed_line *line)
{
    struct buffer *const out = writer->painter.out;
    char digits[MOST_DIGITS];
    size_t size = (size_t)(put_decimal(digits, line->number) - digits);
    if (writer->painter.rules.as_llvm)
        size = MIN(size, (size_t)NUMBER_WIDTH);
    buffer_bytes(out, "     ", NUMBER_WIDTH - MIN(size, (size_t)NUMBER_WIDTH));
    buffer_bytes(out, digits, size);
    if (!writer->options->line_counts) {
        buffer_char(out, '|');
        return;
    }
    if (!line->run) {
        buffer_span(out, SPAN("|       |"));
        return;
    }
    size_t regions = 0;
    for (size_t i = 0; i < line->segment_count; i++)
        regions +=
            line->segments[i].is_entry && line->segments[i].has_count && !line->segments[i].is_gap;
    const struct count_text count = format_count(line->run->count, writer->binary_counters);
    buffer_bytes(out, "|       ", 1 + COUNT_WIDTH - count.size);
    paint_text(&writer->painter, regions > 1 ? PAINT_MAGENTA : PAINT_NONE,
               (struct span){count.text, count.size});
    buffer_char(out, '|');
}

/* Moves under a column. Our rules copy tabs and count characters, so that markers line up. */
static void pad_to_column(const struct line_writer *writer, const struct listed_line *line,
                          uint32_t from, uint32_t to)
{
    if (writer->painter.rules.as_llvm) {
        buffer_repeat(writer->painter.out, ' ',
                      MIN(to - from, line->text.size + MOST_COLUMNS_PAST_THE_END));
        return;
    }
    for (size_t at = offset_of(line, from); at < offset_of(line, to); at++)
        if ((line->text.data[at] & 0xc0) != 0x80)
            buffer_char(writer->painter.out, line->text.data[at] == '\t' ? '\t' : ' ');
}

/* Marks the regions that start and end on the line, and differ from its count. */
static void write_markers(const struct line_writer *writer, const struct listed_line *line,
                          unsigned depth)
{
    const struct coverage_rules rules = writer->painter.rules;
    const uint64_t line_count = line->run ? line->run->count : 0;
    const bool marks_skipped = rules.as_llvm && rules.release == COVERAGE_RELEASE_14;
    bool has_any = false;
    for (size_t i = 0; i + 1 < line->segment_count; i++)
        has_any |= line->segments[i].is_entry && line->segments[i].count != line_count &&
                   (line->segments[i].has_count || marks_skipped);
    if (!has_any)
        return;
    struct buffer *const out = writer->painter.out;
    write_bars(writer, depth);
    buffer_repeat(out, ' ', margin_width(writer));
    uint32_t column = 1;
    for (size_t i = 0; i + 1 < line->segment_count; i++) {
        const struct segment *const segment = &line->segments[i];
        if (!segment->is_entry || segment->count == line_count ||
            (!segment->has_count && !rules.as_llvm))
            continue;
        if (segment->start.column > column)
            pad_to_column(writer, line, column, segment->start.column);
        const struct count_text count =
            format_count(segment->count, writer->binary_counters && !rules.as_llvm);
        buffer_char(out, '^');
        buffer_bytes(out, count.text, count.size);
        column = segment->start.column + 1 + (uint32_t)count.size;
    }
    buffer_char(out, '\n');
}

void write_source_line(const struct line_writer *writer, const struct listed_line *line,
                       uint32_t macro_column, unsigned depth)
{
    write_bars(writer, depth);
    write_margin(writer, line);
    write_text(writer, line, macro_column);
    if (writer->options->regions)
        write_markers(writer, line, depth);
}

void write_repeated_line(const struct line_writer *writer, const struct listed_line *line,
                         uint32_t macro_column, unsigned depth)
{
    write_bars(writer, depth);
    buffer_repeat(writer->painter.out, ' ', margin_width(writer) + (depth > 0));
    write_text(writer, line, macro_column);
}

static void write_side(const struct line_writer *writer, const struct view_branch *branch,
                       bool side)
{
    const struct painter *const painter = &writer->painter;
    if (branch_side_is_folded(painter->rules, branch->branch, side)) {
        buffer_text(painter->out, "Folded");
        return;
    }
    const uint64_t count = view_branch_count(branch, side);
    const bool is_llvm_22 = painter->rules.as_llvm && painter->rules.release == COVERAGE_RELEASE_22;
    paint_heading(painter, count || is_llvm_22 ? PAINT_NONE : PAINT_ON_RED, SPAN(""),
                  side ? "True" : "False");
    buffer_span(painter->out, SPAN(": "));
    if (writer->options->branches == BRANCHES_AS_COUNTS) {
        const struct count_text text = format_count(count, writer->binary_counters);
        buffer_bytes(painter->out, text.text, text.size);
        return;
    }
    const double total = (double)count + (double)view_branch_count(branch, !side);
    buffer_printf(painter->out, "%0.2f%%", total > 0 ? 100.0 * (double)count / total : 0);
}

void write_branch_line(const struct line_writer *writer, const struct view_branch *branch,
                       struct position position, unsigned depth)
{
    struct buffer *const out = writer->painter.out;
    write_bars(writer, depth);
    buffer_span(out, SPAN("  Branch ("));
    buffer_decimal(out, position.line);
    buffer_char(out, ':');
    buffer_decimal(out, position.column);
    buffer_span(out, SPAN("): ["));
    if (!branch->branch->slots[false] && !branch->branch->slots[true]) {
        buffer_text(out, "Folded - Ignored");
    } else {
        write_side(writer, branch, true);
        buffer_span(out, SPAN(", "));
        write_side(writer, branch, false);
    }
    buffer_span(out, SPAN("]\n"));
}

static void write_plain(const struct line_writer *writer, unsigned depth, const char *text)
{
    write_bars(writer, depth);
    buffer_text(writer->painter.out, text);
}

static bool is_constant(const struct line_writer *writer, const struct view_decision *shown,
                        size_t condition)
{
    return condition_is_folded_by(writer->painter.rules, shown->function->mapping,
                                  &shown->decision->conditions[condition]);
}

static void write_vectors(const struct line_writer *writer, const struct view_decision *shown,
                          unsigned depth)
{
    struct buffer *const out = writer->painter.out;
    const struct test_vectors *const vectors = decision_vectors(shown->function, shown->decision);
    const size_t width = shown->decision->condition_count;
    write_plain(writer, depth, vectors->count ? "     " : "     None.\n");
    for (size_t i = 0; vectors->count && i < width; i++)
        buffer_printf(out, "C%zu%s", i + 1, i + 1 < width ? ", " : "    Result\n");
    for (size_t row = 0; row < vectors->count; row++) {
        write_bars(writer, depth);
        buffer_printf(out, "  %zu { ", row + 1);
        for (size_t i = 0; i < width; i++)
            buffer_printf(out, "%c%s",
                          is_constant(writer, shown, i) ? 'C'
                                                        : "FT-"[vectors->rows[row * width + i]],
                          i + 1 < width ? ",  " : "");
        buffer_printf(out, "  = %c      }\n", row < vectors->false_count ? 'F' : 'T');
    }
}

static void write_pairs(const struct line_writer *writer, const struct view_decision *shown,
                        unsigned depth)
{
    const struct painter *const painter = &writer->painter;
    const struct test_vectors *const vectors = decision_vectors(shown->function, shown->decision);
    struct coverage_tally tally = {0};
    for (size_t i = 0; i < shown->decision->condition_count; i++) {
        write_bars(writer, depth);
        buffer_printf(painter->out, "  C%zu-Pair: ", i + 1);
        if (is_constant(writer, shown, i)) {
            buffer_text(painter->out, "constant folded\n");
            continue;
        }
        tally_count(&tally, condition_is_covered(vectors, i));
        if (condition_is_covered(vectors, i))
            buffer_printf(painter->out, "covered: (%u,%u)\n", vectors->pairs[i][0],
                          vectors->pairs[i][1]);
        else
            buffer_text(painter->out, "not covered\n");
    }
    const float percent = (float)tally_percent(tally);
    const enum paint paint = percent < 100 ? PAINT_ON_RED : PAINT_NONE;
    write_plain(writer, depth, "  MC/DC Coverage for Decision: ");
    paint_start(painter, paint);
    buffer_printf(painter->out, "%0.2f%%", (double)percent);
    paint_end(painter, paint);
    buffer_char(painter->out, '\n');
}

void write_decision_lines(const struct line_writer *writer, const struct view_decision *decision,
                          unsigned depth)
{
    struct buffer *const out = writer->painter.out;
    const struct extent extent = decision->extent;
    const struct condition *const conditions = decision->decision->conditions;
    write_bars(writer, depth);
    buffer_printf(out, "---> MC/DC Decision Region (%u:%u) to (%u:%u)\n", extent.start.line,
                  extent.start.column, extent.end.line, extent.end.column);
    write_plain(writer, depth, "\n");
    write_bars(writer, depth);
    buffer_printf(out, "  Number of Conditions: %u\n", decision->decision->condition_count);
    for (size_t i = 0; i < decision->decision->condition_count; i++) {
        const struct position start =
            decision->function->mapping->branches[conditions[i].branch].extent.start;
        write_bars(writer, depth);
        buffer_printf(out, "     Condition C%zu --> (%u:%u)\n", i + 1, start.line, start.column);
    }
    write_plain(writer, depth, "\n");
    write_plain(writer, depth, "  Executed MC/DC Test Vectors:\n");
    write_plain(writer, depth, "\n");
    write_vectors(writer, decision, depth);
    write_plain(writer, depth, "\n");
    write_pairs(writer, decision, depth);
    write_plain(writer, depth, "\n");
}
