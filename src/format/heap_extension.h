/*
 * What profmill's runtime adds to a raw heap profile. Freestanding.
 *
 * The extension lies between the header and the segments, where LLVM's reader never looks. A dump
 * has one if there is room for it before segments_offset and the magic matches. It consists of
 *
 *   struct heap_extension
 *   one context record per info block, in the same order, context_size bytes each
 *   one NUL-terminated path per segment, in the same order, empty if there is no file
 *   the tables that struct heap_extension points to
 *
 * Both structures grow at their ends, so step by the stored sizes and read what is missing as zero.
 *
 * Every dump with an extension covers its process from the start. Of dumps with the same run_id,
 * only the one with the highest sequence counts. Its stacks hold no frame of the runtime. All times
 * called `ms` count from clock_origin.
 */
#pragma once

#include <stdint.h>

#define HEAP_EXTENSION_MAGIC UINT64_C(0x6c6c696d666f7270) /* "profmill" in a file */

enum {
    /* The sizes in the oldest files, which have nothing from `pid` and `short_lived_blocks` on. */
    HEAP_EXTENSION_LEAST_SIZE = 64,
    HEAP_EXTENSION_CONTEXT_LEAST_SIZE = 56,
    HEAP_NEUTRAL_DENSITY = 100, /* the lifetime access density stored under HEAP_NO_ACCESS_COUNTS */
    HEAP_TIMELINE_POINTS = 512, /* at most, and then one for the time since the last of them */
    HEAP_POINT_SITES = 8,       /* at most, of each kind of memory */
    HEAP_SERIES_SAMPLES = 32,   /* at most */
};

enum heap_extension_flag {
    HEAP_NO_ACCESS_COUNTS = 1 << 0, /* zero accesses means unknown */
    HEAP_DUMPED_AT_EXIT = 1 << 1,   /* so the live blocks are leaks */
    HEAP_SCANNED = 1 << 2,          /* lost_blocks and lost_bytes are known */
    HEAP_FORKED = 1 << 3, /* the process was made by fork, and runs its parent's program */
    /* The lifetimes of live blocks are right in total, but their extremes are estimates. */
    HEAP_LIVE_BLOCKS_SUMMED = 1 << 4,

    /* Why blocks may be missing. */
    HEAP_OWN_ALLOCATOR = 1 << 8,  /* the executable defines malloc, and calls it directly */
    HEAP_SANITIZER = 1 << 9,      /* a sanitizer owns the heap, so nothing was recorded */
    HEAP_OUT_OF_MEMORY = 1 << 10, /* the runtime got no memory for some records */
    HEAP_VALGRIND = 1 << 11,      /* valgrind may have taken calls before we saw them */

    /* Why a program left no records at all. `heap run` writes an empty dump in its place. */
    HEAP_CLEARED_ENVIRONMENT = 1 << 16,
    HEAP_STATIC_PROGRAM = 1 << 17,
    HEAP_PRIVILEGED_PROGRAM = 1 << 18, /* set-user-ID, set-group-ID or with file capabilities */
    HEAP_FOREIGN_PROGRAM = 1 << 19,    /* for another machine or word size */
    HEAP_LLVM_RUNTIME = 1 << 20,       /* it has LLVM's runtime, which wrote no file */
    HEAP_NO_RECORDS = 1 << 21,         /* for no cause that could be found */
};

/* How a process ended. The runtime knows the first three, and a supervisor may know more. */
enum heap_ending {
    HEAP_ENDING_UNKNOWN, /* it still ran, or else it died without running any of our code */
    HEAP_ENDING_EXIT,    /* ending_code is the status */
    HEAP_ENDING_EXEC,
    HEAP_ENDING_SIGNAL,  /* ending_code is its number, or 0 if that is unknown */
    HEAP_ENDING_RUNNING, /* it is known to have been running still */
};

/* An array in the extension. The offset counts from the start of the dump, and is aligned. */
struct heap_extension_table {
    uint64_t offset, count;
};

