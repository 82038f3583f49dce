/*
 * Reads the text encoding of sample profiles, in which one space of indentation is one level:
 *
 *     main:1200:3                  a function or a [context], its total and its head
 *      4.1: 534 parse:500 fail:2   a location, its samples and its call targets
 *      4.1: vtables _ZTV4Node:500
 *      7: next:600                 an inlined callee and its total
 *       1: 600
 *      !CFGChecksum: 5631258155
 *
 * Names may be unmangled, and so hold spaces and colons.
 */
#include "base/lines.h"
#include "sample/codec/encodings.h"

struct open_body {
    struct sample_body *body;
    size_t indentation; /* of the line that named it */
};

struct text_reader {
    struct sample_profile *profile;
    VECTOR(struct open_body) open; /* the function, and the callees that the line is within */
    struct sample_entries pending; /* lines of the innermost, kept back to size its list once */
    VECTOR(struct sample_frame) frames;
    size_t indentation;    /* of the current line */
    size_t metadata_depth; /* where nothing but metadata may follow, or 0 */
};

static void text_reader_destroy(struct text_reader *reader)
{
    vector_destroy(&reader->open);
    vector_destroy(&reader->pending);
    vector_destroy(&reader->frames);
}

static struct error *expected(const char *what)
{
    return error_new(ERROR_MALFORMED, "expected %s", what);
}

static inline bool take_char(struct span *rest, char c)
{
    if (!rest->size || rest->data[0] != c)
        return false;
    *rest = span_from(*rest, 1);
    return true;
}

static inline bool take_blanks(struct span *rest)
{
    const size_t size = rest->size;
    while (take_char(rest, ' ') || take_char(rest, '\t'))
        continue;
    return rest->size < size;
}

