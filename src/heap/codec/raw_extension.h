/* Reads what profmill's runtime adds to a raw dump (format/heap_extension.h). */
#pragma once

#include "base/cursor.h"
#include "heap/codec/raw_read.h"

/*
 * Validates the extension in `in`, if there is one, for a dump whose other sections have been read.
 * The dump starts at the offset `dump_start` in the file.
 */
MUST_CHECK struct error *heap_extension_read(struct heap_dump *dump, struct cursor in,
                                             size_t dump_start);

/* Files of early releases have no process, mappings or timeline. */
static inline bool heap_dump_has_timeline(const struct heap_dump *dump)
{
    return dump->extension.size >= sizeof(struct heap_extension);
}

/* Zeros, if the dump is not ours. */
struct heap_extension_context heap_dump_extension_of(const struct heap_dump *dump, size_t context);

/* These two leave out the growth, which heap_dump_series() gives the figures for. */
struct heap_usage heap_dump_usage(const struct heap_dump *dump, size_t context);
struct heap_usage heap_dump_mapping_usage(const struct heap_dump *dump, size_t mapping);

/* What a context or mapping record calls `series`. It has no samples for the number 0. */
struct heap_series heap_dump_series(const struct heap_dump *dump, uint64_t number);

struct heap_origin heap_dump_origin(const struct heap_dump *dump);

/*
 * Fills in how `process` ended, its maxima and its timeline. `contexts` has the profile's number
 * for each info block and then each mapping record, or HEAP_NO_CONTEXT.
 */
MUST_CHECK struct error *heap_dump_process(const struct heap_dump *dump, const uint32_t *contexts,
                                           struct heap_process *process);

/* The words of the command with spaces between them, or nothing if the dump does not have them. */
void heap_dump_command(const struct heap_dump *dump, struct buffer *out);
