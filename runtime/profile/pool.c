/* Opening, checking and creating a pool. */
#include "profile/pool.h"

#include "common/arithmetic.h"
#include "common/files.h"
#include "profile/counters.h"
#include "profile/output.h"
#include "profile/value_list.h"

#include <errno.h>
#include <string.h>

enum {
    LARGEST_COPIED_POOL = 32 * 1024, /* reading is cheaper than mapping up to here */
    SAMPLED_RECORDS = 256,
    SAMPLED_NAME_BYTES = 4096,
};

PMRT_LARGE uint8_t pmrt_small_pool[LARGEST_COPIED_POOL];

struct pool_geometry pmrt_pool_geometry(const struct raw_header *header)
{
    const struct raw_sections sections = pmrt_sections_of(header);
    const uint64_t control = sections.records.offset + sections.records.size;
    const uint64_t site_map = control + sizeof(struct pool_control);
    const uint64_t first = site_map + (header->record_count + 63) / 64 * sizeof(uint64_t);
    const uint64_t slot_size = sections.counters.size + padding_to_8(sections.counters.size) +
                               sections.bitmap.size + padding_to_8(sections.bitmap.size);
    return (struct pool_geometry){
        control, site_map, {first, first + slot_size}, first + slot_size * 2};
}

static int write_header(int fd, const struct raw_header *header)
{
    struct sink sink = pmrt_file_sink(fd, 0);
    pmrt_put_header(&sink, header);
    return pmrt_flush(&sink);
}

int pmrt_pool_commit(int fd, struct raw_header header, uint64_t slot, uint64_t tail)
{
    header.padding_before_counters = slot - pmrt_pool_geometry(&header).control;
    uint64_t *before_names = pmrt_layout().header.padding_after_bitmap.width
                                 ? &header.padding_after_bitmap
                                 : &header.padding_after_counters;
    *before_names += tail - pmrt_sections_of(&header).names.offset;
    return write_header(fd, &header);
}

/*
 * It writes the zeros, because reading a hole through a mapping raises SIGBUS on a full tmpfs.
 * Whole, aligned pieces give large folios in the page cache, which later runs map and write faster.
 */
int pmrt_pool_grow(int fd, uint64_t old_size, uint64_t size)
{
    const void *zeros = pmrt_allocate(POOL_PIECE_SIZE);
    int result = zeros ? 0 : -ENOMEM;
    for (uint64_t at = old_size, end; result == 0 && at < size; at = end) {
        end = round_up(at + 1, POOL_PIECE_SIZE);
        result = pmrt_write_at(fd, zeros, (end < size ? end : size) - at, at);
    }
    pmrt_release(zeros, POOL_PIECE_SIZE);
    if (result < 0)
        pmrt_truncate(fd, old_size);
    return result;
}

int pmrt_pool_distrust_spare(struct pool *pool)
{
    struct pool_control control = pool->control;
    control.last_entry = 0;
    memset(control.stale, 0xff, sizeof(control.stale));
    return pmrt_write_at(pool->fd, &control, sizeof(control),
                         pmrt_pool_geometry(&pool->view.header).control);
}

/* Readers skip zeros between profiles. */
static enum pool_state judge_rest(const struct view *view, size_t end)
{
    if (pmrt_is_filled_with(view->bytes + end, view->size - end, 0))
        return POOL_READY;
    while (view->bytes[end] == 0)
        end++;
    struct view next;
    return pmrt_view_open(&next, view->bytes + end, view->size - end) ? POOL_ORDINARY
                                                                      : POOL_UNUSABLE;
}

static size_t count_value_entries(const struct view *view)
{
    const struct pool_geometry geometry = pmrt_pool_geometry(&view->header);
    size_t count = 0;
    for (uint64_t at = geometry.site_map; at < geometry.slots[0]; at += sizeof(uint64_t))
        count += count_bits(load_u64(view->bytes + at));
    return count;
}

/* Stops at an entry that is damaged. */
static uint64_t find_last_entry(const struct pool *pool)
{
    const struct view *view = &pool->view;
    if (pool->control.last_entry >= view->sections.values && pool->control.last_entry < view->size)
        return pool->control.last_entry;
    uint64_t at = view->sections.values;
    for (size_t i = 1; i < pool->value_entries; i++)
        at += value_entry_size(view->bytes + at, view->size - at);
    return at;
}

static enum pool_state judge_values(struct pool *pool)
{
    const struct view *view = &pool->view;
    pool->value_entries = count_value_entries(view);
    if (pool->value_entries == 0)
        return judge_rest(view, view->sections.values);
    const uint64_t at = pool->last_entry = find_last_entry(pool);
    struct value_entry last;
    if (!pmrt_parse_value_entry(&last, view->bytes + at, view->size - at))
        return POOL_UNUSABLE;
    pool->used_end = at + last.used_size;
    return judge_rest(view, at + load_u32(view->bytes + at));
}

static bool read_control(struct pool *pool)
{
    const struct view *view = &pool->view;
    const struct pool_geometry geometry = pmrt_pool_geometry(&view->header);
    const uint64_t slot = view->sections.counters.offset;
    if ((slot != geometry.slots[0] && slot != geometry.slots[1]) ||
        view->sections.names.offset < geometry.first_tail)
        return false;
    memcpy(&pool->control, view->bytes + geometry.control, sizeof(pool->control));
    return pool->control.magic == POOL_MAGIC && pool->control.later_tail <= view->size;
}

