#include "coverage/codec/sections.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "base/zlib.h"
#include "format/coverage.h"

enum {
    HEADER_SIZE = 16,
    /* No build comes near this, while a small compressed table could otherwise fill the memory. */
    FILE_TABLE_LIMIT = 64 << 20,
    PATH_LENGTH_LIMIT = 32767,
};

struct error *coverage_sections_of_object(struct object_file *object,
                                          struct coverage_sections *sections)
{
    const enum section_role names =
        object_file_holds(object, SECTION_NAMES) ? SECTION_NAMES : SECTION_CORRELATED_NAMES;
    *sections =
        (struct coverage_sections){.names_address = object_file_section(object, names).address,
                                   .pointer_size = object->pointer_size,
                                   .big_endian = object->big_endian};
    TRY(object_file_read(object, SECTION_COVERAGE_HEADERS, &sections->headers));
    TRY(object_file_read(object, SECTION_COVERAGE_RECORDS, &sections->records));
    return object_file_read(object, names, &sections->names);
}

bool is_covmapping(struct span start)
{
    return span_starts_with(start, SPAN("llvmcovm"));
}

/* The older form does not say where its headers end. */
static uint64_t implied_headers_size(struct cursor in)
{
    const size_t left = cursor_left(&in);
    cursor_u32(&in);
    const uint64_t table_size = cursor_u32(&in);
    cursor_u32(&in);
    const struct coverage_format *const format = coverage_format_find(cursor_u32(&in));
    return format && format->has_record_section ? HEADER_SIZE + table_size : left;
}

struct error *coverage_sections_of_covmapping(struct span contents,
                                              struct coverage_sections *sections)
{
    struct cursor in = cursor_of(contents);
    cursor_u64(&in);
    const uint64_t form = cursor_u64(&in);
    const uint64_t names_size = cursor_uleb128(&in);
    *sections = (struct coverage_sections){.names_address = cursor_uleb128(&in), .pointer_size = 8};
    sections->names = cursor_take(&in, names_size);
    TRY(cursor_check(&in, "the names"));
    const bool is_older = form == load_u64("testdata");
    if (!is_older && form != 1)
        return error_new(ERROR_UNSUPPORTED, "this form of .covmapping file is not known");
    const uint64_t stated_size = is_older ? 0 : cursor_uleb128(&in);
    cursor_seek(&in, align_up(in.offset, 8));
    sections->headers = cursor_take(&in, is_older ? implied_headers_size(in) : stated_size);
    TRY(cursor_check(&in, "the coverage headers"));
    sections->records = span_from(contents, MIN(align_up(in.offset, 8), contents.size));
    return NULL;
}

struct file_table {
    uint32_t first_path, path_count;
};

struct section_splitter {
    struct stored_coverage *stored;
    const struct coverage_sections *sections;
    const struct coverage_format *format;
    struct path_joining joining;
    VECTOR(struct file_table) tables;
    struct map tables_by_md5;
    struct buffer joined;
};

static void join_with_dots(struct buffer *out, struct span folder, struct span path)
{
    out->size = 0;
    buffer_span(out, folder);
    if (folder.size && !path_has_ending(folder, "/"))
        buffer_char(out, '/');
    buffer_span(out, path);
}

static struct error *add_path(struct section_splitter *splitter, struct span folder,
                              struct span path)
{
    struct stored_coverage *const stored = splitter->stored;
    if (folder.data && !span_starts_with(path, SPAN("/"))) {
        if (splitter->joining.keeps_dots)
            join_with_dots(&splitter->joined, folder, path);
        else
            path_join(&splitter->joined, folder, path);
        TRY(buffer_check(&splitter->joined));
        path = arena_copy_span(&stored->arena, buffer_contents(&splitter->joined));
        TRY_ALLOC(path.data);
    }
    TRY_ALLOC(stored->paths.count < UINT32_MAX && vector_push(&stored->paths, path));
    return NULL;
}

