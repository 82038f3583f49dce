/*
 * A snapshot: the profile of one process, made from its chunks (see heap_records.h) as if it freed
 * everything now. Freestanding: the runtime makes its dumps this way, and the tool those of
 * processes that it supervises.
 *
 * The chunks can hold anything, but must not change while the snapshot is taken. They may be copies
 * that were made while the process ran.
 */
#pragma once

#include "format/heap_records.h"

struct heap_snapshot_source {
    const struct heap_chunk *const *chunks; /* in order, aligned, with `used` bytes each */
    size_t chunk_count;
    uint64_t now_ms; /* if the process is known to have lived until then, or else 0 */
    uint64_t cut;    /* that was given to the process before its chunks were copied, or else 0 */
    /* Returns zeroed, aligned memory, or NULL. The caller frees it all after the snapshot's use. */
    void *(*allocate)(void *allocator, size_t size);
    void *allocator;
};

struct heap_snapshot_context {
    const struct heap_context_record *record;
    struct heap_block sum;
    struct heap_extension_context extension;
    const uint64_t *histogram; /* of sum.access_histogram_size entries */
    const uint64_t *samples;   /* if extension.series is set */
};

/* It points into the chunks. */
struct heap_snapshot {
    const struct heap_process_record *process;
    /* The caller may change `ending` and `max_rss_bytes`, for example, before it writes. */
    struct heap_extension extension;
    const char *program; /* the path that was executed */
    const char *command; /* extension.command.count bytes */

    /* Those that allocated, by enum heap_memory_kind. NULL follows the last. */
    const struct heap_snapshot_context **contexts[HEAP_MEMORY_KINDS];
    size_t context_counts[HEAP_MEMORY_KINDS];
    const struct heap_segment_record **segments;
    size_t segment_count;
    struct heap_point_record *points; /* extension.points.count; sites are indices by now */
    const struct heap_launch_record **launches;
    size_t launch_count;
    const struct heap_death_record **deaths;
    size_t death_count;
};

enum heap_snapshot_result {
    HEAP_SNAPSHOT_TAKEN,
    HEAP_SNAPSHOT_NO_MEMORY,
    HEAP_SNAPSHOT_DAMAGED, /* the process wrote over its records */
};

enum heap_snapshot_result heap_snapshot_take(struct heap_snapshot *snapshot,
                                             const struct heap_snapshot_source *source);

struct heap_snapshot_sink {
    void (*write)(void *destination, const void *bytes, size_t size);
    void *destination;
};

/* Writes a raw heap profile with our extension, from front to back. */
void heap_snapshot_write(const struct heap_snapshot *snapshot, struct heap_snapshot_sink sink);