/* Comparing every record would take longer than the merge. */
static bool looks_intact(const struct view *view, const struct module *module)
{
    const size_t size =
        module->names.size < SAMPLED_NAME_BYTES ? module->names.size : SAMPLED_NAME_BYTES;
    return pmrt_view_has_shape(view, module) && pmrt_view_has_build_id(view, module) &&
           pmrt_view_has_records(view, module, SAMPLED_RECORDS) &&
           (size == 0 ||
            memcmp(view->bytes + view->sections.names.offset, module->names.start, size) == 0);
}

static enum pool_state judge(struct pool *pool, const struct module *module, bool named_for_module)
{
    struct view *view = &pool->view;
    if (!pmrt_view_open(view, view->bytes, view->size))
        return POOL_UNUSABLE;
    if (view->header.record_count == 0 && view->header.counter_count == 0)
        return judge_rest(view, view->sections.values) == POOL_READY ? POOL_EMPTY : POOL_UNUSABLE;
    if (!read_control(pool))
        return !named_for_module && pmrt_view_is_compatible(view, module) ? POOL_ORDINARY
                                                                          : POOL_UNUSABLE;
    pool->same_build =
        (named_for_module || module->build_id.size > 0) && looks_intact(view, module);
    if (pool->same_build || (!named_for_module && pmrt_view_is_compatible(view, module)))
        return judge_values(pool);
    return POOL_UNUSABLE;
}

int pmrt_pool_open(struct pool *pool, int fd, const struct module *module, bool named_for_module)
{
    *pool = (struct pool){.fd = fd, .state = POOL_EMPTY};
    struct stat status;
    int result = pmrt_stat(fd, &status);
    if (result < 0 || status.st_size == 0)
        return result;
    const size_t size = pool->view.size = (size_t)status.st_size;
    const bool has_holes = (uint64_t)status.st_blocks * 512 < size; /* see pmrt_pool_grow() */
    if (size <= LARGEST_COPIED_POOL || has_holes) {
        uint8_t *copy = size <= LARGEST_COPIED_POOL ? pmrt_small_pool : pmrt_allocate(size);
        result = copy ? pmrt_read_at(fd, copy, size, 0) : 0;
        pool->view.bytes = copy;
    } else {
        pool->view.bytes = pmrt_map(fd, 0, size, false);
    }
    if (!pool->view.bytes)
        return -ENOMEM;
    if (result == 0)
        pool->state = judge(pool, module, named_for_module);
    return result;
}

void pmrt_pool_close(struct pool *pool)
{
    if (pool->view.bytes != pmrt_small_pool)
        pmrt_release(pool->view.bytes, pool->view.size);
    pool->view.bytes = NULL;
}

/* Makes the file a profile of nothing, with `size` bytes that no reader looks at. */
static int reserve_unseen(int fd, const struct module *module, uint64_t size)
{
    struct raw_header header = pmrt_header_of(&(struct module){.version = module->version});
    int result = write_header(fd, &header);
    if (result == 0)
        result = pmrt_pool_grow(fd, pmrt_layout().header_size, size);
    header.padding_before_counters = size - pmrt_layout().header_size;
    return result < 0 ? result : write_header(fd, &header);
}

static void put_site_map(struct sink *sink, const struct module *module)
{
    for (size_t first = 0; first < record_count(module); first += 64) {
        uint64_t bits = 0;
        for (size_t i = first; i < first + 64 && i < record_count(module); i++)
            bits |= (uint64_t)(total_site_count(record_at(module, i)) > 0) << i % 64;
        pmrt_put(sink, &bits, sizeof(bits));
    }
}

static int write_first_run(struct pool *pool, const struct module *module,
                           const struct tally *tally)
{
    const struct raw_header header = pmrt_header_of(module);
    const struct pool_geometry geometry = pmrt_pool_geometry(&header);
    struct sink sink = pmrt_measuring_sink();
    pmrt_put_names(&sink, module);
    pmrt_put_values(&sink, module, tally->values);
    const uint64_t size = geometry.first_tail + sink_position(&sink);
    pool->control = (struct pool_control){.magic = POOL_MAGIC, .id = pmrt_unique_number()};
    memset(pool->control.stale, 0xff, sizeof(pool->control.stale));
    const int reserved = reserve_unseen(pool->fd, module, size);
    if (reserved < 0)
        return reserved;

    sink = pmrt_file_sink(pool->fd, pmrt_layout().header_size);
    pmrt_put_records(&sink, module);
    pmrt_put(&sink, &pool->control, sizeof(pool->control));
    put_site_map(&sink, module);
    pmrt_put_counts(&sink, module, tally);
    pmrt_seek(&sink, geometry.first_tail);
    pmrt_put_names(&sink, module);
    if (sink_position(&sink) < size)
        pmrt_put_values(&sink, module, tally->values);
    if (pmrt_flush(&sink) < 0)
        return sink.error;
    return pmrt_pool_commit(pool->fd, header, geometry.slots[0], geometry.first_tail);
}

int pmrt_pool_create(struct pool *pool, const struct module *module, const struct tally *tally)
{
    /* Later runs cannot match the addresses of other modules, so all those become one. */
    const struct placement own = placement_in_memory(module);
    struct tally first = *tally;
    const bool translated = pmrt_copy_values(&first.values, tally->values) &&
                            pmrt_translate_values(first.values, module, own, own);
    int result = translated ? 0 : -ENOMEM;
    if (result == 0 && pool->view.size > 0)
        result = pmrt_truncate(pool->fd, 0);
    if (result == 0)
        result = write_first_run(pool, module, &first);
    if (result < 0)
        pmrt_truncate(pool->fd, 0);
    pmrt_release_values(&first.values);
    return result;
}
