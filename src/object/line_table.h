/*
 * The line table of one compilation unit, in DWARF 2 to 5.
 *
 * libdw sorts the rows of all sequences into one list. That is half the time of symbolizing, and
 * gives wrong lines where sequences overlap, as those of discarded functions do with live code near
 * the start of a shared library. So we run the line program ourselves, and keep sequences apart.
 */
#pragma once

#include "object/elf_file.h"
#include "object/range_map.h"
#include "object/source_frame.h"

struct line_sections {
    struct span lines, line_strings, strings; /* .debug_line, .debug_line_str and .debug_str */
    bool big_endian;
};

MUST_CHECK struct error *line_sections_read(struct line_sections *sections,
                                            struct object_file *file);

struct line_row {
    uint64_t address;
    uint32_t line;
    uint32_t file;
    uint16_t column;
};

/* A zeroed table is empty. */
struct line_table {
    VECTOR(struct source_file) files;
    VECTOR(struct line_row) rows;
    VECTOR(size_t) sequence_ends; /* in `rows` */
    struct range_map sequence_map;
};

MUST_CHECK struct error *line_table_read(struct line_table *table,
                                         const struct line_sections *sections, uint64_t offset);

/* NULL if no sequence holds the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);

static inline struct source_file line_table_file(const struct line_table *table, uint64_t index)
{
    return index < table->files.count ? table->files.items[index] : (struct source_file){0};
}

void line_table_destroy(struct line_table *table);
