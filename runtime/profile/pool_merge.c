/* Adding a run to a pool: sums into the spares, then the header. */
#include "common/arithmetic.h"
#include "common/files.h"
#include "profile/counters.h"
#include "profile/output.h"
#include "profile/pool.h"
#include "profile/value_list.h"

#include <errno.h>
#include <string.h>

enum {
    PAGE = 4096,
    PREFETCHED_BLOCKS = 8,
};

struct merge {
    struct pool *pool;
    const struct module *module;
    struct pool_geometry geometry;
    struct pool_control control; /* as it will be afterwards */
    uint64_t slot, tail;         /* those that will be live */
    uint64_t file_size;
    struct sink sink;
    size_t longest_stretch;         /* so much of the sink's buffer has been faulted in */
    struct translation translation; /* of the run's addresses into the pool's */
};

static size_t smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

static bool has_block(const struct pool_control *control, size_t block)
{
    return control->stale[block / 64] >> block % 64 & 1;
}

/* Notes the blocks that this run counted in. Afterwards the slots will differ in just those. */
static void find_counted_blocks(struct merge *merge, const uint8_t *added, size_t block_size)
{
    const size_t size = merge->module->counters.size;
    memset(merge->control.stale, 0, sizeof(merge->control.stale));
    for (size_t block = 0, at = 0; at < size; block++, at += block_size) {
        /* The first few counters mostly decide it, so the time goes into reaching each page. */
        for (size_t line = 0; line < 4; line++)
            __builtin_prefetch(added + at + PREFETCHED_BLOCKS * block_size + line * 64);
        if (!pmrt_is_filled_with(added + at, smaller(block_size, size - at),
                                 blank_byte(merge->module)))
            merge->control.stale[block / 64] |= UINT64_C(1) << block % 64;
    }
}

/* Reading costs half as much as faulting the mapping in. */
static void put_counter_stretch(struct merge *merge, const uint8_t *added, size_t block_size,
                                size_t start, size_t end)
{
    const uint64_t live = merge->pool->view.sections.counters.offset;
    pmrt_seek(&merge->sink, merge->slot + start);
    uint8_t *sums = pmrt_put_later(&merge->sink, end - start);
    if (end - start > merge->longest_stretch)
        pmrt_will_write(sums, merge->longest_stretch = end - start);
    if (!merge->sink.error)
        merge->sink.error = pmrt_read_at(merge->pool->fd, sums, end - start, live + start);
    for (size_t at = start; at < end; at += PAGE, sums += PAGE)
        if (has_block(&merge->control, at / block_size))
            pmrt_add_counters(merge->module, sums, sums, added + at, smaller(PAGE, end - at));
}

