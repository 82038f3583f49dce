/* A set of names, found by their MD5. It borrows the names. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/span.h"
#include "base/vector.h"

struct symbol {
    struct span name;
    uint64_t md5;
};

struct symbol_vector VECTOR_OF(struct symbol);

struct symbols {
    struct symbol_vector list;
    struct map by_md5;
};

/* Does nothing if the MD5 is in the set already. */
MUST_CHECK struct error *symbols_add(struct symbols *symbols, struct symbol symbol);
MUST_CHECK struct error *symbols_add_list(struct symbols *symbols,
                                          const struct symbol_vector *list);

/* Adds a copy, made in `arena`, if the MD5 is new. Either way `*index` is its place in the list. */
MUST_CHECK struct error *symbols_intern(struct symbols *symbols, struct symbol symbol,
                                        struct arena *arena, size_t *index);

/* NULL if there is none. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t md5);

void symbols_destroy(struct symbols *symbols);

/*
 * Count profiles name a static function FILE;SYMBOL or, from the front end and up to LLVM 17,
 * FILE:SYMBOL. `file` is empty for any other function.
 */
struct qualified_name {
    struct span file, symbol;
};

struct qualified_name symbol_split_name(struct span name);
