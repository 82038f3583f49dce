/* The processes behind a heap profile: what each ran, how it ended, and its memory over time. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "format/heap_extension.h"

/* The flags of a dump that say why it has no records, and why it may lack some. */
#define HEAP_UNSEEN_FLAGS                                                                        \
    (HEAP_SANITIZER | HEAP_CLEARED_ENVIRONMENT | HEAP_STATIC_PROGRAM | HEAP_PRIVILEGED_PROGRAM | \
     HEAP_FOREIGN_PROGRAM | HEAP_LLVM_RUNTIME | HEAP_NO_RECORDS)
#define HEAP_GAP_FLAGS (HEAP_UNSEEN_FLAGS | HEAP_OWN_ALLOCATOR | HEAP_OUT_OF_MEMORY | HEAP_VALGRIND)

/* What one context held at one point of a timeline. */
struct heap_share {
    uint32_t context;
    uint64_t bytes;
};

/*
 * A point's figures hold until the next one. Each maximum has a point, with the shares of the
 * largest contexts. The lows between them have points without shares.
 */
struct heap_point {
    uint64_t ms; /* since the process started */
    uint64_t live_bytes, mapped_bytes;
    uint64_t rss_bytes;                /* 0 if it is unknown */
    uint32_t first_share, share_count; /* in `shares` */
};

struct heap_timeline {
    VECTOR(struct heap_point) points; /* in the order of time */
    VECTOR(struct heap_share) shares;
};

enum heap_end {
    HEAP_END_UNKNOWN, /* the profile does not say */
    HEAP_END_EXIT,
    HEAP_END_EXEC,    /* it went on as another program, which counts as another process */
    HEAP_END_SIGNAL,  /* `signal` killed it */
    HEAP_END_ABRUPT,  /* it ended without running its exit code, and nobody saw the cause */
    HEAP_END_RUNNING, /* it had not ended when the profile was written */
};

/* A figure that the profile lacks is 0. */
struct heap_process {
    char *command; /* with spaces between its words */
    char *program; /* the path of the executable */
    uint64_t run_id;
    uint64_t pid;
    uint64_t start_ms; /* on a clock that all processes share */
    uint64_t duration_ms;
    enum heap_end end;
    unsigned signal;
    uint32_t gaps; /* of HEAP_GAP_FLAGS */

    uint64_t bytes, count; /* all that it allocated */
    uint64_t peak_bytes;
    uint64_t mapped_bytes; /* the most that it had mapped at once */
    uint64_t max_rss_bytes;
    uint64_t profiler_bytes; /* the part of that which holds the runtime's records */
    uint64_t lost_bytes;
    bool has_peak, has_mappings, was_scanned;

    struct heap_timeline timeline; /* empty in all but the first HEAP_TIMELINE_LIMIT processes */
};

enum {
    HEAP_TIMELINE_LIMIT = 8
};

/* A finished profile has them in the order of heap_process_compare(). */
struct heap_processes VECTOR_OF(struct heap_process);

/* Its most heap memory plus its most mapped memory. */
uint64_t heap_process_size(const struct heap_process *process);

/* A total order that puts the largest process first. */
int heap_process_compare(const struct heap_process *a, const struct heap_process *b);

/* Moves `process` to the list, and drops the timeline of whichever is then too small for one. */
MUST_CHECK struct error *heap_processes_add(struct heap_processes *processes,
                                            struct heap_process *process);

void heap_processes_sort(struct heap_processes *processes);

/* The one with the highest `max_rss_bytes`, in a list that is not empty. */
const struct heap_process *heap_processes_most_resident(const struct heap_processes *processes);

/* The part of the highest resident memory that blocks, mappings and the profiler do not account
 * for. */
uint64_t heap_process_unexplained(const struct heap_process *process);

void heap_timeline_destroy(struct heap_timeline *timeline);
void heap_process_destroy(struct heap_process *process);
void heap_processes_destroy(struct heap_processes *processes);