struct heap_extension {
    uint64_t magic;
    uint32_t size;         /* of this structure */
    uint32_t context_size; /* of struct heap_extension_context */
    uint64_t flags;        /* enum heap_extension_flag */
    uint64_t run_id;       /* random; a forked child and each program of a process has its own */
    uint64_t sequence;     /* 1 for the first dump of the process */
    uint64_t duration;     /* the ms of the dump */
    uint64_t peak_bytes;   /* the most bytes live at once: the sum of the contexts' peak_bytes */
    uint64_t stack_limit;  /* the most frames that a stack may have */

    uint32_t pid, parent_pid; /* as the process saw them, so they can repeat */
    uint32_t ending, ending_code;
    uint64_t clock_origin; /* nanoseconds of CLOCK_MONOTONIC at the start of the program */
    uint64_t start_ms;     /* 0, or when the process was forked */
    uint64_t peak_ms;
    uint64_t peak_mapped_bytes; /* the sum of the mapping records' peak_bytes */
    uint64_t max_rss_bytes;     /* 0 if unknown */
    uint64_t runtime_bytes;     /* about how much of that holds the runtime's own records */
    uint64_t sample_interval;   /* sample i of a series was taken at start_ms + (i + 1) * this */
    uint64_t sample_count;      /* in each series */

    struct heap_extension_table command;  /* bytes: each argument and a NUL; long ones are cut */
    struct heap_extension_table mappings; /* struct heap_extension_mapping */
    struct heap_extension_table frames;   /* u64: the stacks of those, back to back */
    struct heap_extension_table points;   /* struct heap_interval, in the order of time */
    struct heap_extension_table sites;    /* struct heap_point_site: those of each point in turn */
    struct heap_extension_table samples;  /* u64: the series, back to back */
};

enum heap_context_flag {
    HEAP_STACK_CUT = 1, /* the outermost frames are missing */
    /*
     * These blocks were allocated before a fork, and the parent's dump counts them. They are here
     * for the accesses that this process made. Their peak and live figures are zero.
     */
    HEAP_INHERITED = 2,
    HEAP_BY_NEW = 4, /* some form of operator new allocated */
};

struct heap_extension_context {
    uint64_t alloc_count, min_size, max_size; /* in full; the info block clamps them to 32 bits */
    uint64_t peak_bytes;                      /* live when the whole process was at its peak */
    uint64_t live_blocks, live_bytes;         /* not freed at the dump; in the info block too */
    uint64_t flags;                           /* enum heap_context_flag */

    uint64_t short_lived_blocks;      /* freed within a millisecond */
    uint64_t lost_blocks, lost_bytes; /* live, and reached from no root */
    /*
     * The number, from 1, of a series that holds the context's live bytes at evenly spaced moments.
     * It is 0 unless they changed from one sample to another.
     */
    uint64_t series;
};

/*
 * A call stack that made anonymous mappings. A range counts while it is accessible: space that is
 * reserved with PROT_NONE belongs to the mprotect call that opens it. The allocator's own mappings
 * are left out.
 */
struct heap_extension_mapping {
    uint64_t count, total_bytes;
    uint64_t peak_bytes; /* mapped when the process had the most mapped */
    uint64_t live_bytes;
    uint64_t flags, series; /* as for a context */
    uint64_t depth;         /* its share of the table of frames */
    uint64_t most_bytes;    /* that it had mapped at once */
};

enum heap_memory_kind {
    HEAP_BLOCKS,
    HEAP_MAPPINGS,
    HEAP_MEMORY_KINDS
};

/* One kind of memory during the interval of a point. */
struct heap_level {
    uint64_t most_bytes, most_ms; /* the maximum, and when it was reached */
    uint64_t last_bytes;          /* at the end */
    uint64_t site_count;          /* the largest contexts at the maximum, in falling order */
};

/* An interval of the timeline. It starts where the one before it ends, or at start_ms. */
struct heap_interval {
    uint64_t end_ms;
    uint64_t rss_bytes; /* the most that was seen, or 0 if nothing was */
    struct heap_level levels[HEAP_MEMORY_KINDS];
};

/* A point's sites of blocks come first, and then those of mappings. */
struct heap_point_site {
    uint64_t index; /* of the info block or the mapping record, from 0 */
    uint64_t bytes;
};