static struct error *read_table(struct section_splitter *splitter, struct cursor in,
                                struct file_table *table)
{
    const size_t offset = in.offset;
    const uint64_t count = cursor_uleb128(&in);
    if (splitter->format->has_record_section) {
        const uint64_t size = cursor_uleb128(&in), compressed_size = cursor_uleb128(&in);
        struct span text = cursor_take(&in, compressed_size);
        TRY(cursor_check(&in, "a file table"));
        if (size > FILE_TABLE_LIMIT)
            return malformed_at(offset, "a file table is larger than the limit of 64 MiB");
        if (compressed_size) {
            TRY(error_context(zlib_inflate(text, size, &splitter->stored->arena, &text),
                              "the file table at byte %zu", offset));
            in = (struct cursor){text, .is_part = true};
        }
    }
    const size_t first = splitter->stored->paths.count;
    struct span folder = {0};
    for (uint64_t i = 0; i < count; i++) {
        const struct span path = cursor_take(&in, cursor_uleb128(&in));
        const bool is_folder = i == 0 && splitter->format->has_compilation_dir;
        if (in.needed || path.size > PATH_LENGTH_LIMIT || memchr(path.data, 0, path.size) ||
            (!path.size && !is_folder))
            return malformed_at(offset, "path %zu of a file table is damaged", (size_t)i + 1);
        TRY(add_path(splitter, folder, path));
        const char *const replacement = splitter->joining.compilation_dir;
        if (is_folder)
            folder = replacement ? span_of(replacement) : path;
    }
    *table = (struct file_table){(uint32_t)first, (uint32_t)count};
    return NULL;
}

static struct error *read_plain_name(struct section_splitter *splitter, struct cursor *in,
                                     uint64_t *md5)
{
    const struct coverage_sections *const sections = splitter->sections;
    struct cursor names = cursor_of(sections->names);
    cursor_seek(&names, cursor_uint(in, sections->pointer_size) - sections->names_address);
    const struct span name = cursor_take(&names, cursor_u32(in));
    *md5 = name_md5(name);
    TRY_ALLOC(vector_push(&splitter->stored->plain_names, name));
    return NULL;
}

/* In the versions without a record section, records and mappings stand on both sides of a table. */
static struct error *read_inline_records(struct section_splitter *splitter, struct cursor records,
                                         struct cursor mappings, struct file_table table)
{
    while (cursor_left(&records)) {
        struct stored_record record = {.first_path = table.first_path,
                                       .path_count = table.path_count};
        if (splitter->format->has_name_md5)
            record.name_md5 = cursor_u64(&records);
        else
            TRY(read_plain_name(splitter, &records, &record.name_md5));
        record.mapping = cursor_take(&mappings, cursor_u32(&records));
        record.hash = cursor_u64(&records);
        TRY(cursor_check(&mappings, "a mapping"));
        TRY_ALLOC(vector_push(&splitter->stored->records, record));
    }
    return NULL;
}

static struct error *read_header(struct section_splitter *splitter, struct cursor *in)
{
    const uint32_t record_count = cursor_u32(in), table_size = cursor_u32(in);
    const uint32_t mappings_size = cursor_u32(in), version = cursor_u32(in);
    TRY(cursor_check(in, "a coverage header"));
    /* Units of different compilers may be linked together, so each header has its own version. */
    const struct coverage_format *const format = splitter->format = coverage_format_find(version);
    if (!format)
        return error_new(ERROR_UNSUPPORTED, "coverage mapping version %zu is not known",
                         (size_t)version + 1);
    const size_t name_size = format->has_name_md5 ? 8 : splitter->sections->pointer_size + 4;
    const struct cursor records = cursor_take_part(in, record_count * (name_size + 12));
    const struct cursor stored_table = cursor_take_part(in, table_size);
    const struct cursor mappings = cursor_take_part(in, mappings_size);
    TRY(cursor_check(in, "the parts of a coverage header"));
    cursor_seek(in, MIN(align_up(in->offset, 8), in->input.size));

