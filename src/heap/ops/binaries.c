#include "heap/ops/binaries.h"

#include "base/hash.h"
#include "base/lock.h"

#include <inttypes.h>

enum {
    /* Runtimes that record mappings rather than segments exist for x86-64 alone. */
    MAPPING_PAGE = 4096,
    LISTED_ID_LIMIT = 16,
};

struct given_code {
    const struct binary *binary;
    struct code_segment header;
    bool is_movable;
};

static uint64_t module_key(struct span build_id, const char *name)
{
    return hash_span(build_id.size ? build_id : span_of(name));
}

static struct heap_module *find_module(const struct heap_binaries *binaries, struct span build_id,
                                       const char *name)
{
    struct map_search search = map_search(&binaries->module_map, module_key(build_id, name));
    for (size_t i; map_next(&search, &i);) {
        struct heap_module *const module = binaries->modules.items[i];
        if (span_equal(module->binary.build_id, build_id) &&
            (build_id.size || strcmp(module->name, name) == 0))
            return module;
    }
    return NULL;
}

/* Finds or adds the module of `binary`, whose path is NULL if it has no file. */
static struct error *module_of(struct heap_binaries *binaries, struct binary binary,
                               const char *name, struct heap_module **result)
{
    if ((*result = find_module(binaries, binary.build_id, name)))
        return NULL;
    struct heap_module *const module = arena_new(&binaries->arena, struct heap_module, 1);
    TRY_ALLOC(module);
    TRY_ALLOC(module->name = arena_copy_span(&binaries->arena, span_of(name)).data);
    module->binary = (struct binary){binary.path ? module->name : NULL,
                                     arena_copy_span(&binaries->arena, binary.build_id),
                                     binary.named, binary.format};
    TRY_ALLOC(module->binary.build_id.data && vector_push(&binaries->modules, module));
    TRY_ALLOC(map_add(&binaries->module_map, module_key(binary.build_id, name),
                      binaries->modules.count - 1));
    *result = module;
    return NULL;
}

/*
 * Without a build id a binary is matched by the size of its code, which another build may share.
 * That is safe only for binaries that the user has named, or that are known to have run.
 */
static struct error *read_trusted_code(struct heap_binaries *binaries)
{
    binaries->has_read_code = true;
    const struct binary_set *const trusted =
        binaries->given.binaries.count ? &binaries->given : &binaries->ran;
    vector_for_each(binary, &trusted->binaries) {
        AUTO(object_file) file = {0};
        TRY(object_file_open(&file, binary->path));
        vector_for_each(code, &file.code)
            TRY_ALLOC(
                vector_push(&binaries->code, (struct given_code){binary, *code, file.is_movable}));
    }
    return NULL;
}

/* Whether `segment` can be `code` in memory. If so, it gives the load bias. */
static bool fits(const struct heap_dump *dump, const struct heap_segment *segment,
                 const struct given_code *code, uint64_t *bias)
{
    const struct code_segment *const header = &code->header;
    const uint64_t size = segment->end - segment->start;
    if (dump->layout.has_build_ids) {
        *bias = segment->offset;
        return segment->start - segment->offset == header->address && size == header->size;
    }
    const uint64_t skew = header->address % MAPPING_PAGE;
    *bias = segment->start - (header->address - skew);
    return segment->offset == header->offset - skew &&
           size == align_up(skew + header->size, MAPPING_PAGE) && (code->is_movable || !*bias);
}

static bool is_same_build(const struct binary *a, const struct binary *b)
{
    return strcmp(a->path, b->path) == 0 ||
           (a->build_id.size && span_equal(a->build_id, b->build_id));
}

