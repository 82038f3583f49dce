/* Adding a run to a pool: sums into the spares, then the header. */
#include "common/files.h"
#include "profile/counters.h"
#include "profile/output.h"
#include "profile/pool.h"
#include "profile/value_list.h"

#include <errno.h>
#include <string.h>

enum {
    PAGE = 4096
};

struct merge {
    struct pool *pool;
    const struct module *module;
    struct pool_geometry geometry;
    struct pool_control control; /* as it will be afterwards */
    uint64_t slot, tail;         /* those that will be live */
    uint64_t file_size;
    struct sink sink;
};

static size_t smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

static void put_counter_block(struct merge *merge, const uint8_t *added, size_t start, size_t end)
{
    const struct view *view = &merge->pool->view;
    const uint8_t *live = view->bytes + view->sections.counters.offset;
    pmrt_seek(&merge->sink, merge->slot + start);
    for (size_t at = start; at < end; at += PAGE) {
        const size_t size = smaller(PAGE, end - at);
        uint8_t *sum = pmrt_put_later(&merge->sink, size);
        if (added)
            pmrt_add_counters(merge->module, sum, live + at, added + at, size);
        else
            memcpy(sum, live + at, size);
    }
}

/* Only blocks that this run or the one before it counted in need writing. */
static void put_counters(struct merge *merge, const uint8_t *added)
{
    const size_t size = merge->module->counters.size;
    const size_t block_size = (size / POOL_BLOCKS / PAGE + 1) * PAGE;
    memset(merge->control.stale, 0, sizeof(merge->control.stale));
    for (size_t block = 0, start = 0; start < size; block++, start += block_size) {
        const size_t end = smaller(start + block_size, size);
        const uint64_t bit = UINT64_C(1) << block % 64;
        if (!pmrt_is_filled_with(added + start, end - start, blank_byte(merge->module))) {
            merge->control.stale[block / 64] |= bit;
            put_counter_block(merge, added, start, end);
        } else if (merge->pool->control.stale[block / 64] & bit) {
            put_counter_block(merge, NULL, start, end);
        }
    }
}

static void put_bitmap(struct merge *merge, const uint8_t *added)
{
    const struct view *view = &merge->pool->view;
    const struct raw_extent live = view->sections.bitmap;
    for (size_t at = 0; at < live.size; at += PAGE) {
        const size_t size = smaller(PAGE, live.size - at);
        pmrt_seek(&merge->sink, merge->slot + (live.offset - view->sections.counters.offset) + at);
        pmrt_add_bitmaps(pmrt_put_later(&merge->sink, size), view->bytes + live.offset + at,
                         added + at, size);
    }
}

/* Stretches the value entry at `entry` to the end of the file. */
static int hide_rest(const struct merge *merge, uint64_t entry)
{
    const uint32_t size = (uint32_t)(merge->file_size - entry);
    return pmrt_write_at(merge->pool->fd, &size, sizeof(size), entry);
}

/* A place for a tail of `size` bytes that leaves the live one alone, best one that has the names.
 */
static uint64_t choose_tail(const struct merge *merge, uint64_t size)
{
    const struct pool *pool = merge->pool;
    if (merge->geometry.first_tail + size <= pool->view.sections.names.offset)
        return merge->geometry.first_tail;
    if (pool->control.later_tail >= pool->used_end)
        return pool->control.later_tail;
    return (pool->used_end + size / 4) & ~UINT64_C(7);
}

/* Sets `tail`, and makes the file large enough for it. Readers take zeros at the end for padding.
 */
