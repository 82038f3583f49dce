/*
 * Memory that was mapped by a raw system call, as rustix and some JITs do. It is what remains of
 * the writable memory once all that has another owner is left out. glibc maps its arenas and
 * threads' stacks that way too, so those are recognized by their contents.
 */
#include "heap/exclusions.h"
#include "heap/mappings.h"
#include "heap/roots.h"
#include "heap/segments.h"
#include "heap/shadow.h"

#define GLIBC_HEAP_SIZE (64 * MIB) /* and its alignment */
#define LARGEST_GUARD MIB
#define STEP (16 * MIB)

enum {
    LARGEST_GLIBC_HEAP_HEADER = 64,
    LEAST_STACK_ROOM = 8192, /* below a thread's descriptor */
    KEY_BLOCK_SIZE = 512,
    MOST_WORDS_AFTER_KEYS = 128,
};

extern EXPORTED void *__libc_stack_end;
extern EXPORTED void *__curbrk;

/* The start of each piece of an arena, other than the main one. The arena follows the first. */
struct glibc_heap {
    uintptr_t arena, previous;
    size_t size, accessible_size;
};

static bool is_glibc_heap(uintptr_t address)
{
    const struct glibc_heap *heap = (const struct glibc_heap *)address;
    return address % GLIBC_HEAP_SIZE == 0 && heap->previous % GLIBC_HEAP_SIZE == 0 &&
           heap->arena % GLIBC_HEAP_SIZE - sizeof *heap <= LARGEST_GLIBC_HEAP_HEADER &&
           heap->size > 0 && heap->size <= heap->accessible_size &&
           heap->accessible_size <= GLIBC_HEAP_SIZE;
}

/* Returns `address` itself if nobody owns it. */
static uintptr_t end_of_owned(uintptr_t address)
{
    struct module module;
    if (pmh_is_excluded(address) || pmh_module_at(address, &module))
        return address + EXCLUSION_UNIT;
    const struct range *range = pmh_range_after(pmh_mappings(), address);
    return range && range->start <= address ? round_up(range->end, EXCLUSION_UNIT) : address;
}

/*
 * A thread's descriptor lies near the top of its stack. It holds the first block of its keys'
 * values, a pointer to that directly behind, and a little later the stack's start and size.
 */
static bool describes_stack(const struct scan *scan, const uintptr_t *word, size_t top_size)
{
    const uintptr_t here = (uintptr_t)word, stack = word[0], size = word[1];
    if (stack + size - here > top_size || stack % EXCLUSION_UNIT != 0 || stack >= here)
        return false;
    const struct area *area = pmh_scan_area_at(scan, here);
    if (!area->is_anonymous || here - area->start < LEAST_STACK_ROOM ||
        stack + LARGEST_GUARD < area->start)
        return false;
    for (const uintptr_t *earlier = word - 1; earlier > word - MOST_WORDS_AFTER_KEYS; earlier--)
        if (*earlier == (uintptr_t)earlier - KEY_BLOCK_SIZE)
            return true;
    return false;
}

static void exclude_glibc_memory(struct scan *scan, uintptr_t start, uintptr_t end)
{
    if (end_of_owned(start) > start)
        return;
    if (is_glibc_heap(start)) {
        pmh_exclude(start, GLIBC_HEAP_SIZE);
        return;
    }
    const size_t top_size = pmh_thread_data_size();
    for (const uintptr_t *word = (const uintptr_t *)start; (uintptr_t)(word + 1) < end; word++)
        if (describes_stack(scan, word, top_size))
            pmh_exclude(word[0], word[1]);
}

static void scan_unowned(struct scan *scan, uintptr_t start, uintptr_t end)
{
    if (end_of_owned(start) == start)
        pmh_scan_words(scan, start, end);
}

static bool area_holds(const struct area *area, uintptr_t address)
{
    return address >= area->start && address < area->end;
}

static bool may_be_raw(const struct area *area)
{
    return area->is_writable && !area->is_heap && !area_holds(area, (uintptr_t)__curbrk - 1) &&
           !area_holds(area, (uintptr_t)__libc_stack_end) &&
           !(INSTRUMENTED && area_holds(area, pmh_shadow_base));
}

static void visit_pages(struct scan *scan, page_visitor *visit)
{
    for (const struct area *area = pmh_scan_area_after(scan, 0); area;
         area = pmh_scan_area_after(scan, area->end)) {
        for (uintptr_t at = area->start, next; may_be_raw(area) && at < area->end; at = next) {
            next = end_of_owned(at);
            if (next == at) {
                next = smaller(at + STEP, area->end);
                pmh_scan_visit_pages(scan, area, at, next, visit);
            }
        }
    }
}

void pmh_scan_raw_mappings(struct scan *scan)
{
    visit_pages(scan, exclude_glibc_memory);
    visit_pages(scan, scan_unowned);
}
