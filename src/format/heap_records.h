/*
 * The heap runtime's records as they lie in memory. Freestanding.
 *
 * A process keeps all that its profile is made of in a list of chunks, and updates it in place.
 * Chunks hold records without pointers, so whoever can read them can write the profile at any
 * moment, with no help from the process: see heap_snapshot.h.
 *
 * Under `heap run`, the chunks lie in the store that HEAP_STORE_VARIABLE names, and so outlive any
 * ending. Their positions are offsets in it, and a process's first chunk directly follows its
 * struct store_entry.
 *
 * Otherwise the chunks are private memory, and their positions are addresses. The first chunk then
 * stands at the start of an anonymous mapping, where a reader of /proc/PID/mem can find it.
 *
 * The layout is private to one build of profmill, and is never kept.
 */
#pragma once

#include "format/heap_raw.h"

#define HEAP_STORE_VARIABLE "PROFMILL_HEAP_STORE"
/* "pmchunk", and then a byte that counts changes to the layout. */
#define HEAP_CHUNK_MAGIC UINT64_C(0x036b6e7568636d70)

enum {
    HEAP_RECORD_ALIGNMENT = 8
};

/* Records follow it. The first record of a process is its struct heap_process_record. */
struct heap_chunk {
    uint64_t magic;
    uint64_t position; /* its own */
    uint64_t capacity; /* bytes, with this header */
    uint64_t used;     /* likewise; it grows once a record is complete */
    uint64_t next;     /* the position of the process's next chunk, or 0 */
};

enum heap_record_kind {
    HEAP_RECORD_PROCESS = 1,
    HEAP_RECORD_SEGMENT,
    HEAP_RECORD_CONTEXT,
    HEAP_RECORD_TALLY,
    HEAP_RECORD_CENSUS,
    HEAP_RECORD_HISTOGRAM,
    HEAP_RECORD_SERIES,
    HEAP_RECORD_POINT,
    HEAP_RECORD_LAUNCH,
    HEAP_RECORD_DEATH,
};

struct heap_record_header {
    uint32_t kind;
    uint32_t context; /* the id of the one that it belongs to, or 0; ids count from 1 */
    uint64_t size;    /* with this header */
};

/* The maximum of one kind of memory. See struct heap_live_share for epochs. */
struct heap_peak {
    uint64_t bytes, ms;      /* in the intervals that have ended */
    uint64_t epoch, rose_ms; /* in the present interval */
};

struct heap_process_record {
    struct heap_record_header record;
    uint64_t flags, run_id, sequence, stack_limit; /* these are as in struct heap_extension */
    uint64_t cut; /* see struct heap_tally_cut; the one field that a reader writes */
    uint32_t pid, parent_pid, ending, ending_code;
    uint64_t clock_origin, start_ms, max_rss_bytes, runtime_bytes, sample_interval, sample_count;
    uint64_t parent_run_id; /* of the process that forked this one, or 0 */
    uint64_t last_ms;       /* when it was last seen alive */
    uint64_t rss_bytes;     /* the most that was seen in the present interval */
    uint64_t point_count;   /* the point records from here on are unused */
    uint64_t census;        /* the number of the census that holds now, or 0 */
    struct heap_peak peaks[HEAP_MEMORY_KINDS];
    uint64_t text_size;
    char text[]; /* the absolute path that was executed and each argument, each with a NUL */
};

struct heap_segment_record {
    struct heap_record_header record;
    struct heap_raw_segment segment;
    char path[];
};

struct heap_context_record {
    struct heap_record_header record;
    uint16_t kind;  /* enum heap_memory_kind */
    uint16_t flags; /* enum heap_context_flag */
    uint32_t depth;
    uint64_t peak_bytes; /* its share of heap_peak.bytes */
    uint64_t frames[];
};

/*
 * Live bytes, now and at the maximum of the present interval. Each new maximum starts an epoch. A
 * share saves its value the first time that it changes in an epoch, so until then `live` stands for
 * both. Either can be negative, where one thread frees what another allocated.
 */
