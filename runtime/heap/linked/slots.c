/* Size classes, and the allocator's slow paths. */
#include "heap/linked/slots.h"

#include "heap/shadow.h"

#include <sys/mman.h>

#define SMALL_SPAN (64 * KIB)
#define LARGE_SPAN (256 * KIB)

enum {
    SHARED_SLOT_ROOM = GRANULE - sizeof(struct block), /* in a slot that holds its struct block */
    LARGEST_IN_SMALL_SPAN = 4096,
    BUSY_CLASS_SPANS = 8, /* a class that has filled this many will fill the next too */
    SPAN_ALIGNMENT = 1 << MAP_PAGE_BITS,
};

uint8_t pmh_class_of_size[LARGEST_SLOT / MIN_ALIGNMENT + 1];
static uint32_t room_of_class[CLASS_COUNT];

static size_t room_for(size_t size)
{
    if (size <= SHARED_SLOT_ROOM)
        return SHARED_SLOT_ROOM;
    return round_up(size_of_step(size_step(size > GRANULE ? size : GRANULE)), GRANULE);
}

static uint32_t slot_size_of(unsigned size_class)
{
    return room_of_class[size_class] == SHARED_SLOT_ROOM ? GRANULE : room_of_class[size_class];
}

void pmh_slots_start(void)
{
    uint8_t size_class = 0;
    room_of_class[0] = (uint32_t)room_for(0);
    for (size_t size = 0; size <= LARGEST_SLOT; size += MIN_ALIGNMENT) {
        if (size > room_of_class[size_class])
            room_of_class[++size_class] = (uint32_t)room_for(size);
        pmh_class_of_size[size / MIN_ALIGNMENT] = size_class;
    }
}

/* At the front, a span with one free slot would be full again after the next block. */
static void link_last(struct span *span)
{
    struct span **first = &span->owner->with_room[span->size_class];
    struct span **last = &span->owner->last_with_room[span->size_class];
    span->previous = *first ? *last : NULL;
    span->next = NULL;
    *(*first ? &(*last)->next : first) = span;
    *last = span;
}

static void unlink_and_release(struct span *span)
{
    if (span->previous)
        span->previous->next = span->next;
    else
        span->owner->with_room[span->size_class] = span->next;
    if (span->next)
        span->next->previous = span->previous;
    else
        span->owner->last_with_room[span->size_class] = span->previous;
    pmh_span_release(span);
}

void pmh_slots_relist(struct span *span)
{
    if (span->used > 0)
        link_last(span);
    else
        unlink_and_release(span);
}

static struct span *add_span(struct slots *slots, unsigned size_class)
{
    const uint32_t slot_size = slot_size_of(size_class);
    const size_t size = slot_size <= LARGEST_IN_SMALL_SPAN ? SMALL_SPAN : LARGE_SPAN;
    struct span *span = pmh_span_acquire(size, SPAN_ALIGNMENT);
    if (!span)
        return NULL;
    if (span->zeroed && size == SMALL_SPAN && slots->spans_added[size_class]++ >= BUSY_CLASS_SPANS)
        pmh_advise(span->start, size, MADV_POPULATE_WRITE); /* cheaper than 16 page faults */
    const uint32_t room = room_of_class[size_class];
    span->capacity = (uint32_t)(size / (room + sizeof(struct block)));
    span->blocks = span->start + (room < slot_size ? room : (size_t)span->capacity * slot_size);
    span->block_stride = room < slot_size ? slot_size : sizeof(struct block);
    span->slot_size = slot_size;
    span->reciprocal = ((uint64_t)1 << RECIPROCAL_BITS) / slot_size + 1;
    span->size_class = (uint8_t)size_class;
    span->used = 0;
    span->free_slots = NULL;
    span->owner = slots;
    link_last(span);
    return span;
}

static struct place take_large(size_t size, size_t alignment)
{
    struct span *span = pmh_span_acquire(size, alignment);
    if (!span)
        return (struct place){0};
    span->owner = NULL;
    span->reciprocal = 0;
    span->blocks = (char *)&span->large_block;
    span->carved = 1;
    return (struct place){span->start, span};
}

struct place pmh_slots_take_slowly(struct slots *slots, size_t size, size_t alignment)
{
    pmh_slots_collect(slots);
    if (size > LARGEST_SLOT || alignment > SPAN_ALIGNMENT)
        return take_large(size, alignment);
    unsigned size_class = class_of(size);
    while (slot_size_of(size_class) % alignment != 0)
        size_class++;
    struct span *span = slots->with_room[size_class];
    if (!span)
        span = add_span(slots, size_class);
    return span ? take_from(slots, span) : (struct place){0};
}

void pmh_slots_collect(struct slots *slots)
{
    void *slot = load_relaxed(&slots->returned) ? atomic_exchange(&slots->returned, NULL) : NULL;
    while (slot) {
        void *next = *(void **)slot;
        slots_put_back(span_of(slot), slot);
        slot = next;
    }
}

void pmh_slots_trim(struct slots *slots)
{
    pmh_slots_collect(slots);
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        for (struct span *span = slots->with_room[i], *next; span; span = next) {
            next = span->next;
            if (span->used == 0)
                unlink_and_release(span);
        }
    }
}

bool pmh_span_suits(const struct span *span, size_t size)
{
    if (span->owner)
        return size <= LARGEST_SLOT && class_of(size) == span->size_class;
    return size <= span->size && size > span->size / 2;
}
