/* Picks the reader for a file, and checks heap and sample profiles. */
#include "jobs/check/check.h"

#include "base/lines.h"
#include "common/file_kind.h"
#include "count/codec/profile_read.h"
#include "heap/codec/indexed_read.h"
#include "heap/codec/raw_read.h"
#include "heap/codec/yaml_read.h"
#include "sample/codec/encodings.h"

#include <inttypes.h>

void finding_add_id(struct finding *finding, struct span id)
{
    struct buffer *const ids = &finding->build_ids;
    const size_t known = ids->size;
    if (id.size == 0)
        return;
    buffer_hex(ids, id);
    buffer_char(ids, ' ');
    const struct span all = buffer_contents(ids);
    if (span_contains(span_slice(all, 0, known), span_from(all, known)))
        ids->size = known;
}

void finding_add_count(struct finding *finding, uint64_t count, const char *noun)
{
    buffer_printf(&finding->nature, ", %" PRIu64 " %s%s", count, noun, plural(count));
}

static struct error *check_heap_raw(struct span contents, struct finding *finding)
{
    buffer_text(&finding->nature, "raw heap profile");
    if (contents.size >= 16) {
        const uint64_t version = load_u64(contents.data + 8);
        buffer_printf(&finding->nature, ", version %" PRIu64, version);
        finding->readers = readers_of_heap_raw(version);
    }
    AUTO(heap_raw) raw = {0};
    TRY(heap_raw_open(&raw, contents));
    size_t contexts = 0;
    vector_for_each(dump, &raw.dumps) {
        contexts += dump->contexts.count;
        vector_for_each(segment, &dump->segments)
            finding_add_id(finding, segment->build_id);
    }
    finding_add_count(finding, contexts, "context");
    return NULL;
}

struct error *check_heap_section(struct span contents, struct finding *finding)
{
    struct heap_section section;
    TRY(heap_section_open(&section, contents));
    buffer_printf(&finding->nature, ", heap data version %u", section.layout->version);
    finding->readers.first = MAX(finding->readers.first, section.layout->first_release);
    finding->readers.last = section.layout->last_release;
    AUTO(heap_profile) profile = {.fields = HEAP_HINT_FIELDS};
    TRY(heap_section_read(&section, &profile));
    finding_add_count(finding, profile.contexts.count, "context");
    return NULL;
}

static struct error *check_heap_yaml(struct span contents, struct finding *finding)
{
    buffer_text(&finding->nature, "heap profile in YAML");
    finding->readers = readers_of_heap_yaml();
    AUTO(heap_profile) profile = {.fields = HEAP_HINT_FIELDS};
    TRY(heap_yaml_read(contents, &profile));
    finding_add_count(finding, profile.contexts.count, "context");
    return NULL;
}

static struct error *check_samples(struct span contents, struct finding *finding)
{
    static const char *const encodings[] = {
        [SAMPLE_EXTENSIBLE] = "extensible sample profile",
        [SAMPLE_BINARY] = "binary sample profile",
        [SAMPLE_TEXT] = "sample profile in text",
        [SAMPLE_GCC] = "sample profile in GCC's format",
    };
    const enum sample_encoding encoding = sample_encoding_of(contents);
    buffer_text(&finding->nature, encodings[encoding]);
    AUTO(sample_file) file = {0};
    TRY(sample_read(contents, &file.profile, &file.summary));
    TRY(sample_profile_normalize(&file.profile, NULL));
    const struct sample_traits traits = file.profile.traits;
    if (encoding == SAMPLE_EXTENSIBLE || encoding == SAMPLE_BINARY)
        buffer_printf(&finding->nature, ", version %d", SAMPLE_VERSION);
    buffer_text(&finding->nature, traits.probes ? ", probe-based" : "");
    finding_add_count(finding, file.profile.functions.count,
                      traits.contexts ? "context" : "function");
    const bool is_plain = !traits.contexts && !traits.probes && !traits.flow_sensitive;
    AUTO(sample_name_table) names = {0};
    TRY(sample_name_table_build(&names, &file.profile));
    finding->readers =
        readers_of_samples(encoding == SAMPLE_EXTENSIBLE, is_plain, names.has_vtables);
    return NULL;
}

static bool take_last_number(struct span *line)
{
    const char *const colon = memrchr(line->data, ':', line->size);
    const size_t at = colon ? (size_t)(colon - line->data) : 0;
    uint64_t number;
    const bool found = at && span_to_u64(span_trim(span_from(*line, at + 1)), 10, &number);
    line->size = at;
    return found;
}

