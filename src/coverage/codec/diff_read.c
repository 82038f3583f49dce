#include "coverage/codec/diff_read.h"

#include "base/buffer.h"

struct diff_reader {
    struct span rest;
    size_t line_number;
    struct patch *patch;
    struct buffer old_path, new_path;
    bool in_file; /* the patch's last file is the one being read */
};

static void diff_reader_destroy(struct diff_reader *reader)
{
    buffer_destroy(&reader->old_path);
    buffer_destroy(&reader->new_path);
}

/* Not `struct lines`: the text quotes sources, which may hold any bytes. */
static bool next_line(struct diff_reader *reader, struct span *line)
{
    if (reader->rest.size == 0)
        return false;
    span_cut(&reader->rest, '\n', line);
    reader->line_number++;
    return true;
}

static bool take_prefix(struct span *text, struct span prefix)
{
    if (!span_starts_with(*text, prefix))
        return false;
    *text = span_from(*text, prefix.size);
    return true;
}

/* Decodes the escape that follows a backslash, and returns its length. */
static size_t unescape(struct span text, struct buffer *out)
{
    static const char letters[] = "abtnvfr"; /* for the bytes 7 to 13 */
    uint64_t byte;
    if (text.size >= 3 && span_to_u64(span_slice(text, 0, 3), 8, &byte)) {
        buffer_uint(out, byte, 1);
        return 3;
    }
    const char *const letter = memchr(letters, text.data[0], sizeof(letters) - 1);
    buffer_uint(out, letter ? (uint64_t)('\a' + (letter - letters)) : (uint8_t)text.data[0], 1);
    return 1;
}

/* git quotes a path with unusual bytes as C would, and puts a tab after one with spaces. */
static void read_path(struct span text, struct buffer *path)
{
    path->size = 0;
    if (take_prefix(&text, SPAN("\""))) {
        for (size_t i = 0; i < text.size && text.data[i] != '"'; i++) {
            if (text.data[i] == '\\' && i + 1 < text.size)
                i += unescape(span_from(text, i + 1), path);
            else
                buffer_char(path, text.data[i]);
        }
        return;
    }
    struct span plain;
    span_cut(&text, '\t', &plain);
    if (!span_equal(plain, SPAN("/dev/null")))
        buffer_span(path, plain);
}

static struct error *start_file(struct diff_reader *reader, struct span new_path)
{
    read_path(new_path, &reader->new_path);
    TRY(buffer_check(&reader->old_path) ?: buffer_check(&reader->new_path));
    const bool was_named = reader->in_file; /* by "rename to", which omits a submodule's folder */
    reader->in_file = true;
    if (was_named && patch_find(reader->patch, buffer_contents(&reader->new_path)))
        return NULL;
    return patch_add_file(reader->patch, buffer_contents(&reader->old_path),
                          buffer_contents(&reader->new_path));
}

/* Takes "-12,3 " or "+12 ". */
static bool take_side(struct span *header, struct span sign, uint32_t *first, uint32_t *count)
{
    struct span side, start;
    uint64_t line, lines = 1;
    if (!span_cut(header, ' ', &side) || !take_prefix(&side, sign) ||
        (span_cut(&side, ',', &start) && !span_to_u64(side, 10, &lines)) ||
        !span_to_u64(start, 10, &line) || saturating_add(line, lines) >= INT32_MAX)
        return false;
    *first = (uint32_t)line + (lines == 0);
    *count = (uint32_t)lines;
    return *first > 0;
}

static struct error *end_change(struct patched_file *file, struct hunk *change)
{
    if (change->old_count || change->new_count)
        TRY_ALLOC(vector_push(&file->hunks, *change));
    *change = (struct hunk){change->old_first + change->old_count, 0,
                            change->new_first + change->new_count, 0};
    return NULL;
}

/* The counts in the header end a hunk, since a removed line may look like a header itself. */
static struct error *read_hunk(struct diff_reader *reader, struct span header)
{
    struct hunk left;
    if (!reader->in_file || !take_side(&header, SPAN("-"), &left.old_first, &left.old_count) ||
        !take_side(&header, SPAN("+"), &left.new_first, &left.new_count))
        return error_new(ERROR_MALFORMED, "a hunk has a bad header");
    struct patched_file *const file = &reader->patch->files.items[reader->patch->files.count - 1];
    struct hunk change = {left.old_first, 0, left.new_first, 0};
    while (left.old_count || left.new_count) {
        struct span line;
        if (!next_line(reader, &line))
            return error_new(ERROR_TRUNCATED, "the last hunk is cut short");
        if (span_starts_with(line, SPAN("\\")))
            continue;
        const bool is_old = !span_starts_with(line, SPAN("+"));
        const bool is_new = !span_starts_with(line, SPAN("-"));
        if (left.old_count < is_old || left.new_count < is_new)
            return error_new(ERROR_MALFORMED, "a hunk has more lines than its header says");
        left.old_count -= is_old;
        left.new_count -= is_new;
        if (is_old && is_new) {
            TRY(end_change(file, &change));
            change.old_first++;
            change.new_first++;
        } else {
            change.old_count += is_old;
            change.new_count += is_new;
        }
    }
    return end_change(file, &change);
}

static struct error *read_line(struct diff_reader *reader, struct span line)
{
    if (take_prefix(&line, SPAN("diff ")))
        reader->in_file = false;
    else if (take_prefix(&line, SPAN("--- ")) || take_prefix(&line, SPAN("rename from ")))
        read_path(line, &reader->old_path);
    else if (take_prefix(&line, SPAN("+++ ")) || take_prefix(&line, SPAN("rename to ")))
        return start_file(reader, line);
    else if (take_prefix(&line, SPAN("@@ ")))
        return read_hunk(reader, line);
    return NULL;
}

struct error *diff_read(struct span text, struct patch *patch)
{
    AUTO(diff_reader) reader = {.rest = text, .patch = patch};
    for (struct span line; next_line(&reader, &line);) {
        struct error *const error = read_line(&reader, line);
        if (error)
            return error_context(error, "line %zu", reader.line_number);
    }
    return NULL;
}