static struct error *match_by_shape(struct heap_binaries *binaries, const struct heap_dump *dump,
                                    const struct heap_segment *segment,
                                    struct heap_mapping *mapping)
{
    if (segment->path && !binaries->given.binaries.count)
        return NULL;
    if (!binaries->has_read_code)
        TRY(read_trusted_code(binaries));
    const struct binary *match = NULL;
    vector_for_each(code, &binaries->code) {
        uint64_t bias;
        if ((dump->layout.has_build_ids && code->binary->build_id.size) ||
            !fits(dump, segment, code, &bias))
            continue;
        if (match && !is_same_build(match, code->binary))
            return error_note(error_new(ERROR_MISMATCH,
                                        "the segment at 0x%" PRIx64
                                        " has no build id, and both %s and %s fit it",
                                        segment->start, match->path, code->binary->path),
                              "pass only the binary that ran");
        match = code->binary;
        mapping->bias = bias;
    }
    return match ? module_of(binaries, *match, match->path, &mapping->module) : NULL;
}

/* The file may be gone or rebuilt since the run, which is no error. */
static bool is_still_there(const struct heap_dump *dump, const struct heap_segment *segment)
{
    AUTO(object_file) file = {0};
    error_free(object_file_open(&file, segment->path));
    if (!file.format || !span_equal(file.build_id, segment->build_id))
        return false;
    uint64_t bias;
    vector_for_each(code, &file.code)
        if (fits(dump, segment, &(struct given_code){NULL, *code, file.is_movable}, &bias))
            return true;
    return file.build_id.size;
}

static bool is_program(const struct heap_dump *dump, const struct heap_segment *segment)
{
    return segment == dump->segments.items;
}

/* Without paths or binaries, a report would be a list of bare addresses. */
static bool needs_program(const struct heap_binaries *binaries, const struct heap_dump *dump)
{
    if (binaries->detail != HEAP_DETAIL_SOURCE)
        return true;
    return dump->segments.count && !heap_dump_is_ours(dump);
}

/* Leaves `binary->path` NULL if no file is found. It may point into `found`. */
static struct error *find_by_id(struct heap_binaries *binaries, struct binary *binary,
                                struct object_file *found)
{
    const struct binary *const near =
        binary_set_find(&binaries->ran, binary->build_id)
            ?: binary_set_find(&binaries->nearby.binaries, binary->build_id);
    if (!near)
        TRY(debug_search_by_id(&binaries->given.search, binary->build_id, SECTION_DEBUG_INFO,
                               found));
    binary->path = near ? near->path : found->path;
    return NULL;
}

static struct error *search_for(struct heap_binaries *binaries, const struct heap_dump *dump,
                                const char *profile_path, const struct heap_segment *segment,
                                struct heap_module **module)
{
    const struct build_id_text id = build_id_text(segment->build_id);
    const char *name = segment->path;
    if (!name)
        name = segment->build_id.size ? id.text : "<unknown>";
    if ((*module = find_module(binaries, segment->build_id, name)))
        return NULL;
    struct binary binary = {.build_id = segment->build_id};
    AUTO(object_file) found = {0};
    if (segment->path && is_still_there(dump, segment)) {
        binary.path = segment->path;
    } else if (segment->build_id.size) {
        if (is_program(dump, segment) || (segment->path && segment->path[0] == '/'))
            TRY(heap_nearby_search(&binaries->nearby, profile_path));
        TRY(find_by_id(binaries, &binary, &found));
    }
    /* The search may yet succeed for another profile, which lies in another folder. */
    if (!binary.path && is_program(dump, segment) && needs_program(binaries, dump))
        return NULL;
    return module_of(binaries, binary, binary.path ?: name, module);
}

static struct error *match_given(struct heap_binaries *binaries, const struct heap_dump *dump,
                                 const struct heap_segment *segment, struct heap_mapping *mapping)
{
    if (!segment->build_id.size)
        return match_by_shape(binaries, dump, segment, mapping);
    const struct binary *const binary = binary_set_find(&binaries->given, segment->build_id);
    return binary ? module_of(binaries, *binary, binary->path, &mapping->module) : NULL;
}

static void list_build_ids(const struct heap_dump *dump, struct buffer *out)
{
    size_t listed = 0;
    vector_for_each(segment, &dump->segments) {
        if (listed++ == LISTED_ID_LIMIT) {
            buffer_printf(out, ", and %zu more", dump->segments.count - LISTED_ID_LIMIT);
            break;
        }
        buffer_printf(out, "%s %s%s%s", listed > 1 ? "," : "",
                      build_id_text(segment->build_id).text, segment->path ? " " : "",
                      segment->path ?: "");
    }
}

