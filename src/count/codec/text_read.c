/*
 * The text profile: ":directive" lines, then for each function its name and numbers, one to a line.
 * Blank lines and # comments carry no meaning; text_write.c shows what each number is.
 */
#include "base/hash.h"
#include "base/lines.h"
#include "count/codec/name_section.h"
#include "count/codec/profile_read.h"
#include "count/codec/text_write.h"
#include "count/model/hashes.h"

#include <inttypes.h>

struct reader {
    struct lines lines;
    struct profile *profile;
};

/* `what` has its article: "the number of counters". */
static struct error *unexpected(const struct reader *reader, const char *what, struct span found)
{
    return error_new(ERROR_MALFORMED, "line %zu: expected %s, but found '%.*s'",
                     reader->lines.number, what, (int)MIN(found.size, 80), found.data);
}

static struct error *take_line(struct reader *reader, const char *what, struct span *line)
{
    if (lines_next_content(&reader->lines, line))
        return NULL;
    return error_new(ERROR_TRUNCATED, "line %zu: truncated: the file ends before %s",
                     reader->lines.number, what);
}

static struct error *take_number(struct reader *reader, const char *what, unsigned base,
                                 uint64_t limit, uint64_t *number)
{
    struct span line;
    TRY(take_line(reader, what, &line));
    if (!span_to_u64(line, base, number))
        return unexpected(reader, what, line);
    if (*number > limit)
        return error_new(ERROR_MALFORMED, "line %zu: %s is %" PRIu64 ", past the limit of %" PRIu64,
                         reader->lines.number, what, *number, limit);
    return NULL;
}

/* Takes the next line only if it is `prefix` and a number. */
static bool take_optional_number(struct reader *reader, struct span prefix, uint64_t *number)
{
    struct lines ahead = reader->lines;
    struct span line;
    if (!lines_next_content(&ahead, &line) || !span_starts_with(line, prefix) ||
        !span_to_u64(span_trim(span_from(line, prefix.size)), 0, number))
        return false;
    reader->lines = ahead;
    return true;
}

/* Each item needs a line, so a count that the rest of the file cannot hold gets no memory. */
static struct error *require_lines(const struct reader *reader, uint64_t count, const char *items)
{
    if (count <= reader->lines.rest.size && count <= UINT32_MAX)
        return NULL;
    return error_new(ERROR_TRUNCATED,
                     "line %zu: truncated: the file ends before its %" PRIu64 " %s",
                     reader->lines.number, count, items);
}

static struct error *read_counters(struct reader *reader, struct function *function)
{
    uint64_t count;
    TRY(take_number(reader, "the number of counters", 10, UINT64_MAX, &count));
    if (count == 0)
        return unexpected(reader, "at least one counter", SPAN("0"));
    TRY(require_lines(reader, count, "counters"));
    function->counter_count = (uint32_t)count;
    function->counters = arena_new(&reader->profile->arena, uint64_t, count);
    TRY_ALLOC(function->counters);
    for (size_t i = 0; i < count; i++)
        TRY(take_number(reader, "a count", 10, UINT64_MAX, &function->counters[i]));
    return NULL;
}

static struct error *read_bitmap(struct reader *reader, struct function *function)
{
    uint64_t size, byte;
    if (!take_optional_number(reader, SPAN("$"), &size))
        return NULL;
    TRY(require_lines(reader, size, "bitmap bytes"));
    function->bitmap_size = (uint32_t)size;
    function->bitmap = arena_new(&reader->profile->arena, uint8_t, size);
    TRY_ALLOC(function->bitmap);
    for (size_t i = 0; i < size; i++) {
        TRY(take_number(reader, "a bitmap byte", 0, UINT8_MAX, &byte));
        function->bitmap[i] = (uint8_t)byte;
    }
    return NULL;
}

static struct error *read_value(struct reader *reader, enum value_kind kind,
                                struct value_count *item)
{
    const char *const what = kind == VALUE_MEMOP_SIZE ? "SIZE:COUNT" : "NAME:COUNT";
    struct span line;
    TRY(take_line(reader, what, &line));
    const char *const colon = memrchr(line.data, ':', line.size);
    const size_t split = colon ? (size_t)(colon - line.data) : 0;
    const struct span value = span_trim(span_slice(line, 0, split));
    if (!value.size || !span_to_u64(span_trim(span_from(line, split + 1)), 10, &item->count))
        return unexpected(reader, what, line);
    if (kind == VALUE_MEMOP_SIZE)
        return span_to_u64(value, 10, &item->value) ? NULL : unexpected(reader, what, line);
    if (span_equal(value, SPAN(TEXT_UNKNOWN_TARGET)))
        return NULL;
    if (kind == VALUE_VTABLE && memchr(value.data, NAME_SEPARATOR, value.size))
        return unexpected(reader, "a vtable name without the byte 1, which separates names", line);

    struct profile *const profile = reader->profile;
    size_t index;
    item->value = name_md5(value);
    return symbols_intern(kind == VALUE_VTABLE ? &profile->vtables : &profile->callees,
                          (struct symbol){value, item->value}, &profile->arena, &index);
}

static struct error *read_site(struct reader *reader, enum value_kind kind, struct value_site *site)
{
    uint64_t count;
    TRY(take_number(reader, "the number of values at a site", 10, UINT64_MAX, &count));
    TRY(require_lines(reader, count, "values"));
    site->count = site->capacity = (uint32_t)count;
    site->items = arena_new(&reader->profile->arena, struct value_count, count);
    TRY_ALLOC(site->items);
    for (size_t i = 0; i < count; i++)
        TRY(read_value(reader, kind, &site->items[i]));
    return NULL;
}

