/*
 * WebAssembly. What stays in the file is a custom section with a name. What the program loads is a
 * data segment, which only a later custom section names: "name" in a linked module, and "linking"
 * in an object.
 */
#include "object/formats.h"

enum {
    SECTION_ID_CUSTOM = 0,
    SECTION_ID_DATA = 11,
    LINKING_SEGMENT_INFO = 5,
    NAMES_OF_SEGMENTS = 9,

    SEGMENT_IS_PASSIVE = 1,
    SEGMENT_NAMES_MEMORY = 2,

    OPCODE_END = 0x0b,
    OPCODE_GLOBAL_GET = 0x23,
    OPCODE_I32_CONST = 0x41,
    OPCODE_I64_CONST = 0x42,
};

struct loader {
    struct object_file *file;
    VECTOR(struct object_section) segments;
};

static void loader_destroy(struct loader *loader)
{
    vector_destroy(&loader->segments);
}

static struct span take_sized(struct cursor *in)
{
    return cursor_take(in, cursor_uleb128(in));
}

static struct error *add_if_it_has_a_role(struct object_file *file, struct span name,
                                          struct object_section section)
{
    if (object_role_of(file, name, &section.role))
        TRY_ALLOC(vector_push(&file->sections, section));
    return NULL;
}

/* The address is a constant, or a global plus a constant in position-independent code. */
static uint64_t take_address(struct object_file *file, struct cursor *in)
{
    uint64_t address = 0;
    for (uint8_t opcode; (opcode = cursor_u8(in)) != OPCODE_END && !in->needed;) {
        if (opcode == OPCODE_I64_CONST)
            file->pointer_size = 8;
        if (opcode == OPCODE_I32_CONST || opcode == OPCODE_I64_CONST)
            address = cursor_uleb128(in);
        else if (opcode == OPCODE_GLOBAL_GET)
            cursor_uleb128(in);
    }
    return address;
}

static struct error *read_segments(struct loader *loader, struct cursor in)
{
    for (uint64_t left = cursor_uleb128(&in); left; left--) {
        struct object_section segment = {0};
        const uint64_t flags = cursor_uleb128(&in);
        if (flags & SEGMENT_NAMES_MEMORY)
            cursor_uleb128(&in);
        if (!(flags & SEGMENT_IS_PASSIVE))
            segment.address = take_address(loader->file, &in);
        segment.stored = take_sized(&in);
        segment.size = segment.stored.size;
        TRY(cursor_check(&in, "a data segment"));
        TRY_ALLOC(vector_push(&loader->segments, segment));
    }
    return NULL;
}

static struct error *name_segments(struct loader *loader, struct cursor in, bool is_linking)
{
    const uint64_t count = cursor_uleb128(&in);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t index = is_linking ? i : cursor_uleb128(&in);
        const struct span name = take_sized(&in);
        if (is_linking) {
            cursor_uleb128(&in); /* the alignment */
            cursor_uleb128(&in); /* the flags */
        }
        TRY(cursor_check(&in, "a segment's name"));
        if (index < loader->segments.count)
            TRY(add_if_it_has_a_role(loader->file, name, loader->segments.items[index]));
    }
    return NULL;
}

static struct error *read_subsections(struct loader *loader, struct cursor in, bool is_linking)
{
    if (is_linking)
        cursor_uleb128(&in); /* the version */
    while (cursor_left(&in)) {
        const uint8_t id = cursor_u8(&in);
        const struct cursor body = cursor_take_part(&in, cursor_uleb128(&in));
        TRY(cursor_check(&in, "a subsection"));
        if (id == (is_linking ? LINKING_SEGMENT_INFO : NAMES_OF_SEGMENTS))
            return name_segments(loader, body, is_linking);
    }
    return NULL;
}

static struct error *read_custom_section(struct loader *loader, struct cursor in)
{
    struct object_file *const file = loader->file;
    const struct span name = take_sized(&in);
    TRY(cursor_check(&in, "a section's name"));
    if (span_equal(name, SPAN("linking"))) {
        file->is_linked = false;
        return read_subsections(loader, in, true);
    }
    if (span_equal(name, SPAN("name")) && file->is_linked)
        return read_subsections(loader, in, false);
    if (span_equal(name, SPAN("build_id"))) {
        file->build_id = take_sized(&in);
        return cursor_check(&in, "the build id");
    }
    const struct span contents = cursor_take(&in, cursor_left(&in));
    return add_if_it_has_a_role(file, name,
                                (struct object_section){.size = contents.size, .stored = contents});
}

struct error *wasm_load(struct object_file *file)
{
    AUTO(loader) loader = {.file = file};
    struct cursor in = cursor_of(file->contents);
    cursor_u32(&in);
    const uint32_t version = cursor_u32(&in);
    TRY(cursor_check(&in, "the WebAssembly header"));
    if (version != 1)
        return error_note(
            error_new(ERROR_UNSUPPORTED, "WebAssembly version %#x is not supported", version),
            "pass a core module, not a component");
    file->pointer_size = 4;
    file->is_linked = true;
    while (cursor_left(&in)) {
        const uint8_t id = cursor_u8(&in);
        const struct cursor body = cursor_take_part(&in, cursor_uleb128(&in));
        TRY(cursor_check(&in, "a section"));
        if (id == SECTION_ID_DATA)
            TRY(read_segments(&loader, body));
        else if (id == SECTION_ID_CUSTOM)
            TRY(read_custom_section(&loader, body));
    }
    file->architecture = file->pointer_size == 8 ? "wasm64" : "wasm32";
    return NULL;
}
