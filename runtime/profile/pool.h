/*
 * A pool: one raw profile that many runs add to, and that survives a writer's death at any point.
 *
 * A raw header gives the padding before the counters and the padding before the names, and readers
 * skip both. A pool keeps spare copies of everything that changes in there:
 *
 *     header | ids | records | control | site map | slot | slot | tail | ... | tail | ...
 *
 *     site map: a bit for each record, set if it has value sites and thus an entry
 *     slot:     counters, bitmap
 *     tail:     names, vtables, value data
 *
 * The header makes one slot and one tail live. A merge writes the sums into the spares, where no
 * reader looks, and then replaces the header. That is one small write within a page, which a kill
 * cannot split. Whatever lies behind the live tail is hidden as slack of its last value entry; a
 * module without value sites has a single tail, which never changes.
 *
 * The caller holds the file's lock throughout. Functions return 0 or a negated errno value.
 */
#pragma once

#include "profile/serialize.h"
#include "profile/view.h"

enum {
    POOL_BLOCKS = 2048,
    POOL_PIECE_SIZE = 256 * 1024, /* large pools grow by this much at a time */
};

/* Private to writers. */
struct pool_control {
    uint64_t magic;
    uint64_t id;         /* tells this pool from an earlier one of the same name */
    uint64_t last_entry; /* the offset of the live value data's last entry, or 0 if not known */
    uint64_t later_tail; /* a place other than the first that holds the names, or 0 */
    /* The blocks of counters in which the spare slot may differ from the live one. */
    uint64_t stale[POOL_BLOCKS / 64];
};

enum pool_state {
    POOL_EMPTY,    /* holds no run yet */
    POOL_READY,    /* can be merged into */
    POOL_ORDINARY, /* starts with a profile of this module, but only appending is safe */
    POOL_UNUSABLE, /* damaged, or of another module or version */
};

struct pool {
    int fd;
    enum pool_state state;
    struct view view;
    struct pool_control control;
    bool same_build;
    size_t value_entries;
    uint64_t last_entry; /* the offset of the live tail's last value entry */
    uint64_t used_end;   /* where the live tail ends, not counting slack */
};

/* `named_for_module`: the file's name has the module's signature, so a few checks are enough. */
int pmrt_pool_open(struct pool *pool, int fd, const struct module *module, bool named_for_module);
void pmrt_pool_close(struct pool *pool);

/* Makes an empty pool hold `tally`. The view is not updated. */
int pmrt_pool_create(struct pool *pool, const struct module *module, const struct tally *tally);

/* Adds `tally` to a ready pool, or changes nothing that a reader sees. -EBADMSG means damage. */
int pmrt_pool_merge(struct pool *pool, const struct module *module, const struct tally *tally);

/* Call this before changing the live slot by other means. */
int pmrt_pool_distrust_spare(struct pool *pool);

/* Offsets in the file, for the two files that implement all this. */
struct pool_geometry {
    uint64_t control, site_map, slots[2], first_tail;
};

#define POOL_MAGIC UINT64_C(0x316c6f6f706d70) /* "pmpool1" */

/* The builtin would call libgcc on a plain x86-64. */
static inline size_t count_bits(uint64_t word)
{
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    return ((word + (word >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >>
           56;
}

struct pool_geometry pmrt_pool_geometry(const struct raw_header *header);

/* Lengthens the file with zeros, from `old_size` to `size`. */
int pmrt_pool_grow(int fd, uint64_t old_size, uint64_t size);

/* Replaces the header by one that makes this slot and this tail live. */
int pmrt_pool_commit(int fd, struct raw_header header, uint64_t slot, uint64_t tail);