/* Kinds may come in any order, so this makes room for one among those read before. */
static struct error *read_kind(struct reader *reader, struct function *function)
{
    uint64_t number, count;
    TRY(take_number(reader, "the value kind", 10, VALUE_KIND_COUNT - 1, &number));
    const enum value_kind kind = (enum value_kind)number;
    if (function->site_counts[kind])
        return error_new(ERROR_MALFORMED, "line %zu: value kind %u comes twice",
                         reader->lines.number, kind);
    TRY(take_number(reader, "the number of value sites", 10, SITES_PER_KIND_LIMIT, &count));
    TRY(require_lines(reader, count, "value sites"));

    const size_t before = function_sites_before(function, kind);
    const size_t known = function_site_count(function);
    struct value_site *const sites =
        arena_new(&reader->profile->arena, struct value_site, known + count);
    TRY_ALLOC(sites);
    for (size_t i = 0; i < known; i++)
        sites[i < before ? i : i + count] = function->sites[i];
    function->sites = sites;
    function->site_counts[kind] = (uint16_t)count;
    for (size_t i = 0; i < count; i++)
        TRY(read_site(reader, kind, &sites[before + i]));
    return NULL;
}

static struct error *read_values(struct reader *reader, struct function *function)
{
    uint64_t kind_count;
    if (!take_optional_number(reader, SPAN(""), &kind_count))
        return NULL;
    if (kind_count == 0 || kind_count > VALUE_KIND_COUNT)
        return error_new(ERROR_MALFORMED,
                         "line %zu: expected a name or 1 to %d value kinds, but found %" PRIu64
                         "; has %.*s more counts than it declares?",
                         reader->lines.number, VALUE_KIND_COUNT, kind_count,
                         SPAN_ARGS(function->name));
    for (uint64_t i = 0; i < kind_count; i++)
        TRY(read_kind(reader, function));
    return NULL;
}

/* A sample profile starts with NAME:TOTAL:HEAD. */
static bool is_sample_header(struct span line)
{
    const char *const colon = memrchr(line.data, ':', line.size);
    uint64_t count;
    return colon && span_to_u64(span_from(line, (size_t)(colon - line.data) + 1), 10, &count);
}

static struct error *read_function(struct reader *reader, struct span name)
{
    struct function function = {.name_md5 = name_md5(name)};
    struct error *const error =
        take_number(reader, "the function's hash", 0, UINT64_MAX, &function.hash);
    if (error && is_sample_header(name))
        return error_note(error, "this looks like a sample profile, which --sample reads");
    TRY(error);
    function.name = arena_copy_span(&reader->profile->arena, name);
    TRY_ALLOC(function.name.data);
    TRY(read_counters(reader, &function));
    TRY(read_bitmap(reader, &function));
    TRY(read_values(reader, &function));
    TRY_ALLOC(vector_push(&reader->profile->functions, function));
    return NULL;
}

static struct error *read_trace(struct reader *reader)
{
    uint64_t weight;
    struct span line;
    TRY(take_number(reader, "the weight of a trace", 0, UINT64_MAX, &weight));
    TRY(take_line(reader, "the functions of a trace", &line));
    size_t most = 1;
    for (size_t i = 0; i < line.size; i++)
        most += line.data[i] == ',';
    struct trace *const trace = trace_set_append(&reader->profile->traces, weight, most);
    TRY_ALLOC(trace);
    trace->length = 0;
    for (struct span name; line.size;) {
        span_cut(&line, ',', &name);
        if (span_trim(name).size)
            trace->functions[trace->length++] = name_md5(span_trim(name));
    }
    return NULL;
}

static struct error *read_traces(struct reader *reader)
{
    uint64_t count;
    TRY(take_number(reader, "the number of traces", 0, UINT64_MAX, &count));
    TRY(take_number(reader, "the number of traces seen", 0, UINT64_MAX,
                    &reader->profile->traces.seen));
    for (uint64_t i = 0; i < count; i++)
        TRY(read_trace(reader));
    return NULL;
}

static struct error *read_directive(struct reader *reader, struct span line)
{
    static const struct {
        const char *word;
        uint64_t sets, clears;
    } directives[] = {
        {"fe", 0, 0},
        {"ir", VARIANT_IR, 0},
        {"csir", VARIANT_IR | VARIANT_CONTEXT_SENSITIVE, 0},
        {"entry_first", VARIANT_ENTRY_FIRST, 0},
        {"not_entry_first", 0, VARIANT_ENTRY_FIRST},
        {"instrument_loop_entries", VARIANT_LOOP_ENTRIES, 0},
        {"single_byte_coverage", VARIANT_BYTE_COVERAGE, 0},
        {"temporal_prof_traces", VARIANT_TEMPORAL, 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(directives); i++) {
        if (!span_equal_ignoring_case(span_trim(span_from(line, 1)), directives[i].word))
            continue;
        reader->profile->variant |= directives[i].sets;
        reader->profile->variant &= ~directives[i].clears;
        return directives[i].sets == VARIANT_TEMPORAL ? read_traces(reader) : NULL;
    }
    return unexpected(reader, "a directive such as :ir or :fe", line);
}

struct error *text_read(struct span contents, struct profile *profile)
{
    struct reader reader = {.profile = profile};
    TRY(lines_open(&reader.lines, contents));
    profile->origin.hashes_unexamined = profile->origin.needs_old_version = true;
    for (struct span line; lines_next_content(&reader.lines, &line);) {
        if (line.data[0] == ':' && profile->functions.count == 0)
            TRY(read_directive(&reader, line));
        else
            TRY(read_function(&reader, line));
    }
    return hashes_fold_copies(profile);
}
