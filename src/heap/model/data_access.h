/*
 * How often static data was accessed. Tools that sample memory accesses add this to a heap profile,
 * and clang then sorts globals and string literals into hot and cold sections.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* One statement about a global or a string literal. */
struct heap_datum {
    struct span symbol; /* empty for a literal */
    uint64_t hash;      /* of a literal's contents */
    enum heap_datum_kind {
        HEAP_DATUM_SAMPLED,  /* it had `count` accesses */
        HEAP_DATUM_LOCATION, /* the sampled datum before this is defined at `file` and `line` */
        HEAP_DATUM_COLD,     /* it was in the program and had no accesses */
    } kind;
    uint32_t line;
    struct span file;
    uint64_t count;
};

struct heap_data_access {
    VECTOR(struct heap_datum) data;
    struct arena arena;
};

/* Drops the ".llvm.123" that ThinLTO appends to a symbol, but not a ".__uniq.123" before it. */
struct span heap_canonical_symbol(struct span symbol);

/* Appends a copy, strings included. */
MUST_CHECK struct error *heap_datum_add(struct heap_data_access *access, struct heap_datum datum);

/* Sorts by symbol, adds up counts and drops repeats. What was sampled anywhere is not cold. */
void heap_data_access_combine(struct heap_data_access *access);

/* The number of locations that follow a sampled datum. */
size_t heap_datum_location_count(const struct heap_data_access *access,
                                 const struct heap_datum *sampled);

static inline bool heap_datum_is_cold_symbol(const struct heap_datum *datum)
{
    return datum->kind == HEAP_DATUM_COLD && datum->symbol.size;
}

static inline bool heap_datum_is_cold_literal(const struct heap_datum *datum)
{
    return datum->kind == HEAP_DATUM_COLD && !datum->symbol.size;
}

struct heap_data_counts {
    size_t sampled, cold_symbols, cold_literals;
};

struct heap_data_counts heap_data_access_count(const struct heap_data_access *access);

void heap_data_access_destroy(struct heap_data_access *access);
