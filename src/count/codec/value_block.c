#include "count/codec/value_block.h"

enum {
    HEADER_SIZE = 8, /* of the block, and of each kind */
    PAIR_SIZE = 16
};

static bool take_kind(struct cursor *in, struct value_block *block)
{
    const uint32_t kind = cursor_u32(in);
    const uint32_t site_count = cursor_u32(in);
    if (kind >= VALUE_KIND_COUNT || block->kinds[kind].site_sizes.size ||
        site_count > SITES_PER_KIND_LIMIT)
        return false;
    const struct span site_sizes = cursor_take(in, site_count);
    cursor_take(in, -site_count % 8);
    uint64_t pair_count = 0;
    for (size_t i = 0; i < site_sizes.size; i++)
        pair_count += (uint8_t)site_sizes.data[i];
    block->kinds[kind].site_sizes = site_sizes;
    block->kinds[kind].pairs = cursor_take_array(in, pair_count, PAIR_SIZE);
    return !in->needed;
}

struct error *value_block_take(struct cursor *in, bool may_have_slack, struct value_block *block)
{
    const size_t offset = in->offset;
    const uint32_t size = cursor_u32(in);
    const uint32_t kind_count = cursor_u32(in);
    TRY(cursor_check(in, "the value profiles"));
    if (size < HEADER_SIZE || size % 8 || kind_count > VALUE_KIND_COUNT)
        return malformed_at(offset, "a value profile claims %u kinds in %u bytes", kind_count,
                            size);
    struct cursor kinds = cursor_take_part(in, size - HEADER_SIZE);
    TRY(cursor_check(in, "the value profiles"));

    for (size_t kind = 0; kind < VALUE_KIND_COUNT; kind++)
        block->kinds[kind].site_sizes = block->kinds[kind].pairs = SPAN("");
    bool sound = true;
    for (uint32_t i = 0; sound && i < kind_count; i++)
        sound = take_kind(&kinds, block);
    if (!sound || (cursor_left(&kinds) && !may_have_slack))
        return malformed_at(offset, "the sites of a value profile do not fit its %u bytes", size);
    return NULL;
}

void value_pairs_decode(struct value_count *items, struct span pairs, bool big_endian)
{
    for (size_t i = 0; i < pairs.size / PAIR_SIZE; i++) {
        items[i].value = load_uint(pairs.data + i * PAIR_SIZE, 8, big_endian);
        items[i].count = load_uint(pairs.data + i * PAIR_SIZE + 8, 8, big_endian);
    }
}

size_t value_block_size(const struct function *function, enum value_kind kind_count)
{
    size_t size = HEADER_SIZE;
    for (enum value_kind kind = 0; kind < kind_count; kind++)
        if (function->site_counts[kind])
            size += HEADER_SIZE + align_up(function->site_counts[kind], 8);
    for (size_t i = 0; i < function_sites_before(function, kind_count); i++)
        size += (size_t)function->sites[i].count * PAIR_SIZE;
    return size;
}

static char *write_kind(char *out, const struct function *function, enum value_kind kind)
{
    const struct value_site *const sites = function_site(function, kind, 0);
    const uint32_t site_count = function->site_counts[kind];
    store_u32(out, kind);
    store_u32(out + 4, site_count);
    out += HEADER_SIZE;
    for (size_t i = 0; i < align_up(site_count, 8); i++)
        *out++ = (char)(i < site_count ? sites[i].count : 0);
    _Static_assert(sizeof(struct value_count) == PAIR_SIZE, "pairs are copied as they are");
    for (size_t i = 0; i < site_count; i++)
        if (sites[i].count)
            out = mempcpy(out, sites[i].items, (size_t)sites[i].count * PAIR_SIZE);
    return out;
}

char *value_block_write(char *out, const struct function *function, enum value_kind kind_count)
{
    char *end = out + HEADER_SIZE;
    uint32_t written = 0;
    for (enum value_kind kind = 0; kind < kind_count; kind++) {
        if (function->site_counts[kind]) {
            end = write_kind(end, function, kind);
            written++;
        }
    }
    store_u32(out, (uint32_t)(end - out));
    store_u32(out + 4, written);
    return end;
}
