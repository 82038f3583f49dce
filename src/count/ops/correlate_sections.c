/* Probes in sections, which hold records and names just as an ordinary raw profile does. */
#include "count/ops/correlate_probes.h"

const struct probe_sections loaded_probe_sections = {SECTION_RECORDS, SECTION_NAMES, true};
const struct probe_sections unloaded_probe_sections = {SECTION_CORRELATED_RECORDS,
                                                       SECTION_CORRELATED_NAMES, false};

/* The records, as a raw profile whose header leads from their pointers to offsets. */
struct reader {
    struct probe_table *table;
    struct raw_view view;
    bool relative;
    struct symbols names;
};

static void reader_destroy(struct reader *reader)
{
    symbols_destroy(&reader->names);
}

/* When a linker drops a function, it may keep the record and point it at 0 or -1. */
static bool was_discarded(const struct reader *reader, size_t at)
{
    const struct raw_layout *const layout = &reader->view.layout;
    const uint64_t pointer =
        raw_load(layout, reader->view.records.data + at, layout->record.counters);
    return pointer == 0 || pointer == UINT64_MAX >> (64 - 8 * layout->pointer_size);
}

static struct error *read_record(struct reader *reader, size_t at)
{
    struct raw_function probe = raw_record_decode(&reader->view, at, reader->relative);
    if (!probe.symbol.md5 && !probe.counter_count)
        return NULL; /* on Windows, the runtime marks both ends of the section with an empty record
                      */
    const struct symbol *const symbol = symbols_find(&reader->names, probe.symbol.md5);
    if (!symbol)
        return malformed_at(at, "a function's name is not in the names section");
    if (probe.counter_offset >= reader->table->counters.size)
        return was_discarded(reader, at)
                   ? NULL
                   : malformed_at(at, "the counters of %.*s lie outside their section",
                                  SPAN_ARGS(symbol->name));
    probe.symbol = *symbol;
    /* The runtime writes values only for records that it has in memory. */
    if (!reader->relative)
        memset(probe.site_counts, 0, sizeof(probe.site_counts));
    return probe_table_has(reader->table, probe.counter_offset)
               ? NULL
               : probe_table_add(reader->table, &probe);
}

static struct error *read_records(struct reader *reader)
{
    struct probe_table *const table = reader->table;
    const size_t size = reader->view.records.size, record_size = reader->view.layout.record_size;
    if (size % record_size)
        return malformed_at(size, "the last record is incomplete");
    TRY_ALLOC(vector_reserve(&table->probes, size / record_size));
    TRY_ALLOC(map_reserve(&table->by_counter_offset, size / record_size));
    for (size_t at = 0; at < size; at += record_size)
        TRY(read_record(reader, at));
    return NULL;
}

/* With the wrong record size, the second name is garbage; so only the right version gets through.
 */
static struct error *read_any_version(struct reader *reader, const struct object_file *file,
                                      unsigned newest, unsigned oldest)
{
    for (unsigned version = newest;; version--) {
        raw_layout_resolve(&reader->view.layout, version, file->pointer_size, file->big_endian);
        struct error *const error = read_records(reader);
        if (!error || error->code == ERROR_NO_MEMORY || version == oldest)
            return error;
        error_free(error);
        reader->table->probes.count = 0;
        map_destroy(&reader->table->by_counter_offset);
    }
}

static struct error *damaged(struct error *error, const struct object_file *file,
                             enum section_role role)
{
    return error_note(error_context(error, "%s: damaged: section %s", file->path,
                                    object_section_name(file->format, role)),
                      DAMAGED_FILE_NOTE);
}

struct error *probes_from_sections(struct probe_table *table, struct object_file *file,
                                   const struct probe_sections *sections, unsigned raw_version)
{
    TRY(probe_table_begin(table, file));
    const uint64_t origin =
        sections->relative ? object_file_section(file, sections->records).address : 0;
    AUTO(reader) reader = {.table = table, .relative = sections->relative};
    reader.view.header.counters_delta = table->counters.address - origin;
    reader.view.header.bitmap_delta = table->bitmap.address - origin;
    struct cursor name_bytes = {.is_part = true};
    TRY(object_file_read(file, sections->records, &reader.view.records));
    TRY(object_file_read(file, sections->names, &name_bytes.input));
    TRY(damaged(name_section_read(name_bytes, table->names, &reader.names), file, sections->names));
    return damaged(read_any_version(&reader, file, raw_version ?: RAW_VERSION_LAST,
                                    raw_version ?: RAW_VERSION_RELATIVE),
                   file, sections->records);
}