enum text_kind {
    TEXT_COUNTS,
    TEXT_SAMPLES,
    TEXT_OTHER,
};

/* Samples start with NAME:TOTAL:HEAD, and counts with a directive, or a name and a hash. */
static enum text_kind text_kind_of(struct lines lines)
{
    struct span first = SPAN(""), second;
    uint64_t hash;
    if (!lines_next_content(&lines, &first) || first.data[0] == ':' ||
        (lines_next_content(&lines, &second) && span_to_u64(second, 0, &hash)))
        return TEXT_COUNTS;
    for (int i = 0; i < 2; i++)
        if (!take_last_number(&first))
            return TEXT_OTHER;
    return TEXT_SAMPLES;
}

bool is_sample_profile(struct span contents)
{
    if (sample_encoding_of(contents) != SAMPLE_TEXT)
        return true;
    if (file_kind_of(contents) != FILE_TEXT)
        return false;
    struct lines lines;
    struct error *const not_text = lines_open(&lines, contents);
    const bool is_samples = !not_text && text_kind_of(lines) == TEXT_SAMPLES;
    error_free(not_text);
    return is_samples;
}

static struct error *check_text(const struct checker *checker, struct span contents,
                                const char *path, struct finding *finding)
{
    if (heap_yaml_recognize(contents))
        return check_heap_yaml(contents, finding);
    struct lines lines;
    TRY(lines_open(&lines, contents));
    const enum text_kind kind = text_kind_of(lines);
    if (kind == TEXT_OTHER)
        return error_new(ERROR_UNSUPPORTED, "not a profile, but some other text");
    return kind == TEXT_COUNTS ? check_count_text(checker, contents, path, finding)
                               : check_samples(contents, finding);
}

static struct error *check_by_kind(const struct checker *checker, struct span contents,
                                   const char *path, struct finding *finding)
{
    const enum file_kind kind = file_kind_of(contents);
    if (sample_encoding_of(contents) != SAMPLE_TEXT)
        return check_samples(contents, finding);
    switch (kind) {
    case FILE_RAW:
        return check_raw(checker, contents, path, finding);
    case FILE_INDEXED:
        return check_indexed(checker, contents, path, finding);
    case FILE_TEXT:
        return check_text(checker, contents, path, finding);
    case FILE_HEAP_RAW:
        return check_heap_raw(contents, finding);
    case FILE_SAMPLE_BINARY:
        return error_new(ERROR_TRUNCATED, "truncated in the header of a sample profile");
    case FILE_EMPTY:
    case FILE_ZEROS:
        return error_note(error_new(ERROR_MALFORMED, "%s", file_kind_name(kind)),
                          "the program was killed, or the disk was full, before it was written");
    case FILE_PERF_DATA:
        return error_note(
            error_new(ERROR_UNSUPPORTED, "not a profile, but %s", file_kind_name(kind)),
            PERF_DATA_WAY_OUT);
    default:
        return error_new(ERROR_UNSUPPORTED, "not a profile, but %s", file_kind_name(kind));
    }
}

static void drop_path(struct error *error, const char *path)
{
    const size_t length = strlen(path);
    char *const text = error->message;
    if (strncmp(text, path, length) == 0 && strncmp(text + length, ": ", 2) == 0)
        memmove(text, text + length + 2, strlen(text + length + 2) + 1);
}

struct error *finding_conclude(struct finding *finding, const char *path, struct error *problem)
{
    if (!problem || problem->code == ERROR_NO_MEMORY || problem->code == ERROR_CONFLICT)
        return problem;
    drop_path(problem, path);
    error_free(finding->problem);
    finding->problem = problem;
    finding->verdict = problem->code == ERROR_TRUNCATED || problem->code == ERROR_MALFORMED
                           ? VERDICT_DAMAGED
                           : VERDICT_UNUSABLE;
    return NULL;
}

struct error *check_file(const struct checker *checker, struct span contents, const char *path,
                         struct finding *finding)
{
    TRY(finding_conclude(finding, path, check_by_kind(checker, contents, path, finding)));
    TRY(buffer_check(&finding->nature));
    return buffer_check(&finding->build_ids);
}

void finding_destroy(struct finding *finding)
{
    error_free(finding->problem);
    buffer_destroy(&finding->nature);
    buffer_destroy(&finding->build_ids);
}
