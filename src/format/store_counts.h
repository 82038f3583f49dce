/*
 * What the profile runtime keeps in the store (store.h). Each module of each process has an
 * allocation, whose counters and bitmap are mapped over the module's own sections:
 *
 *     struct stored_counts | patch | counters | bitmap
 *
 * All that never changes is stored once for each binary, in a block called its image:
 *
 *     struct stored_image | a raw profile in which nothing was counted
 *
 * A forked child's counters start blank, so that a fork copies next to nothing. What it inherited
 * is the sum of a base and a patch. The base is a block with its ancestor's counters as of that
 * process's first fork. The patch lists what was counted between then and this fork.
 */
#pragma once

#include "format/counts.h"
#include "format/store.h"

#include <stdbool.h>
#include <stddef.h>

#define STORE_COUNTS_VARIABLE "PROFMILL_STORE"

struct stored_image {
    char path[4096]; /* of the module; empty if it is not known */
};

/* An amount to add to the counter at a byte offset. For a coverage byte it is the byte. */
struct counter_change {
    uint64_t offset, amount;
};

enum stored_state {
    STORED_COUNTING,
    STORED_EXITING,  /* it has called exit and stored its values, but destructors still count */
    STORED_FINISHED, /* by a normal exit or dlclose, with its values */
    STORED_DUMPED,   /* the program does not want what it counts now */
    STORED_OWN_FILE, /* it counts into a mapped file instead */
};

struct stored_counts {
    struct store_entry entry;
    uint64_t size;             /* of the allocation */
    uint64_t counters, bitmap; /* offsets within it */
    uint64_t patch_count;      /* the changes follow this structure */
    uint64_t values;           /* the offset of a u64 size and raw value data, or 0 */
    uint64_t fork_caller; /* the address in the module's file of the call that forked it, or 0 */
    uint64_t exec_caller; /* likewise, of its last call of exec */
    uint32_t image, base; /* blocks, counted from 1; without a base it is 0 */
    uint32_t state;
    uint8_t inherits;      /* the base and the patch are part of its counts */
    uint8_t called_exec;   /* this module's own code has tried to */
    uint8_t lacks_values;  /* it exited, but could not store them */
    uint8_t is_checkpoint; /* what it wrote before a reset; the process has another entry */
};

static inline void apply_counter_changes(uint8_t *counters, uint64_t version,
                                         const struct counter_change *changes, size_t count)
{
    for (const struct counter_change *change = changes; change < changes + count; change++) {
        if (version & VARIANT_BYTE_COVERAGE)
            counters[change->offset] &= (uint8_t)change->amount;
        else
            *(uint64_t *)(counters + change->offset) += change->amount;
    }
}
