/* Function names by address, for code without debug info. */
#pragma once

#include "object/object_file.h"
#include "object/range_map.h"

/* A zeroed table is empty. */
struct symbol_table {
    VECTOR(const char *) names; /* in the file, which must stay open */
    struct range_map functions;
};

/* Reads the file's .symtab or, if that was stripped, its .dynsym. Having neither is no error. */
MUST_CHECK struct error *symbol_table_read(struct symbol_table *table,
                                           const struct object_file *file);

/* NULL if no function holds the address. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);

/*
 * The bytes of a variable in a linked ELF file's .symtab. They are empty if the file stores none,
 * and their `data` is NULL if it has no such variable.
 */
struct span symbol_contents(const struct object_file *file, const char *name);

void symbol_table_destroy(struct symbol_table *table);
