/* Probes in debug info. */
#include "base/hash.h"
#include "base/lock.h"
#include "count/ops/correlate_probes.h"
#include "object/annotated_variables.h"

#include <inttypes.h>

/* A bitmap comes before or after its function's counters, but in the same parent. */
struct bitmap_variable {
    const void *parent;
    uint64_t name_md5;
    uint64_t offset;
    uint32_t size;
};

struct reader {
    struct probe_table *table;
    const struct dwarf_probe_options *options;
    const char *path;
    struct bitmap_variable bitmap; /* the latest, until its function takes it */
    const void *latest_parent;     /* of the latest probe */
    uint64_t warning_count;
    uint64_t missing_count; /* of split units */
    const char *first_missing;
};

/* The three warnings keep LLVM's first words, by which build scripts filter them. */
#define WARN(reader, format, ...)                                                           \
    (!(reader)->options->max_warnings ||                                                    \
             (reader)->warning_count++ < (reader)->options->max_warnings                    \
         ? warning((reader)->options->warnings, "%s: " format, (reader)->path, __VA_ARGS__) \
         : (void)0)

static struct error *keep_text(struct arena *arena, const char **text)
{
    if (*text)
        TRY_ALLOC(*text = arena_copy_span(arena, span_of(*text)).data);
    return NULL;
}

static struct error *add_source(struct probe_table *table,
                                const struct annotated_variable *variable)
{
    struct probe_source source = {variable->linkage_name, variable->file, variable->line};
    TRY(keep_text(&table->arena, &source.linkage_name));
    TRY(keep_text(&table->arena, &source.file));
    TRY_ALLOC(vector_push(&table->sources, source));
    return NULL;
}

static void join_bitmap(struct reader *reader)
{
    if (!reader->bitmap.parent || reader->bitmap.parent != reader->latest_parent)
        return;
    struct raw_function *const probe =
        &reader->table->probes.items[reader->table->probes.count - 1];
    if (probe->symbol.md5 != reader->bitmap.name_md5)
        return;
    probe->bitmap_offset = reader->bitmap.offset;
    probe->bitmap_size = reader->bitmap.size;
    reader->bitmap.parent = NULL;
}

static void read_bitmap(struct reader *reader, const struct annotated_variable *variable)
{
    const struct section_extent bitmap = reader->table->bitmap;
    if (!variable->function_name || variable->bitmap_bits > UINT32_MAX || !variable->has_address ||
        !section_extent_contains(bitmap, variable->address))
        return;
    reader->bitmap = (struct bitmap_variable){
        variable->function, name_md5(span_of(variable->function_name)),
        variable->address - bitmap.address, (uint32_t)((variable->bitmap_bits + 7) / 8)};
    join_bitmap(reader);
}

static struct error *intern(struct name_cache *cache, struct span name, struct symbol *symbol)
{
    const struct symbol borrowed = {name, name_md5(name)};
    HOLD_LOCK(&cache->lock);
    size_t index;
    TRY(symbols_intern(&cache->interned, borrowed, &cache->arena, &index));
    *symbol = cache->interned.list.items[index];
    return NULL;
}

static struct error *add_probe(struct reader *reader, const struct annotated_variable *variable,
                               uint64_t counter_offset)
{
    struct raw_function probe = {.hash = variable->hash,
                                 .counter_offset = counter_offset,
                                 .counter_count = (uint32_t)variable->counter_count};
    TRY(intern(reader->table->names, span_of(variable->function_name), &probe.symbol));
    TRY(probe_table_add(reader->table, &probe));
    reader->latest_parent = variable->function;
    join_bitmap(reader);
    return NULL;
}

static struct error *read_counters(struct reader *reader, const struct annotated_variable *variable)
{
    const char *const name = variable->function_name;
    const struct section_extent counters = reader->table->counters;
    if (!name || !*name || !variable->has_hash || !variable->counter_count ||
        variable->counter_count > UINT32_MAX || !variable->has_address) {
        WARN(reader, "Incomplete DIE for function %s", name ?: variable->name);
        return NULL;
    }
    if (!section_extent_contains(counters, variable->address)) {
        WARN(reader, "CounterPtr out of range for function %s: the linker has discarded it", name);
        return NULL;
    }
    if (!variable->function_has_code)
        WARN(reader, "Could not find address of function %s; its counts are not affected", name);
    const uint64_t offset = variable->address - counters.address;
    if (!reader->options->listing && probe_table_has(reader->table, offset))
        return NULL;
    TRY(add_probe(reader, variable, offset));
    return reader->options->listing ? add_source(reader->table, variable) : NULL;
}

static struct error *visit_variable(void *reader, const struct annotated_variable *variable)
{
    if (!variable->is_bitmap)
        return read_counters(reader, variable);
    read_bitmap(reader, variable);
    return NULL;
}

static struct error *note_missing_unit(void *context, const char *dwo_name)
{
    struct reader *const reader = context;
    if (reader->missing_count++)
        return NULL;
    reader->first_missing = dwo_name;
    return keep_text(&reader->table->arena, &reader->first_missing);
}

/* A program may well link split units that were never instrumented, so some may be missing. */
static struct error *check_split_units(const struct reader *reader)
{
    if (!reader->missing_count)
        return NULL;
    struct error *const error = error_new(
        ERROR_MISMATCH, "%s: %" PRIu64 " .dwo file%s missing or from another build, such as %s",
        reader->path, reader->missing_count, reader->missing_count == 1 ? " is" : "s are",
        reader->first_missing);
    if (!reader->table->probes.count || error->code == ERROR_NO_MEMORY)
        return error_note(error, "put the .dwo files, or %s.dwp, beside the binary", reader->path);
    warning(reader->options->warnings, "%s", error->message);
    error_free(error);
    return NULL;
}

struct error *probes_from_dwarf(struct probe_table *table, struct object_file *file,
                                const struct dwarf_probe_options *options)
{
    TRY(probe_table_begin(table, file));
    struct reader reader = {.table = table, .options = options, .path = table->path};
    const bool has_records = object_file_holds(file, SECTION_CORRELATED_RECORDS);
    const struct annotated_variable_visitor visitor = {options->listing, visit_variable,
                                                       note_missing_unit, &reader};
    TRY(annotated_variables_visit(file, &options->search, &visitor));
    if (reader.warning_count > options->max_warnings)
        warning(options->warnings, "Suppressed %" PRIu64 " additional warnings",
                reader.warning_count - options->max_warnings);
    TRY(check_split_units(&reader));
    if (table->probes.count)
        return NULL;
    return error_note(
        error_new(ERROR_MISMATCH, "%s: its debug info describes no counters", reader.path),
        has_records
            ? "it was built with -profile-correlate=binary: pass it to merge with --binary-file"
            : "build it with -g -mllvm -profile-correlate=debug-info");
}