static inline bool take_number(struct span *rest, uint64_t limit, uint64_t *value)
{
    uint64_t number = 0;
    size_t length = 0;
    for (unsigned digit; length < rest->size && (digit = (unsigned)rest->data[length] - '0') < 10;
         length++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return false;
    *rest = span_from(*rest, length);
    *value = number;
    return length && number <= limit;
}

/* A number that is a whole word, and the blanks after it. Takes nothing otherwise. */
static inline bool take_count(struct span *rest, uint64_t *count)
{
    struct span after = *rest;
    if (!take_number(&after, UINT64_MAX, count) || (after.size && !take_blanks(&after)))
        return false;
    *rest = after;
    return true;
}

static inline bool take_location(struct span *rest, uint64_t *location)
{
    uint64_t line, discriminator = 0;
    if (!take_number(rest, UINT32_MAX, &line) ||
        (take_char(rest, '.') && !take_number(rest, UINT32_MAX, &discriminator)))
        return false;
    *location = sample_location((uint32_t)line, (uint32_t)discriminator);
    return true;
}

/* Cuts what follows the last colon off `text`, along with the colon. */
static bool cut_last_field(struct span *text, struct span *field)
{
    const char *const colon = memrchr(text->data, ':', text->size);
    if (!colon)
        return false;
    const size_t offset = (size_t)(colon - text->data);
    *field = span_trim(span_from(*text, offset + 1));
    *text = span_trim(span_slice(*text, 0, offset));
    return text->size;
}

static bool cut_last_count(struct span *text, uint64_t *count)
{
    struct span field;
    return cut_last_field(text, &field) && take_count(&field, count) && !field.size;
}

/* The name ends at the first colon that a count follows. */
static bool take_name_and_count(struct span *rest, struct span *name, uint64_t *count)
{
    const char *const start = rest->data;
    for (struct span part; span_cut(rest, ':', &part);) {
        *name = (struct span){start, (size_t)(rest->data - start) - 1};
        if (take_count(rest, count))
            return name->size;
    }
    return false;
}

/* Text holds a bare MD5 as its digits. A small number is far likelier to be a name. */
static inline const struct sample_name *name_of(struct text_reader *reader, struct span text)
{
    struct span rest = text;
    uint64_t md5;
    if (take_number(&rest, UINT64_MAX, &md5) && !rest.size && md5 > UINT32_MAX)
        return sample_name_of_md5(&reader->profile->names, md5);
    return sample_name_of_text(&reader->profile->names, text);
}

static struct sample_body *innermost(const struct text_reader *reader)
{
    return reader->open.items[reader->open.count - 1].body;
}

static struct error *flush_lines(struct text_reader *reader)
{
    const size_t count = TAKE(reader->pending.count);
    return count ? sample_list_append(&innermost(reader)->lines, reader->pending.items, count,
                                      &reader->profile->arena)
                 : NULL;
}

static struct error *push_frame(struct text_reader *reader, struct span name, uint64_t location)
{
    if (reader->frames.count == SAMPLE_DEPTH_LIMIT)
        return sample_too_deep("the calls of the context");
    const struct sample_frame frame = {name_of(reader, name), location};
    TRY_ALLOC(frame.name && vector_push(&reader->frames, frame));
    return NULL;
}

/* A caller's line can lie before its function's first, and wraps round as the compiler's does. */
static bool parse_call_site(struct span text, uint64_t *location)
{
    const bool negative = take_char(&text, '-');
    if (!take_location(&text, location) || text.size)
        return false;
    if (negative)
        *location = sample_location(-sample_line(*location), sample_discriminator(*location));
    return true;
}

static struct error *parse_frame(struct text_reader *reader, struct span text, bool is_leaf)
{
    struct span name = text, site;
    uint64_t location = 0;
    if (!cut_last_field(&name, &site) || !parse_call_site(site, &location)) {
        name = text;
        location = 0;
    }
    if (!name.size)
        return expected("a context such as '[main:3 @ parse]'");
    return push_frame(reader, name, is_leaf ? 0 : location);
}

static struct error *parse_context(struct text_reader *reader, struct span text)
{
    reader->frames.count = 0;
    if (!take_char(&text, '['))
        return push_frame(reader, text, 0);
    if (!text.size || text.data[--text.size] != ']')
        return expected("']' at the end of the context");
    reader->profile->traits.contexts = true;
    for (const char *at; (at = memmem(text.data, text.size, " @ ", 3));) {
        const size_t length = (size_t)(at - text.data);
        TRY(parse_frame(reader, span_trim(span_slice(text, 0, length)), false));
        text = span_from(text, length + 3);
    }
    return parse_frame(reader, span_trim(text), true);
}

/* Files that were joined repeat a function, and its checksum, still to come, may differ. */
static struct error *start_body(struct text_reader *reader, struct sample_body **body)
{
    struct sample_profile *const profile = reader->profile;
    const struct sample_context context = {reader->frames.items, reader->frames.count};
    const size_t count_before = profile->functions.count;
    struct sample_function *function;
    TRY(sample_profile_function(profile, context, &function));
    *body = function->body;
    if (profile->functions.count > count_before)
        return NULL;
    return sample_list_append_callee(&function->alternatives, 0, sample_context_leaf(context),
                                     &profile->arena, body);
}

static struct error *parse_function(struct text_reader *reader, struct span text)
{
    uint64_t total, head;
    if (memchr(text.data, '\r', text.size))
        return error_new(ERROR_UNSUPPORTED, "the file mixes CR and LF as line ends");
    if (!cut_last_count(&text, &head) || !cut_last_count(&text, &total))
        return expected("'NAME:TOTAL:HEAD', or a line indented with spaces");
    TRY(flush_lines(reader));
    TRY(parse_context(reader, text));
    struct sample_body *body;
    TRY(start_body(reader, &body));
    body->total = total;
    body->head = head;
    reader->open.count = reader->metadata_depth = 0;
    TRY_ALLOC(vector_push(&reader->open, (struct open_body){body, 0}));
    return NULL;
}

static struct error *parse_metadata(struct text_reader *reader, struct span text)
{
    struct sample_traits *const traits = &reader->profile->traits;
    uint64_t value = 0;
    if (span_equal_ignoring_case(text, "Flat"))
        return NULL;
    const bool has_value = cut_last_count(&text, &value);
    if (has_value && span_equal_ignoring_case(text, "CFGChecksum")) {
        innermost(reader)->checksum = value ?: innermost(reader)->checksum;
        traits->probes |= value && reader->open.count == 1;
    } else if (has_value && span_equal_ignoring_case(text, "Attributes") && value <= UINT32_MAX) {
        innermost(reader)->attributes |= (uint32_t)value;
        traits->preinlined |= !!(value & SAMPLE_SHOULD_BE_INLINED);
    } else {
        return expected("'!CFGChecksum: NUMBER', '!Attributes: NUMBER' or '!Flat'");
    }
    return NULL;
}

static struct error *parse_named_counts(struct text_reader *reader, uint64_t location,
                                        struct span text)
{
    while (text.size) {
        struct sample_entry entry = {.location = location};
        struct span name;
        if (!take_name_and_count(&text, &name, &entry.count))
            return expected("'NAME:COUNT' pairs to the end of the line");
        entry.name = name_of(reader, name);
        TRY_ALLOC(entry.name && vector_push(&reader->pending, entry));
    }
    return NULL;
}

static struct error *parse_vtables(struct text_reader *reader, uint64_t location, struct span text)
{
    TRY(flush_lines(reader));
    TRY(parse_named_counts(reader, location, span_trim(text)));
    return sample_list_append(&innermost(reader)->vtables, reader->pending.items,
                              TAKE(reader->pending.count), &reader->profile->arena);
}

static struct error *parse_callee(struct text_reader *reader, uint64_t location, struct span text)
{
    uint64_t total;
    if (!cut_last_count(&text, &total))
        return expected("a count below 2^64, or 'CALLEE:TOTAL', after the location");
    if (reader->open.count > SAMPLE_DEPTH_LIMIT)
        return sample_too_deep("inlined calls");
    TRY(flush_lines(reader));
    const struct sample_name *const name = name_of(reader, text);
    TRY_ALLOC(name);
    struct sample_body *callee;
    TRY(sample_list_append_callee(&innermost(reader)->callees, location, name,
                                  &reader->profile->arena, &callee));
    callee->total = total;
    reader->metadata_depth = 0;
    TRY_ALLOC(vector_push(&reader->open, (struct open_body){callee, reader->indentation}));
    return NULL;
}

static bool starts_with_digit(struct span text)
{
    return text.size && text.data[0] >= '0' && text.data[0] <= '9';
}

/* Bare MD5s, and no other names, start with a digit. */
static bool is_callee_name(struct span text)
{
    uint64_t md5;
    return !starts_with_digit(text) ||
           (take_number(&text, UINT64_MAX, &md5) && take_char(&text, ':'));
}

static struct error *parse_located(struct text_reader *reader, struct span text)
{
    struct sample_entry line = {0};
    if (!take_location(&text, &line.location) || (take_blanks(&text), !take_char(&text, ':')))
        return expected("'LINE:' or 'LINE.DISCRIMINATOR:' after the indentation");
    take_blanks(&text);
    if (take_count(&text, &line.count)) {
        if (sample_line(line.location) > SAMPLE_LINE_LIMIT)
            return expected("a line offset of at most 65535");
        TRY_ALLOC(vector_push(&reader->pending, line));
        return parse_named_counts(reader, line.location, text);
    }
    if (span_starts_with(text, SPAN("vtables ")))
        return parse_vtables(reader, line.location, span_from(text, strlen("vtables ")));
    if (!is_callee_name(text))
        return expected("a whole number below 2^64 as the count");
    return parse_callee(reader, line.location, text);
}

/* Extra indentation does no harm, unless it hands a line to a callee that it stands beside. */
static struct error *indent_to(struct text_reader *reader, size_t depth)
{
    if (depth < reader->open.count) {
        TRY(flush_lines(reader));
        reader->open.count = depth;
    }
    reader->indentation = depth;
    if (depth <= reader->open.items[reader->open.count - 1].indentation)
        return expected("indentation by one space for each level; clang would credit this line to "
                        "a callee above it");
    return NULL;
}

static struct error *parse_line(struct text_reader *reader, struct span line)
{
    const struct span text = span_trim(line);
    if (!text.size || text.data[0] == '#')
        return NULL;
    size_t depth = 0;
    while (take_char(&line, ' '))
        depth++;
    if (line.data != text.data)
        return expected("indentation by one space for each level, not by tabs");
    if (depth == 0)
        return parse_function(reader, text);
    if (!reader->open.count)
        return expected("'NAME:TOTAL:HEAD' without indentation");
    TRY(indent_to(reader, depth));
    if (text.data[0] == '!') {
        reader->metadata_depth = depth;
        return parse_metadata(reader, span_from(text, 1));
    }
    if (depth == reader->metadata_depth)
        return expected("no more samples after the metadata of their function");
    return parse_located(reader, text);
}

/* How much of a line an error shows. */
static int quotable_length(struct span line)
{
    int length = 0;
    while (length < 80 && (size_t)length < line.size && line.data[length] != '\r')
        length++;
    return length;
}

static struct error *not_a_sample_profile(struct error *cause)
{
    if (cause->code == ERROR_MALFORMED)
        cause = error_note(cause, "a profile from instrumentation is read without --sample");
    return error_context(cause, "not a sample profile");
}

struct error *sample_text_read(struct span contents, struct sample_profile *profile)
{
    AUTO(text_reader) reader = {.profile = profile};
    struct lines lines;
    struct error *error = lines_open(&lines, contents);
    for (struct span line; !error && lines_next(&lines, &line);)
        if ((error = parse_line(&reader, line)))
            error = error_context(error, "line %zu, '%.*s'", lines.number, quotable_length(line),
                                  line.data);
    if (error)
        return reader.frames.count ? error : not_a_sample_profile(error);
    if (!reader.open.count)
        return error_new(ERROR_TRUNCATED, "empty: a sample profile has at least one function");
    return flush_lines(&reader);
}
