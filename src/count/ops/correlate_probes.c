#include "count/ops/correlate_probes.h"

static struct section_extent extent_of(const struct object_file *file, enum section_role role)
{
    const struct object_section section = object_file_section(file, role);
    return (struct section_extent){section.address, section.size};
}

struct error *probe_table_begin(struct probe_table *table, const struct object_file *file)
{
    TRY_ALLOC(table->path = arena_copy_span(&table->arena, span_of(file->path)).data);
    table->counters = extent_of(file, SECTION_COUNTERS);
    /* On Windows the section opens with a marker byte, and then padding up to the first counter. */
    table->counter_skew = 0;
    if (file->format == OBJECT_COFF && table->counter_size && table->counters.size >= 8)
        table->counter_skew = (unsigned)(-table->counters.address % table->counter_size);
    table->counters.address += table->counter_skew;
    table->counters.size -= table->counter_skew;
    table->bitmap = extent_of(file, SECTION_BITMAP);
    if (table->counters.size)
        return NULL;
    return error_note(error_new(ERROR_MISMATCH, "%s: not instrumented: it has no section %s",
                                file->path, object_section_name(file->format, SECTION_COUNTERS)),
                      "pass the binary that wrote the profile");
}

struct error *probe_table_add(struct probe_table *table, const struct raw_function *probe)
{
    TRY_ALLOC(map_add(&table->by_counter_offset, probe->counter_offset, table->probes.count));
    TRY_ALLOC(vector_push(&table->probes, *probe));
    return NULL;
}

void probe_table_destroy(struct probe_table *table)
{
    vector_destroy(&table->probes);
    vector_destroy(&table->sources);
    map_destroy(&table->by_counter_offset);
    arena_destroy(&table->arena);
}
