/* An executable or shared library that heap profiles refer to, and the frames of its addresses. */
#pragma once

#include "heap/model/stacks.h"
#include "object/binary_set.h"
#include "object/symbol_table.h"
#include "object/symbolizer.h"

enum heap_detail {
    /* Frames as clang needs them. Those without debug info are dropped. */
    HEAP_DETAIL_GUIDS,
    /* The same, with the names of the functions. */
    HEAP_DETAIL_NAMES,
    /*
     * All that can be known, for people. Without debug info a frame has a name from the symbol
     * table, and without that an address.
     */
    HEAP_DETAIL_SOURCE,
};

/* What is known about one address. */
struct heap_place {
    uint32_t first_frame, frame_count; /* in the module's `frames`, innermost first */
    bool has_debug_info;
    bool is_runtime; /* it lies in LLVM's heap profiler */
};

/* Files are opened when the first address is looked up. */
struct heap_module {
    const char *name;     /* the path, or else the build id */
    struct binary binary; /* its path is NULL if there is no file */
    bool is_open;
    struct symbolizer symbolizer;
    bool has_read_symbols;
    struct object_file symbol_file;
    struct symbol_table symbols;

    VECTOR(struct heap_place) places;
    struct map place_map; /* by address, so that each is symbolized once for all runs */
    VECTOR(struct heap_frame) frames;
    struct source_frames scratch;
    struct arena arena;
};

/* `address` is one in the ELF file. Every call for one module passes the same `detail`. */
MUST_CHECK struct error *heap_module_find(struct heap_module *module, const struct binary_set *set,
                                          enum heap_detail detail, uint64_t address,
                                          struct heap_place *place);

static inline bool heap_module_lacks_debug_info(const struct heap_module *module)
{
    return module->is_open && !module->symbolizer.index;
}

void heap_module_destroy(struct heap_module *module);
