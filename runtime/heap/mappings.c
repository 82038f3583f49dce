/* A range is forgotten before it is unmapped, since another thread may get its address at once. */
#include "heap/mappings.h"

#include "common/files.h"
#include "heap/build.h"
#include "heap/exclusions.h"
#include "heap/next.h"
#include "heap/process.h"
#include "heap/shards.h"

#include <stdarg.h>

static struct {
    struct lock lock;
    struct ranges ranges;
    uint64_t bytes, most_bytes; /* the second in the present interval */
} mappings;

/* One call of the program. Its context is looked up when a range first needs it. */
struct change {
    struct shard *shard;
    const struct caller *caller;
    uintptr_t start, end;
    uint64_t ms;
    struct context *context;
};

/* Returns false if the call is not the program's own. Otherwise finish it with end_change. */
static bool begin_change(struct change *change, const struct caller *caller)
{
    *change = (struct change){.caller = caller};
    if (pmh_is_in_allocator(caller_pc(caller)) || !(change->shard = shard_enter()))
        return false;
    change->ms = clock_now(&change->shard->clock).ticks / TICKS_PER_MS;
    lock_acquire(&mappings.lock);
    return true;
}

static void end_change(void)
{
    lock_release(&mappings.lock);
    shard_leave();
}

/* Afterwards each range lies wholly inside or outside the bytes that the change covers. */
static void cover(struct change *change, const void *start, size_t size)
{
    change->start = (uintptr_t)start;
    change->end = change->start + size;
    if (!pmh_ranges_split_at(&mappings.ranges, change->start) ||
        !pmh_ranges_split_at(&mappings.ranges, change->end))
        pmh_set_flag(HEAP_OUT_OF_MEMORY);
}

static struct range *covered_from(const struct change *change, uintptr_t address)
{
    struct range *range = pmh_range_after(&mappings.ranges, address);
    return range && range->start < change->end ? range : NULL;
}

static void add_bytes(const struct context *context, int64_t bytes)
{
    tally_save(context->tally);
    share_save(&context->tally->share, pmh_process->peaks[HEAP_MAPPINGS].epoch);
    context->tally->share.live += bytes;
    context->tally->max_size =
        heap_rule_max(context->tally->max_size, (uint64_t)context->tally->share.live);
    mappings.bytes += (uint64_t)bytes;
}

static void start_counting(struct change *change, struct range *range)
{
    if (!change->context) {
        change->context = shard_find_context(change->shard, change->caller);
        if (!change->context)
            return;
        tally_save(change->context->tally);
        change->context->tally->freed.alloc_count++;
    }
    const size_t size = range->end - range->start;
    range->context = change->context->id;
    add_bytes(change->context, (int64_t)size);
    change->context->tally->freed.total_size += size;
    if (mappings.bytes > mappings.most_bytes) {
        mappings.most_bytes = mappings.bytes;
        pmh_process->peaks[HEAP_MAPPINGS].epoch++;
        pmh_process->peaks[HEAP_MAPPINGS].rose_ms = change->ms;
    }
}

static void stop_counting(struct range *range)
{
    if (!context_is_inherited(range->context))
        add_bytes(context_with_id(range->context), -(int64_t)(range->end - range->start));
    range->context = 0;
}

static void forget(struct change *change, const void *start, size_t size)
{
    cover(change, start, size);
    for (struct range *range; (range = covered_from(change, change->start));) {
        stop_counting(range);
        pmh_range_remove(&mappings.ranges, range);
    }
}

/* It takes the place of whatever was there. */
static void remember(struct change *change, const void *start, size_t size, bool is_anonymous,
                     bool is_counted)
{
    forget(change, start, size);
    struct range *range = pmh_range_add(&mappings.ranges, change->start, change->end);
    if (!range) {
        pmh_set_flag(HEAP_OUT_OF_MEMORY);
        return;
    }
    range->is_anonymous = is_anonymous;
    if (is_counted)
        start_counting(change, range);
}

static size_t in_whole_pages(size_t size)
{
    return round_up(size, pmrt_page_size());
}

#define MAPPER CALLER_WITH(STACK_OF_MAPPING)