/* Only blocks that this run or the one before it counted in need writing. */
static void put_counters(struct merge *merge, const uint8_t *added)
{
    const size_t size = merge->module->counters.size;
    const size_t block_size = (size / POOL_BLOCKS / PAGE + 1) * PAGE;
    find_counted_blocks(merge, added, block_size);
    for (size_t start = 0, end; start < size; start = end) {
        for (end = start; end < size && end - start < merge->sink.capacity; end += PAGE)
            if (!has_block(&merge->control, end / block_size) &&
                !has_block(&merge->pool->control, end / block_size))
                break;
        if (end > start)
            put_counter_stretch(merge, added, block_size, start, smaller(end, size));
        else
            end += PAGE;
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
    const uint64_t end = merge->tail + size;
    if (end > view->size)
        merge->file_size = end > POOL_PIECE_SIZE ? round_up(end, POOL_PIECE_SIZE) : end;
    merge->file_size += padding_to_8(merge->file_size);
    if (merge->file_size - merge->geometry.first_tail > UINT32_MAX)
        return -EFBIG;

    const uint64_t last = merge->pool->last_entry;
    if (last + load_u32(view->bytes + last) == merge->file_size)
        return 0;
    const int grown = pmrt_pool_grow(merge->pool->fd, view->size, merge->file_size);
    return grown < 0 ? grown : hide_rest(merge, last);
}

/* A walk over the live value data. */
struct entry_walk {
    const uint8_t *at, *last;
    size_t index;
    const uint8_t *site_map;
    size_t words_passed, entries_in_them; /* of the site map */
};

/* For records in rising order. */
static size_t entry_index_of(struct entry_walk *walk, size_t record)
{
    for (; walk->words_passed < record / 64; walk->words_passed++)
        walk->entries_in_them += count_bits(load_u64(walk->site_map + walk->words_passed * 8));
    const uint64_t word = load_u64(walk->site_map + walk->words_passed * 8);
    return walk->entries_in_them + count_bits(word & ((UINT64_C(1) << record % 64) - 1));
}

/* Returns false if the entries do not lead there. */
static bool skip_to(struct entry_walk *walk, size_t index)
{
    for (; walk->index < index; walk->index++) {
        /* Each step needs the last one's size, so without this each would wait for memory. */
        __builtin_prefetch(walk->at + PAGE);
        __builtin_prefetch(walk->at + PAGE + 64);
        const size_t size = value_entry_size(walk->at, (size_t)(walk->last - walk->at));
        if (size == 0)
            return false;
        walk->at += size;
    }
    return walk->index == index;
}

/* The last was checked on opening; its slack may since have grown past the mapping. */
static bool read_entry(const struct entry_walk *walk, struct value_entry *entry)
{
    const size_t room = walk->at == walk->last ? SIZE_MAX : (size_t)(walk->last - walk->at);
    return pmrt_parse_value_entry(entry, walk->at, room);
}

/* Entries that gain nothing are copied, in stretches. The last is rewritten without its slack. */
static int put_value_data(struct merge *merge, struct value_list added)
{
    const struct view *view = &merge->pool->view;
    const size_t last_index = merge->pool->value_entries - 1;
    struct entry_walk walk = {view->bytes + view->sections.values,
                              view->bytes + merge->pool->last_entry,
                              .site_map = view->bytes + merge->geometry.site_map};
    do {
        const size_t record = added.count > 0 ? added.items->record : 0;
        const uint8_t *const stretch = walk.at;
        struct value_entry entry;
        if (!skip_to(&walk, added.count > 0 ? entry_index_of(&walk, record) : last_index) ||
            !read_entry(&walk, &entry))
            return -EBADMSG;
        pmrt_put(&merge->sink, stretch, (size_t)(walk.at - stretch));
        merge->control.last_entry = sink_position(&merge->sink);
        pmrt_put_value_entry(&merge->sink, &entry, take_values_of(&added, record),
                             &merge->translation);
    } while (walk.index < last_index && skip_to(&walk, walk.index + 1));
    if (walk.index != last_index || walk.at != walk.last || added.count > 0)
        return -EBADMSG;
    return pmrt_flush(&merge->sink) ?: hide_rest(merge, merge->control.last_entry);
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

static int write_spares(struct merge *merge, const struct tally *tally)
{
    const struct value_list values = tally->values;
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
    merge.control.last_entry = pool->last_entry;
    if (tally->values.count > 0 && pool->value_entries == 0)
        return -EBADMSG;
    if (!pmrt_plan_translation(&merge.translation, tally->values, module,
                               placement_in_memory(module),
                               placement_in_view(view, pool->same_build)))
        return -ENOMEM;
    int result = write_spares(&merge, tally);
    pmrt_release_values(&merge.translation.others);
    if (result == 0)
        result = pmrt_pool_commit(pool->fd, view->header, merge.slot, merge.tail);
    /* The run is in. If this write fails, the next run merely writes more. */
    if (result == 0)
        pmrt_write_at(pool->fd, &merge.control, sizeof(merge.control), merge.geometry.control);
    return result;
}