    struct file_table table;
    TRY(read_table(splitter, stored_table, &table));
    if (!format->has_record_section)
        return read_inline_records(splitter, records, mappings, table);
    const uint64_t md5 = name_md5(span_from(stored_table.input, stored_table.offset));
    size_t known;
    if (!map_find(&splitter->tables_by_md5, md5, &known)) {
        TRY_ALLOC(map_add(&splitter->tables_by_md5, md5, splitter->tables.count));
        TRY_ALLOC(vector_push(&splitter->tables, table));
    }
    return NULL;
}

/* Linkers may leave zeros between the contributions to a section. Nothing real starts with 16. */
static bool skip_padding(struct cursor *in)
{
    static const char zeros[HEADER_SIZE];
    if (cursor_left(in) >= 8 && load_u64(in->input.data + in->offset))
        return true;
    while (cursor_left(in) &&
           memcmp(in->input.data + in->offset, zeros, MIN(cursor_left(in), sizeof(zeros))) == 0)
        cursor_take(in, MIN(cursor_left(in), 8));
    return cursor_left(in);
}

static struct error *read_records(struct section_splitter *splitter, struct cursor in)
{
    while (skip_padding(&in)) {
        /* Each record's size leads to the next, so the processor cannot look ahead. */
        __builtin_prefetch(in.input.data + MIN(in.offset + 2048, in.input.size));
        struct stored_record record = {.name_md5 = cursor_u64(&in)};
        const uint32_t size = cursor_u32(&in);
        record.hash = cursor_u64(&in);
        const uint64_t table_md5 = cursor_u64(&in);
        record.mapping = cursor_take(&in, size);
        TRY(cursor_check(&in, "a function record"));
        cursor_seek(&in, MIN(align_up(in.offset, 8), in.input.size));
        size_t index;
        if (map_find(&splitter->tables_by_md5, table_md5, &index)) {
            record.first_path = splitter->tables.items[index].first_path;
            record.path_count = splitter->tables.items[index].path_count;
        }
        TRY_ALLOC(vector_push(&splitter->stored->records, record));
    }
    return NULL;
}

/* Remembers the first damage, so that what follows it can still be read. */
static struct error *note_damage(struct stored_coverage *stored, struct error *error,
                                 const char *section)
{
    error = error_context(error, "%s", section);
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    if (stored->damage)
        error_free(error);
    else
        stored->damage = error;
    return NULL;
}

static void section_splitter_destroy(struct section_splitter *splitter)
{
    vector_destroy(&splitter->tables);
    map_destroy(&splitter->tables_by_md5);
    buffer_destroy(&splitter->joined);
}

struct error *stored_coverage_read(struct stored_coverage *stored,
                                   const struct coverage_sections *sections,
                                   struct path_joining joining)
{
    AUTO(section_splitter) splitter = {stored, sections, .joining = joining};
    struct cursor in = {sections->headers, .big_endian = sections->big_endian, .is_part = true};
    while (skip_padding(&in)) {
        struct error *const error = read_header(&splitter, &in);
        const bool is_lost = error && (in.needed || !splitter.format);
        TRY(note_damage(stored, error, "the coverage headers"));
        if (is_lost)
            break;
    }
    if (!splitter.tables.count)
        return NULL;
    in = (struct cursor){sections->records, .big_endian = sections->big_endian, .is_part = true};
    return note_damage(stored, read_records(&splitter, in), "the function records");
}

void stored_coverage_destroy(struct stored_coverage *stored)
{
    vector_destroy(&stored->paths);
    vector_destroy(&stored->records);
    vector_destroy(&stored->plain_names);
    error_free(TAKE(stored->damage));
    arena_destroy(&stored->arena);
}
