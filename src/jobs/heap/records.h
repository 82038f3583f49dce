/* Copies the heap runtime's records (format/heap_records.h) out of a process or a store. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "format/heap_snapshot.h"

/* Zeroed, it holds nothing. */
struct heap_records {
    VECTOR(const struct heap_chunk *) chunks;
    struct heap_snapshot snapshot; /* points into the chunks */
    struct arena arena;
};

/* The start of a process's records. */
struct heap_records_start {
    struct heap_chunk chunk;
    struct heap_process_record process;
};

/*
 * In both of these, `memory` is a writable descriptor in which positions are offsets: a store, or
 * /proc/PID/mem. This one returns false if no process's records start at `position`.
 */
bool heap_records_peek(int memory, uint64_t position, struct heap_records_start *start);

/*
 * Copies the records that start at `position`, and takes their snapshot. The process may go on
 * meanwhile. `alive_at` is the seconds_now() until which it is known to have lived, or 0.
 */
MUST_CHECK struct error *heap_records_read(struct heap_records *records, int memory,
                                           uint64_t position, double alive_at);

/* The most memory that a running process has had resident, or 0 if that cannot be read. */
uint64_t process_max_rss(int pid);

/* The last number on the line of /proc/PID/status that has this name, or 0. */
uint64_t process_status_number(int pid, const char *name);

void heap_records_destroy(struct heap_records *records);
