#include "heap/ops/labels.h"

#include "object/demangle.h"

#include <inttypes.h>

static const char *const library_modules[] = {
    "libc.so",   "libc-2.", "ld-linux", "libstdc++", "libc++",
    "libgcc_s.", "libstd-", "ld-musl",  NULL,
};

static const char *const library_functions[] = {
    "std::",   "__gnu_cxx::", "operator new", "alloc::", "<alloc::",    "core::",
    "<core::", "<std::",      "__rust",       "__rdl_",  "hashbrown::", NULL,
};

static const char *const library_folders[] = {
    "/include/c++/", "/rustc/", "/rust/deps/", "/lib/rustlib/", NULL,
};

static bool starts_with_any(struct span text, const char *const *prefixes)
{
    while (*prefixes && !span_starts_with(text, span_of(*prefixes)))
        prefixes++;
    return *prefixes;
}

static bool contains_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

/* LLVM's runtime records no paths. What then goes by its build id alone came with the system. */
static bool is_system_module(const char *module)
{
    const size_t digits = strspn(module, "0123456789abcdef");
    return (digits >= 16 && !module[digits]) || strcmp(module, "<unknown>") == 0 ||
           span_starts_with(span_of(module), SPAN("/usr/lib/debug/")) ||
           starts_with_any(span_of(basename(module)), library_modules);
}

/* Users have namespaces called `core` too, so a name decides only where there is no file. */
static bool is_library(const struct heap_frame *frame, struct span name)
{
    if (frame->is_process || span_equal(name, SPAN("_start")) ||
        (frame->module && is_system_module(frame->module)))
        return true;
    if (frame->file && contains_any(frame->file, library_folders))
        return true;
    if (frame->file && !span_starts_with(span_of(frame->file), SPAN("library/")))
        return span_starts_with(name, SPAN("operator new")) ||
               span_starts_with(name, SPAN("__rust"));
    return starts_with_any(name, library_functions);
}

static void spell_name(const struct heap_frame *frame, struct buffer *out)
{
    if (frame->function)
        demangle(span_of(frame->function), DEMANGLE_NAME, out);
    else if (frame->module)
        buffer_printf(out, "%s+0x%" PRIx64, basename(frame->module), frame->address);
    else
        buffer_printf(out, "0x%" PRIx64, frame->guid ?: frame->address);
}

struct error *heap_labels_make(struct heap_labels *labels, const struct heap_stacks *stacks)
{
    TRY_ALLOC(labels->items = arena_new(&labels->arena, struct heap_label, stacks->frames.count));
    AUTO(map) named = {0}; /* equal symbols have equal pointers */
    AUTO(buffer) text = {0};
    for (size_t i = 0, earlier; i < stacks->frames.count; i++) {
        const struct heap_frame *const frame = &stacks->frames.items[i];
        struct heap_label *const label = &labels->items[i];
        if (frame->function && map_find(&named, (uintptr_t)frame->function, &earlier)) {
            label->name = labels->items[earlier].name;
        } else {
            text.size = 0;
            spell_name(frame, &text);
            label->name = arena_copy_span(&labels->arena, buffer_contents(&text));
            TRY_ALLOC(label->name.data);
            TRY_ALLOC(!frame->function || map_add(&named, (uintptr_t)frame->function, i));
        }
        label->is_library = is_library(frame, label->name);
    }
    return buffer_check(&text);
}

uint32_t heap_labels_leave_library(const struct heap_labels *labels,
                                   const struct heap_stacks *stacks, uint32_t stack)
{
    uint32_t own = stack;
    while (own != HEAP_EMPTY_STACK && labels->items[heap_stack_top_index(stacks, own)].is_library)
        own = heap_stack_caller(stacks, own);
    return own != HEAP_EMPTY_STACK ? own : stack;
}

void heap_labels_destroy(struct heap_labels *labels)
{
    arena_destroy(&labels->arena);
    labels->items = NULL;
}
