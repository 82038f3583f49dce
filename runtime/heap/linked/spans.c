/*
 * Where spans come from. Small ones are carved from chunks and never unmapped, which keeps the
 * number of mappings low; the others are mappings of their own. An empty span is idle while it has
 * its memory, and purged once that went back to the system.
 */
#include "heap/linked/spans.h"

#include "common/kernel.h"
#include "heap/exclusions.h"
#include "heap/shadow.h"

#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_SIZE (4 * MIB)
#define LARGEST_CARVED (256 * KIB)
#define IDLE_LIMIT (64 * MIB)
#define IDLE_ALLOWANCE (2 * MIB) /* however small the program is */

enum {
    STEP_COUNT = 4 * 48
};

struct span **pmh_span_map[MAP_LEVEL_SIZE];

static struct {
    struct lock lock;
    struct arena arena;
    struct span *_Atomic newest;
    struct span *idle[STEP_COUNT], *purged[STEP_COUNT];
    struct span *spare; /* descriptors without pages */
    char *chunk;
    size_t chunk_left;
    struct span_totals totals;
    size_t most_in_use;
} pool;

static void push(struct span **list, struct span *span)
{
    span->next = *list;
    *list = span;
}

static struct span *pop(struct span **list)
{
    struct span *span = *list;
    if (span)
        *list = span->next;
    return span;
}

/* Unlike pmh_map, this lets the kernel refuse a size that it could never supply. */
static char *map_aligned(size_t size, size_t alignment)
{
    const size_t slack = alignment > (size_t)getpagesize() ? alignment : 0;
    char *pages = pmrt_address_or_null(pmrt_syscall(
        SYS_mmap, NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (!pages)
        return NULL;
    const size_t head = -(uintptr_t)pages & (alignment - 1);
    pmh_unmap(pages, head);
    pmh_unmap(pages + head + size, slack - head);
    pmh_exclude((uintptr_t)pages + head, size);
    return pages + head;
}

static char *carve(size_t size, size_t alignment)
{
    size_t gap = -(uintptr_t)pool.chunk & (alignment - 1);
    if (gap + size > pool.chunk_left) {
        char *chunk = map_aligned(CHUNK_SIZE, alignment);
        if (!chunk)
            return NULL;
        pool.chunk = chunk;
        pool.chunk_left = CHUNK_SIZE;
        gap = 0;
    }
    char *const start = pool.chunk + gap;
    pool.chunk_left -= gap + size;
    pool.chunk = pool.chunk_left > 0 ? start + size : NULL; /* the end may be another's block */
    return start;
}

static bool enter_in_map(const struct span *span, struct span *entry)
{
    const uintptr_t first = (uintptr_t)span->start >> MAP_PAGE_BITS;
    const size_t count = span->size <= LARGEST_CARVED ? span->size >> MAP_PAGE_BITS : 1;
    for (uintptr_t page = first; page < first + count; page++) {
        struct span ***leaf = &pmh_span_map[page >> MAP_LEVEL_BITS];
        if (!*leaf)
            *leaf = pmh_map(MAP_LEVEL_SIZE * sizeof(struct span *));
        if (!*leaf)
            return false;
        (*leaf)[page % MAP_LEVEL_SIZE] = entry;
    }
    return true;
}

static struct span *new_descriptor(void)
{
    if (pool.spare)
        return pop(&pool.spare);
    struct span *span = pmh_arena_allocate(&pool.arena, sizeof *span, CACHE_LINE);
    if (span) {
        span->older = load_relaxed(&pool.newest);
        store_release(&pool.newest, span);
    }
    return span;
}

static void destroy(struct span *span)
{
    if (span->start) {
        enter_in_map(span, NULL);
        pmh_unmap(span->start, span->size);
    }
    push(&pool.spare, span);
}

static struct span *create(size_t size, size_t alignment)
{
    struct span *span = new_descriptor();
    if (!span)
        return NULL;
    span->size = size;
    span->start = size <= LARGEST_CARVED ? carve(size, alignment) : map_aligned(size, alignment);
    if (span->start && enter_in_map(span, span))
        return span;
    destroy(span);
    return NULL;
}

static void purge(struct span *span)
{
    pmh_shadow_discard(span->start, span->size);
    if (span->size > LARGEST_CARVED) {
        destroy(span);
        return;
    }
    /* Locked pages survive this, so pmh_span_acquire does not promise zeros for purged spans. */
    pmh_advise(span->start, span->size, MADV_DONTNEED);
    pool.totals.purged += span->size;
    push(&pool.purged[size_step(span->size)], span);
}

/* The largest go first. */
static void limit_idle_to(size_t limit)
{
    for (unsigned step = STEP_COUNT; pool.totals.idle > limit && step-- > 0;) {
        while (pool.totals.idle > limit && pool.idle[step]) {
            pool.totals.idle -= pool.idle[step]->size;
            purge(pop(&pool.idle[step]));
        }
    }
}

static struct span *reuse(struct span **list, size_t alignment, size_t *total)
{
    if (!*list || (uintptr_t)(*list)->start % alignment != 0)
        return NULL;
    *total -= (*list)->size;
    (*list)->zeroed = false;
    return pop(list);
}

/* Idle spans make way, so that the footprint stays within a sixteenth of what was ever needed. */
static struct span *grow(size_t size, size_t alignment)
{
    const size_t in_use = pool.totals.in_use + size;
    const size_t most = in_use > pool.most_in_use ? in_use : pool.most_in_use;
    limit_idle_to(most - in_use + most / 16 + IDLE_ALLOWANCE);
    struct span *span = reuse(&pool.purged[size_step(size)], alignment, &pool.totals.purged);
    if (!span && (span = create(size, alignment)))
        span->zeroed = true;
    if (span)
        pool.most_in_use = most;
    return span;
}

struct span *pmh_span_acquire(size_t size, size_t alignment)
{
    if (alignment > LARGEST_CARVED && size <= LARGEST_CARVED)
        size = LARGEST_CARVED + 1;
    const unsigned step = size_step(round_up(size + !size, (size_t)getpagesize()));
    size = size_of_step(step);
    lock_acquire(&pool.lock);
    struct span *span = reuse(&pool.idle[step], alignment, &pool.totals.idle);
    if (!span)
        span = grow(size, alignment);
    if (span)
        pool.totals.in_use += size;
    lock_release(&pool.lock);
    return span;
}

void pmh_span_release(struct span *span)
{
    span->carved = 0;
    lock_acquire(&pool.lock);
    pool.totals.in_use -= span->size;
    if (pool.totals.idle + span->size > IDLE_LIMIT) {
        purge(span);
    } else {
        pool.totals.idle += span->size;
        push(&pool.idle[size_step(span->size)], span);
    }
    lock_release(&pool.lock);
}

void pmh_spans_purge(void)
{
    lock_acquire(&pool.lock);
    limit_idle_to(0);
    lock_release(&pool.lock);
}

struct span *pmh_newest_span(void)
{
    return load_acquire(&pool.newest);
}

struct span_totals pmh_span_totals(void)
{
    return pool.totals;
}
