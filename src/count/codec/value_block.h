/*
 * The value profile of one function, as raw and indexed files both store it:
 *
 *     u32 size, u32 kinds; for each kind with sites:
 *         u32 kind, u32 sites, u8 values at each site, padding to 8, (u64 value, u64 count)...
 */
#pragma once

#include "base/cursor.h"
#include "count/model/profile.h"

struct value_block {
    struct value_block_kind {
        struct span site_sizes; /* a byte for each site */
        struct span pairs;
    } kinds[VALUE_KIND_COUNT];
};

/* `may_have_slack` allows unused bytes at the end, where a pool keeps its spare copies. */
MUST_CHECK struct error *value_block_take(struct cursor *in, bool may_have_slack,
                                          struct value_block *block);

/* Takes the block only if it has no sites, as most in an indexed file do. */
static inline bool value_block_skip_empty(struct cursor *in)
{
    const uint64_t size_8_without_kinds = 8;
    if (cursor_left(in) < 8 || load_u64(in->input.data + in->offset) != size_8_without_kinds)
        return false;
    in->offset += 8;
    return true;
}

/*
 * Takes the block only if it has just these sites and no value at any, as most in a raw file do.
 * Such a block has one possible form, so it needs no parsing.
 */
static inline bool value_block_skip_unused(struct cursor *in,
                                           const uint16_t site_counts[VALUE_KIND_COUNT])
{
    const char *const start = in->input.data + in->offset;
    uint64_t size = 8, kinds = 0, difference = 0;
    for (uint64_t kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        if (!site_counts[kind])
            continue;
        const uint64_t end = size + 8 + align_up(site_counts[kind], 8);
        if (end > cursor_left(in))
            return false;
        difference |= load_u64(start + size) ^ (kind | (uint64_t)site_counts[kind] << 32);
        for (size += 8; size < end; size += 8)
            difference |= load_u64(start + size);
        kinds++;
    }
    if (!kinds || difference || in->big_endian || load_u64(start) != (size | kinds << 32))
        return false;
    in->offset += size;
    return true;
}

/* Decodes all of `pairs`. */
void value_pairs_decode(struct value_count *items, struct span pairs, bool big_endian);

/* These two leave out the kinds from `kind_count` on. No site may be past its limit. */
size_t value_block_size(const struct function *function, enum value_kind kind_count);
char *value_block_write(char *out, const struct function *function, enum value_kind kind_count);
