/*
 * The variables by which debug info describes counters. With -profile-correlate=debug-info, clang
 * makes each function's counters a variable of that function, and hangs the rest of the record
 * below it. From clang 23 on, it does the same for the MC/DC bitmap.
 *
 *     DW_TAG_variable "__profc_main", at the address of the counters
 *       DW_TAG_LLVM_annotation "Function Name" = "main"
 *       DW_TAG_LLVM_annotation "CFG Hash" = 74302552
 *       DW_TAG_LLVM_annotation "Num Counters" = 2
 */
#pragma once

#include "object/debug_search.h"

/* Its strings are valid during the visit. What the debug info leaves out is zero. */
struct annotated_variable {
    const char *name;
    bool is_bitmap; /* and not the counters */
    bool has_address, has_hash;
    uint64_t address;
    const char *function_name; /* as profiles know it */
    uint64_t hash, counter_count, bitmap_bits;

    const void *function; /* the same for the variables of one function */
    bool function_has_code;
    const char *linkage_name, *file; /* these two and the line only `with_sources` */
    uint64_t line;
};

struct annotated_variable_visitor {
    bool with_sources;
    struct error *(*visit)(void *context, const struct annotated_variable *variable);
    struct error *(*missing_unit)(void *context, const char *dwo_name);
    void *context;
};

/* Visits them in the order of the debug info, split units included. It closes `file`. */
MUST_CHECK struct error *
annotated_variables_visit(struct object_file *file, const struct debug_search *search,
                          const struct annotated_variable_visitor *visitor);