static int make_room_for_tail(struct merge *merge, struct value_list added)
{
    const struct view *view = &merge->pool->view;
    const uint64_t live = view->sections.names.offset;
    const uint64_t size = merge->pool->used_end - live + added.count * sizeof(struct value_pair);
    merge->tail = choose_tail(merge, size);
    merge->control.later_tail = merge->tail == merge->geometry.first_tail ? live : merge->tail;
    if (merge->tail + size > view->size)
        merge->file_size = merge->tail + size;
    merge->file_size += padding_to_8(merge->file_size);
    if (merge->file_size - merge->geometry.first_tail > UINT32_MAX)
        return -EFBIG;

    const uint64_t last = merge->pool->last_entry;
    if (last + load_u32(view->bytes + last) == merge->file_size)
        return 0;
    const int grown = pmrt_truncate(merge->pool->fd, merge->file_size);
    return grown < 0 ? grown : hide_rest(merge, last);
}

/* Entries that gain nothing are copied, in stretches. The last is rewritten without its slack. */
static int put_value_data(struct merge *merge, struct value_list added)
{
    const struct pool *pool = merge->pool;
    const uint8_t *at = pool->view.bytes + pool->view.sections.values;
    const uint8_t *const last = pool->view.bytes + pool->last_entry;
    for (size_t index = 0;; index++) {
        const uint8_t *const stretch = at;
        for (; at != last && (added.count == 0 || index < added.items->entry); index++)
            at += load_u32(at);
        pmrt_put(&merge->sink, stretch, (size_t)(at - stretch));

        struct value_entry entry;
        const uint64_t position = sink_position(&merge->sink);
        if (!pmrt_parse_value_entry(&entry, at, load_u32(at)))
            return -EBADMSG;
        pmrt_put_value_entry(&merge->sink, &entry, pmrt_take_entry(&added, index));
        if (at == last)
            return pmrt_flush(&merge->sink) < 0 ? merge->sink.error : hide_rest(merge, position);
        at += load_u32(at);
    }
}

static int put_tail(struct merge *merge, struct value_list added)
{
    const struct view *view = &merge->pool->view;
    const uint64_t names_size = view->sections.values - view->sections.names.offset;
    if (merge->tail != merge->geometry.first_tail &&
        merge->tail != merge->pool->control.later_tail) {
        pmrt_seek(&merge->sink, merge->tail);
        pmrt_put(&merge->sink, view->bytes + view->sections.names.offset, names_size);
    }
    pmrt_seek(&merge->sink, merge->tail + names_size);
    return put_value_data(merge, added);
}

static int write_spares(struct merge *merge, const struct tally *tally, struct value_list values)
{
    struct pool *pool = merge->pool;
    int result = values.count > 0 ? make_room_for_tail(merge, values) : 0;
    if (result < 0)
        return result;
    if (merge->control.later_tail != pool->control.later_tail)
        pool->control.later_tail = 0;
    if ((result = pmrt_pool_distrust_spare(pool)) < 0)
        return result;
    put_counters(merge, tally->counters);
    put_bitmap(merge, tally->bitmap);
    return values.count > 0 ? put_tail(merge, values) : pmrt_flush(&merge->sink);
}

int pmrt_pool_merge(struct pool *pool, const struct module *module, const struct tally *tally)
{
    const struct view *view = &pool->view;
    struct merge merge = {pool,
                          module,
                          pmrt_pool_geometry(&view->header),
                          pool->control,
                          .tail = view->sections.names.offset,
                          .file_size = view->size,
                          .sink = pmrt_file_sink(pool->fd, 0)};
    merge.slot = merge.geometry.slots[view->sections.counters.offset == merge.geometry.slots[0]];
    if (tally->values.count > 0 &&
        tally->values.items[tally->values.count - 1].entry >= pool->control.value_entries)
        return -EBADMSG;

    struct value_list values;
    if (!pmrt_translate_values(&values, tally->values, module, placement_in_memory(module),
                               placement_in_view(view)))
        return -ENOMEM;
    int result = write_spares(&merge, tally, values);
    pmrt_release_values(&values);
    if (result == 0)
        result = pmrt_pool_commit(pool->fd, view->header, merge.slot, merge.tail);
    /* The run is in. If this write fails, the next run merely writes more. */
    if (result == 0)
        pmrt_write_at(pool->fd, &merge.control, sizeof(merge.control), merge.geometry.control);
    return result;
}