struct heap_live_share {
    int64_t live, at_peak;
    uint64_t epoch;
};

static inline int64_t heap_share_at_peak(const struct heap_live_share *share, uint64_t epoch)
{
    return share->epoch == epoch ? share->at_peak : share->live;
}

/*
 * A copy of a running process's records takes time, yet must show one instant. So the reader first
 * gives the process a new number, its cut, and a tally saves its counts the first time that it
 * changes under that number. Until then its present counts stand for both.
 */
struct heap_tally_cut {
    uint64_t number;
    int64_t live;
    uint64_t live_blocks, live_births, short_lived_blocks, freed_blocks, freed_bytes;
};

/* What some threads did in one context. A context's tallies add up. */
struct heap_tally_record {
    struct heap_record_header record;
    struct heap_live_share share;
    uint64_t live_blocks, live_births; /* the count and the sum of birth times; both can wrap */
    uint64_t min_size, max_size;       /* of blocks; of mappings, max_size is the most at once */
    uint64_t short_lived_blocks;
    struct heap_block freed; /* of mappings, just alloc_count and total_size, and of all of them */
    struct heap_tally_cut cut; /* last, so that a copy reads it after the counts that it replaces */
};

/*
 * A census visits every live block, for what running sums cannot tell. While it holds, this record
 * replaces the context's tallies.
 */
struct heap_census_record {
    struct heap_record_header record;
    uint64_t census;
    uint64_t live_blocks, live_bytes, lost_blocks, lost_bytes;
    struct heap_block sum; /* of all blocks, as if the live ones were freed */
};

/* Accesses for each 8 bytes. A later record of the same context and `of_census` replaces it. */
struct heap_histogram_record {
    struct heap_record_header record;
    uint64_t of_census; /* 0 if it counts the freed blocks, and 1 if it goes with the census */
    uint64_t length;
    uint64_t counts[];
};

struct heap_series_record {
    struct heap_record_header record;
    uint64_t samples[HEAP_SERIES_SAMPLES];
};

struct heap_point_record {
    struct heap_record_header record;
    struct heap_interval point;
    struct heap_point_site sites[HEAP_MEMORY_KINDS][HEAP_POINT_SITES]; /* by context id */
};

enum heap_launch_flag {
    HEAP_LAUNCH_FAILED = 1,
    HEAP_LAUNCH_IN_CHILD = 2,       /* by posix_spawn, or after vfork: this process goes on */
    HEAP_LAUNCH_WITHOUT_STORE = 4,  /* the environment lacked HEAP_STORE_VARIABLE */
    HEAP_LAUNCH_WITHOUT_PRELOAD = 8 /* its LD_PRELOAD lacked our library */
};

/*
 * The process started a program. If that one is profiled, the text of its process record starts
 * with the same path. system and popen leave a record only if the environment lacked something.
 */
struct heap_launch_record {
    struct heap_record_header record;
    uint64_t ms, flags;
    uint64_t text_size;
    char text[]; /* as in a process record */
};

/* The process waited for a child, and learnt that a signal had ended it. */
struct heap_death_record {
    struct heap_record_header record;
    uint64_t ms;
    uint32_t pid, signal;
    uint64_t max_rss_bytes; /* from its resource usage, or 0 */
};

/* Enters a context among the largest of a level, if it is one of them. */
static inline void heap_level_offer(struct heap_level *level, struct heap_point_site *sites,
                                    struct heap_point_site site)
{
    uint64_t place = level->site_count;
    for (; place > 0 && sites[place - 1].bytes < site.bytes; place--)
        if (place < HEAP_POINT_SITES)
            sites[place] = sites[place - 1];
    if (place < HEAP_POINT_SITES && site.bytes > 0) {
        sites[place] = site;
        level->site_count += level->site_count < HEAP_POINT_SITES;
    }
}
