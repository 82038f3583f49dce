#include "heap/ops/module.h"

#include "heap/ops/runtime_frames.h"

#include <stdio.h>

/* After a failure the module stays closed, so that every input that needs it meets that failure. */
static struct error *open_debug_info(struct heap_module *module, const struct binary_set *set)
{
    AUTO(symbolizer) symbolizer = {0};
    AUTO(object_file) file = {0};
    if (module->binary.path)
        TRY(binary_set_open(set, &module->binary, SECTION_DEBUG_INFO, &file));
    if (file.format)
        TRY(symbolizer_open(&symbolizer, &file, &set->search));
    module->symbolizer = TAKE(symbolizer);
    module->is_open = true;
    return NULL;
}

static struct error *read_symbols(struct heap_module *module, const struct binary_set *set)
{
    module->has_read_symbols = true;
    if (!module->binary.path)
        return NULL;
    TRY(binary_set_open(set, &module->binary, SECTION_SYMBOLS, &module->symbol_file));
    if (!module->symbol_file.format)
        TRY(object_file_open(&module->symbol_file, module->binary.path));
    return symbol_table_read(&module->symbols, &module->symbol_file);
}

static struct error *name_frame(struct heap_module *module, enum heap_detail detail,
                                const char *function, struct heap_frame *frame)
{
    const struct span name = heap_canonical_name(span_of(function));
    frame->guid = heap_guid(span_of(function));
    if (detail == HEAP_DETAIL_GUIDS)
        return NULL;
    frame->function = function[name.size] ? arena_copy_span(&module->arena, name).data : function;
    TRY_ALLOC(frame->function);
    return NULL;
}

/* Puts `folder` before a relative path. */
static struct error *anchor(struct arena *arena, const char *folder, const char **path)
{
    if (!*path || **path == '/' || !folder || !*folder)
        return NULL;
    const size_t size = strlen(folder) + strlen(*path) + 2;
    char *const joined = arena_alloc(arena, size);
    TRY_ALLOC(joined);
    snprintf(joined, size, "%s/%s", folder, *path);
    *path = joined;
    return NULL;
}

static struct error *locate_frame(struct heap_module *module, const struct source_frame *source,
                                  struct heap_frame *frame)
{
    frame->module = module->name;
    frame->line = source->line;
    frame->file = source->file.name;
    TRY(anchor(&module->arena, source->file.folder, &frame->file));
    return anchor(&module->arena, source->compiler_folder, &frame->file);
}

static struct error *add_source_frames(struct heap_module *module, enum heap_detail detail,
                                       struct heap_place *place)
{
    const struct source_frames *const sources = &module->scratch;
    for (size_t i = 0; i < sources->count; i++) {
        const struct source_frame *const source = &sources->items[i];
        struct heap_frame frame = {.line_offset = source->line - source->function_line,
                                   .column = source->column,
                                   .is_inline = i + 1 < sources->count};
        TRY(name_frame(module, detail, source->function ?: "<invalid>", &frame));
        if (detail == HEAP_DETAIL_SOURCE)
            TRY(locate_frame(module, source, &frame));
        TRY_ALLOC(vector_push(&module->frames, frame));
    }
    place->has_debug_info = true;
    place->is_runtime = heap_runtime_has_frames(sources);
    return NULL;
}

static struct error *add_symbol_frame(struct heap_module *module, const struct binary_set *set,
                                      uint64_t address, struct heap_place *place)
{
    if (!module->has_read_symbols)
        TRY(read_symbols(module, set));
    const char *const symbol = symbol_table_find(&module->symbols, address);
    struct heap_frame frame = {.module = module->name, .address = symbol ? 0 : address};
    if (symbol)
        TRY(name_frame(module, HEAP_DETAIL_SOURCE, symbol, &frame));
    place->is_runtime = symbol && heap_runtime_has_function(symbol);
    TRY_ALLOC(vector_push(&module->frames, frame));
    return NULL;
}

struct error *heap_module_find(struct heap_module *module, const struct binary_set *set,
                               enum heap_detail detail, uint64_t address, struct heap_place *place)
{
    size_t known;
    if (map_find(&module->place_map, address, &known)) {
        *place = module->places.items[known];
        return NULL;
    }
    if (!module->is_open)
        TRY(open_debug_info(module, set));
    *place = (struct heap_place){.first_frame = (uint32_t)module->frames.count};
    TRY(symbolizer_find(&module->symbolizer, address, &module->scratch));
    if (module->scratch.count && module->scratch.items[0].function)
        TRY(add_source_frames(module, detail, place));
    else if (detail == HEAP_DETAIL_SOURCE)
        TRY(add_symbol_frame(module, set, address, place));
    place->frame_count = (uint32_t)module->frames.count - place->first_frame;
    TRY_ALLOC(vector_push(&module->places, *place));
    TRY_ALLOC(map_add(&module->place_map, address, module->places.count - 1));
    return NULL;
}

void heap_module_destroy(struct heap_module *module)
{
    symbolizer_destroy(&module->symbolizer);
    symbol_table_destroy(&module->symbols);
    object_file_destroy(&module->symbol_file);
    vector_destroy(&module->places);
    map_destroy(&module->place_map);
    vector_destroy(&module->frames);
    vector_destroy(&module->scratch);
    arena_destroy(&module->arena);
}