static struct error *explain_no_match(const struct heap_binaries *binaries,
                                      const struct heap_dump *dump)
{
    AUTO(buffer) text = {0};
    if (binaries->given.binaries.count) {
        buffer_text(&text, "the profile is not from the given binary: ");
        binary_set_describe(&binaries->given, &text);
    } else {
        buffer_text(&text, "cannot find the program that wrote it");
    }
    if (dump->layout.has_build_ids) {
        buffer_text(&text, "; the profile has these build ids, the program's first:");
        list_build_ids(dump, &text);
    } else if (binaries->given.binaries.count) {
        buffer_text(&text, "; the profile has no build ids, and no segment of that size");
    }
    TRY(buffer_check(&text));
    return error_note(error_new(ERROR_MISMATCH, "%.*s", (int)text.size, text.data),
                      "pass the very build that ran with --profiled-binary");
}

/* Without build ids, two libraries can be alike in shape. Guessing would name the wrong code. */
static struct error *require_distinct(const struct heap_layout *layout, struct heap_mapping added)
{
    vector_for_each(mapping, &layout->mappings)
        if (mapping->module == added.module && mapping->bias != added.bias)
            return error_note(error_new(ERROR_MISMATCH,
                                        "the profile has no build ids, and %s fits two segments",
                                        added.module->name),
                              "leave that binary out, or profile with clang 17 or later");
    return NULL;
}

struct error *heap_binaries_match(struct heap_binaries *binaries, const struct heap_dump *dump,
                                  const char *path, struct heap_layout *layout)
{
    if (dump->extension.flags & HEAP_UNSEEN_FLAGS && !dump->segments.count)
        return NULL; /* it only says that a program was not profiled */
    HOLD_LOCK(&binaries->lock);
    bool has_given = false, lacks_program = false;
    vector_for_each(segment, &dump->segments) {
        struct heap_mapping mapping = {.bias = segment->offset};
        if (!dump->layout.has_build_ids)
            mapping.bias = segment->start - segment->offset;
        TRY(match_given(binaries, dump, segment, &mapping));
        has_given |= mapping.module != NULL;
        if (mapping.module && !dump->layout.has_build_ids)
            TRY(require_distinct(layout, mapping));
        if (!mapping.module && binaries->search)
            TRY(search_for(binaries, dump, path, segment, &mapping.module));
        lacks_program |= !mapping.module && is_program(dump, segment);
        if (!mapping.module)
            continue;
        TRY(range_map_add(&layout->map, segment->start, segment->end,
                          (uint32_t)layout->mappings.count));
        TRY_ALLOC(vector_push(&layout->mappings, mapping));
    }
    range_map_seal(&layout->map);
    bool is_fine = has_given;
    if (!binaries->given.binaries.count || binaries->detail == HEAP_DETAIL_SOURCE)
        is_fine |= !needs_program(binaries, dump) || (dump->segments.count && !lacks_program);
    binaries->runs_without_program += is_fine && lacks_program;
    return is_fine ? NULL : explain_no_match(binaries, dump);
}

bool heap_binaries_used(const struct heap_binaries *binaries, const struct binary *binary)
{
    return find_module(binaries, binary->build_id, binary->path);
}

void heap_layout_destroy(struct heap_layout *layout)
{
    vector_destroy(&layout->mappings);
    range_map_destroy(&layout->map);
}

void heap_binaries_destroy(struct heap_binaries *binaries)
{
    vector_for_each(module, &binaries->modules)
        heap_module_destroy(*module);
    binary_set_destroy(&binaries->given);
    binary_set_destroy(&binaries->ran);
    heap_nearby_destroy(&binaries->nearby);
    vector_destroy(&binaries->modules);
    map_destroy(&binaries->module_map);
    vector_destroy(&binaries->code);
    arena_destroy(&binaries->arena);
}