OVERRIDE void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    pmh_prepare();
    void *const pages = pmh_next.mmap(addr, len, prot, flags, fd, offset);
    const bool is_anonymous = flags & MAP_ANONYMOUS;
    const bool is_kept = is_anonymous || (prot & PROT_WRITE);
    const struct caller *const caller = MAPPER;
    struct change change;
    if (pages == MAP_FAILED || !(is_kept || (flags & MAP_FIXED)))
        return pages;
    if (!begin_change(&change, caller)) {
        pmh_exclude((uintptr_t)pages, len);
        return pages;
    }
    if (is_kept)
        remember(&change, pages, in_whole_pages(len), is_anonymous,
                 is_anonymous && prot != PROT_NONE);
    else
        forget(&change, pages, in_whole_pages(len));
    end_change();
    return pages;
}

EXPORTED __attribute__((weak, alias("mmap"))) __typeof__(mmap64) mmap64;

OVERRIDE int munmap(void *addr, size_t len)
{
    pmh_prepare();
    const bool is_valid = (uintptr_t)addr % pmrt_page_size() == 0 && len - 1 < SIZE_MAX / 2;
    const struct caller *const caller = MAPPER;
    struct change change;
    if (is_valid)
        pmh_forget_exclusion((uintptr_t)addr, len);
    if (is_valid && begin_change(&change, caller)) {
        forget(&change, addr, in_whole_pages(len));
        end_change();
    }
    return pmh_next.munmap(addr, len);
}

/* Like realloc, it gives the whole mapping to its own stack. */
OVERRIDE void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *const target =
        flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    pmh_prepare();
    const struct caller *const caller = MAPPER;
    struct change change;
    if (!begin_change(&change, caller))
        return pmh_next.mremap(addr, old_len, new_len, flags, target);
    void *const pages = pmh_next.mremap(addr, old_len, new_len, flags, target);
    if (pages != MAP_FAILED) {
        const struct range *old = pmh_range_after(&mappings.ranges, (uintptr_t)addr);
        const bool is_known = old && old->start <= (uintptr_t)addr;
        const struct range was = is_known ? *old : (struct range){0};
        if (old_len > 0 && !(flags & MREMAP_DONTUNMAP))
            forget(&change, addr, in_whole_pages(old_len));
        if (is_known)
            remember(&change, pages, in_whole_pages(new_len), was.is_anonymous, was.context != 0);
        else
            forget(&change, pages, in_whole_pages(new_len));
    }
    end_change();
    return pages;
}

OVERRIDE int mprotect(void *addr, size_t len, int prot)
{
    pmh_prepare();
    const int result = pmh_next.mprotect(addr, len, prot);
    const struct caller *const caller = MAPPER;
    struct change change;
    if (result != 0 || len == 0 || !begin_change(&change, caller))
        return result;
    cover(&change, addr, in_whole_pages(len));
    for (struct range *range = covered_from(&change, change.start); range;
         range = covered_from(&change, range->end)) {
        if (prot == PROT_NONE)
            stop_counting(range);
        else if (range->is_anonymous && !range->context)
            start_counting(&change, range);
    }
    end_change();
    return result;
}

OVERRIDE void *sbrk(intptr_t delta)
{
    pmh_prepare();
    char *const old_end = pmh_next.sbrk(delta);
    const struct caller *const caller = MAPPER;
    struct change change;
    if ((intptr_t)old_end == -1 || delta == 0 || !begin_change(&change, caller))
        return old_end;
    if (delta > 0)
        remember(&change, old_end, (size_t)delta, true, true);
    else
        forget(&change, old_end + delta, -(size_t)delta);
    end_change();
    return old_end;
}

void pmh_mappings_hold(void)
{
    lock_acquire(&mappings.lock);
}

void pmh_mappings_restart(void)
{
    mappings.most_bytes = mappings.bytes;
    pmh_process->peaks[HEAP_MAPPINGS].epoch++;
    lock_release(&mappings.lock);
}

void pmh_mappings_after_fork(void)
{
    mappings.bytes = mappings.most_bytes = 0;
}

const struct ranges *pmh_mappings(void)
{
    return &mappings.ranges;
}
