/*
 * Probes in debug info. Clang describes each function's counters as a variable of that function,
 * and hangs the rest of the record below it. From clang 23 on, it does the same for the bitmap.
 *
 *     DW_TAG_variable "__profc_main", at the address of the counters
 *       DW_TAG_LLVM_annotation "Function Name" = "main"
 *       DW_TAG_LLVM_annotation "CFG Hash" = 74302552
 *       DW_TAG_LLVM_annotation "Num Counters" = 2
 */
#include "base/hash.h"
#include "base/lock.h"
#include "count/ops/correlate_probes.h"
#include "object/dwarf_unit.h"

#include <dwarf.h>
#include <inttypes.h>

enum {
    TAG_LLVM_ANNOTATION = 0x6000
};

struct annotations {
    const char *function_name;
    uint64_t hash, counter_count, bitmap_bits;
    bool has_hash;
};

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

static void read_annotation(Dwarf_Die *die, struct annotations *found)
{
    Dwarf_Attribute value;
    const char *const key = dwarf_diename(die);
    if (!key || !dwarf_attr(die, DW_AT_const_value, &value))
        return;
    if (strcmp(key, "Function Name") == 0)
        found->function_name = dwarf_formstring(&value);
    else if (strcmp(key, "CFG Hash") == 0)
        found->has_hash = dwarf_formudata(&value, &found->hash) == 0;
    else if (strcmp(key, "Num Counters") == 0)
        dwarf_formudata(&value, &found->counter_count);
    else if (strcmp(key, "Num BitmapBits") == 0)
        dwarf_formudata(&value, &found->bitmap_bits);
}

static struct annotations annotations_of(Dwarf_Die *variable)
{
    struct annotations found = {0};
    Dwarf_Die die;
    for (int end = dwarf_child(variable, &die); !end; end = dwarf_siblingof(&die, &die))
        if (dwarf_tag(&die) == TAG_LLVM_ANNOTATION)
            read_annotation(&die, &found);
    return found;
}

static struct error *keep_text(struct arena *arena, const char **text)
{
    if (*text)
        TRY_ALLOC(*text = arena_copy_span(arena, span_of(*text)).data);
    return NULL;
}

static struct error *add_source(struct probe_table *table, struct dwarf_unit *unit,
                                Dwarf_Die *function)
{
    struct probe_source source = {dwarf_linkage_name(function),
                                  dwarf_unit_declaring_file(unit, function), 0};
    dwarf_number_of(function, DW_AT_decl_line, &source.line);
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

static void read_bitmap(struct reader *reader, const struct dwarf_unit *unit, Dwarf_Die *function,
                        Dwarf_Die *variable)
{
    const struct annotations found = annotations_of(variable);
    uint64_t address;
    if (!found.function_name || found.bitmap_bits > UINT32_MAX ||
        !dwarf_unit_variable_address(unit, variable, &address) ||
        !section_extent_contains(reader->table->bitmap, address))
        return;
    reader->bitmap = (struct bitmap_variable){
        function->addr, name_md5(span_of(found.function_name)),
        address - reader->table->bitmap.address, (uint32_t)((found.bitmap_bits + 7) / 8)};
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

static struct error *add_probe(struct reader *reader, const struct annotations *found,
                               uint64_t counter_offset, const Dwarf_Die *function)
{
    struct raw_function probe = {.hash = found->hash,
                                 .counter_offset = counter_offset,
                                 .counter_count = (uint32_t)found->counter_count};
    TRY(intern(reader->table->names, span_of(found->function_name), &probe.symbol));
    TRY(probe_table_add(reader->table, &probe));
    reader->latest_parent = function->addr;
    join_bitmap(reader);
    return NULL;
}

static struct error *read_counters(struct reader *reader, struct dwarf_unit *unit,
                                   Dwarf_Die *function, Dwarf_Die *variable)
{
    const struct annotations found = annotations_of(variable);
    const struct section_extent counters = reader->table->counters;
    uint64_t address;
    if (!found.function_name || !*found.function_name || !found.has_hash || !found.counter_count ||
        found.counter_count > UINT32_MAX ||
        !dwarf_unit_variable_address(unit, variable, &address)) {
        WARN(reader, "Incomplete DIE for function %s",
             found.function_name ?: dwarf_diename(variable));
        return NULL;
    }
    if (!section_extent_contains(counters, address)) {
        WARN(reader, "CounterPtr out of range for function %s: the linker has discarded it",
             found.function_name);
        return NULL;
    }
    if (!dwarf_hasattr(function, DW_AT_low_pc))
        WARN(reader, "Could not find address of function %s; its counts are not affected",
             found.function_name);
    if (!reader->options->listing && probe_table_has(reader->table, address - counters.address))
        return NULL;
    TRY(add_probe(reader, &found, address - counters.address, function));
    return reader->options->listing ? add_source(reader->table, unit, function) : NULL;
}

static struct error *visit_variable(void *context, struct dwarf_unit *unit, Dwarf_Die *parent,
                                    Dwarf_Die *variable)
{
    const struct span name = span_of(dwarf_diename(variable) ?: "");
    if (span_starts_with(name, SPAN("__profbm_")))
        read_bitmap(context, unit, parent, variable);
    else if (span_starts_with(name, SPAN("__profc_")))
        return read_counters(context, unit, parent, variable);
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

struct error *probes_from_dwarf(struct probe_table *table, struct dwarf_file *file,
                                const struct dwarf_probe_options *options)
{
    struct reader reader = {.table = table, .options = options, .path = file->elf.path};
    TRY(probe_table_begin(table, &file->elf));
    TRY(dwarf_visit_dies(
        file, &(struct die_visitor){DW_TAG_variable, visit_variable, note_missing_unit, &reader}));
    if (reader.warning_count > options->max_warnings)
        warning(options->warnings, "Suppressed %" PRIu64 " additional warnings",
                reader.warning_count - options->max_warnings);
    TRY(check_split_units(&reader));
    if (table->probes.count)
        return NULL;
    return error_note(
        error_new(ERROR_MISMATCH, "%s: its debug info describes no counters", reader.path),
        elf_file_holds(&file->elf, unloaded_probe_sections.records)
            ? "it was built with -profile-correlate=binary: pass it to merge with --binary-file"
            : "build it with -g -mllvm -profile-correlate=debug-info");
}
