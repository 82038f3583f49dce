/* Marking. Only memory that the kernel lists as readable is read, so no address can fault. */
#include "heap/scan.h"

#include "common/files.h"
#include "common/kernel.h"
#include "heap/blocks.h"
#include "heap/exclusions.h"
#include "heap/procfs.h"
#include "heap/roots.h"

#include <fcntl.h>
#include <sys/mman.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_GUARD (UINT64_C(1) << 58)
#define LARGEST_READ_WHOLE (256 * KIB) /* of more, only the pages that were ever touched */

enum {
    WORD = sizeof(uintptr_t),
    PAGES_PER_READ = 4096,
    GLIBC_CHUNK_ALIGNMENT = 16,
};

/* An array in memory of its own, which grows at its end. */
struct array {
    char *bytes;
    size_t size, capacity;
};

struct scan {
    struct array areas;        /* struct area, rising */
    struct array large_blocks; /* struct live_block, rising */
    struct array unread;       /* struct live_block: reached, but their words not yet followed */
    uintptr_t lowest, highest; /* of all addresses in blocks */
    size_t unreached;          /* of this process's own blocks */
    const struct area *last_area;
    int page_map;
    bool has_failed;
    uint64_t pages[PAGES_PER_READ];
};

static bool grow(struct array *array)
{
    const size_t capacity = array->capacity ? 2 * array->capacity : 64 * KIB;
    void *bytes = array->bytes
                      ? pmrt_address_or_null(pmrt_syscall(SYS_mremap, array->bytes, array->capacity,
                                                          capacity, MREMAP_MAYMOVE))
                      : pmh_map(capacity);
    if (!bytes)
        return false;
    pmh_exclude((uintptr_t)bytes, capacity);
    *array = (struct array){bytes, array->size, capacity};
    return true;
}

#define PUSH(scan, array, item)                                                                    \
    do {                                                                                           \
        if ((scan)->array.size + sizeof(item) > (scan)->array.capacity && !grow(&(scan)->array)) { \
            (scan)->has_failed = true;                                                             \
        } else {                                                                                   \
            *(__typeof__(item) *)((scan)->array.bytes + (scan)->array.size) = (item);              \
            (scan)->array.size += sizeof(item);                                                    \
        }                                                                                          \
    } while (false)

/* Reading a device's memory can have effects. */
static void add_area(const struct memory_area *found, void *argument)
{
    struct scan *scan = argument;
    const char *device = pmh_after_label(found->path, "/dev/");
    const bool is_zeros = device && pmh_after_label(device, "zero");
    struct area area = {found->start, found->end, found->is_anonymous || is_zeros,
                        found->is_writable, pmh_after_label(found->path, "[heap]")};
    if (found->is_readable && (!device || is_zeros || pmh_after_label(device, "shm/")))
        PUSH(scan, areas, area);
}

/* The first area that ends after the address, or the end of the array. */
static const struct area *area_after(const struct scan *scan, uintptr_t address)
{
    const struct area *areas = (const struct area *)scan->areas.bytes;
    size_t low = 0, high = scan->areas.size / sizeof *areas;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (areas[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return &areas[low];
}

static bool is_area(const struct scan *scan, const struct area *area)
{
    return (const char *)area < scan->areas.bytes + scan->areas.size;
}

const struct area *pmh_scan_area_after(const struct scan *scan, uintptr_t address)
{
    const struct area *area = area_after(scan, address);
    return is_area(scan, area) ? area : NULL;
}

const struct area *pmh_scan_area_at(const struct scan *scan, uintptr_t address)
{
    const struct area *area = pmh_scan_area_after(scan, address);
    return area && area->start <= address ? area : NULL;
}

static void sift_down(struct live_block *blocks, size_t parent, size_t count)
{
    const struct live_block moving = blocks[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && blocks[child + 1].address > blocks[child].address;
        if (blocks[child].address <= moving.address)
            break;
        blocks[parent] = blocks[child];
    }
    blocks[parent] = moving;
}

/* A heapsort, since qsort allocates. */
static void sort_by_address(struct live_block *blocks, size_t count)
{
    for (size_t i = count / 2; i-- > 0;)
        sift_down(blocks, i, count);
    while (count-- > 1) {
        const struct live_block highest = blocks[0];
        blocks[0] = blocks[count];
        blocks[count] = highest;
        sift_down(blocks, 0, count);
    }
}

static struct live_block large_block_around(const struct scan *scan, uintptr_t address)
{
    const struct live_block *blocks = (const struct live_block *)scan->large_blocks.bytes;
    size_t low = 0, high = scan->large_blocks.size / sizeof *blocks;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((uintptr_t)blocks[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && block_holds(blocks[low - 1], address) ? blocks[low - 1]
                                                            : (struct live_block){0};
}

static struct live_block block_around(const struct scan *scan, uintptr_t address)
{
    const struct live_block small = pmh_small_block_around(address);
    return small.address ? small : large_block_around(scan, address);
}

static void reach(struct scan *scan, struct live_block live)
{
    if (!live.address || live.block->is_reachable)
        return;
    live.block->is_reachable = true;
    scan->unreached -= !context_is_inherited(live.block->context);
    if (live.block->size >= WORD)
        PUSH(scan, unread, live);
}

bool pmh_scan_address(struct scan *scan, uintptr_t address)
{
    const struct live_block live = block_around(scan, address);
    reach(scan, live);
    return live.address;
}

/* glibc's allocator points to its free chunks by their headers, which overlap the block before. */
static bool is_next_chunk(struct live_block live, uintptr_t address)
{
    const size_t offset = address - (uintptr_t)live.address;
    return offset > 0 && offset % GLIBC_CHUNK_ALIGNMENT == 0 &&
           offset + WORD >= (size_t)live.block->size;
}

HOT_INLINE void read_words(struct scan *scan, uintptr_t start, uintptr_t end, bool is_libc)
{
    const uintptr_t lowest = scan->lowest, span = scan->highest - lowest;
    for (uintptr_t at = round_up(start, WORD); at + WORD <= end; at += WORD) {
        const uintptr_t address = *(const uintptr_t *)at;
        if (address - lowest > span)
            continue;
        const struct live_block live = block_around(scan, address);
        if (!(is_libc && live.address && is_next_chunk(live, address)))
            reach(scan, live);
    }
}

void pmh_scan_words(struct scan *scan, uintptr_t start, uintptr_t end)
{
    read_words(scan, start, end, false);
}

static void scan_words_of_libc(struct scan *scan, uintptr_t start, uintptr_t end)
{
    read_words(scan, start, end, true);
}

/* Untouched pages are all zeros, or else lie beyond the end of a file. */
static void visit_touched_pages(struct scan *scan, uintptr_t start, uintptr_t end, bool is_safe,
                                page_visitor *visit)
{
    const size_t page_size = pmrt_page_size();
    for (uintptr_t first = start / page_size; first * page_size < end; first += PAGES_PER_READ) {
        const size_t count = smaller((end - 1) / page_size + 1 - first, PAGES_PER_READ);
        const bool is_known = scan->page_map >= 0 && pmrt_read_at(scan->page_map, scan->pages,
                                                                  count * WORD, first * WORD) == 0;
        for (size_t i = 0; i < count; i++) {
            const bool is_touched = scan->pages[i] & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED) &&
                                    !(scan->pages[i] & PAGE_IS_GUARD);
            if (is_known ? is_touched : is_safe)
                visit(scan, heap_rule_max(start, (first + i) * page_size),
                      smaller(end, (first + i + 1) * page_size));
        }
    }
}

void pmh_scan_visit_pages(struct scan *scan, const struct area *area, uintptr_t start,
                          uintptr_t end, page_visitor *visit)
{
    visit_touched_pages(scan, start, end, area->is_anonymous, visit);
}

void pmh_scan_range(struct scan *scan, uintptr_t start, uintptr_t end, enum root_kind kind)
{
    page_visitor *const visit = kind == ROOT_LIBC ? scan_words_of_libc : pmh_scan_words;
    for (const struct area *area = area_after(scan, start);
         is_area(scan, area) && area->start < end && scan->unreached > 0; area++) {
        const uintptr_t from = heap_rule_max(start, area->start), to = smaller(end, area->end);
        const bool is_safe = area->is_anonymous || kind != ROOT_MAPPING;
        scan->last_area = area;
        if (is_safe && to - from <= LARGEST_READ_WHOLE)
            visit(scan, from, to);
        else
            visit_touched_pages(scan, from, to, is_safe, visit);
    }
}

static void follow_blocks(struct scan *scan)
{
    while (scan->unread.size > 0 && scan->unreached > 0) {
        scan->unread.size -= sizeof(struct live_block);
        const struct live_block live =
            *(struct live_block *)(scan->unread.bytes + scan->unread.size);
        const uintptr_t start = (uintptr_t)live.address, end = start + (size_t)live.block->size;
        const struct area *area = scan->last_area;
        if (area && start >= area->start && end <= area->end && end - start <= LARGEST_READ_WHOLE)
            read_words(scan, start, end, false);
        else
            pmh_scan_range(scan, start, end, ROOT_PLAIN);
    }
}

static void survey_block(struct live_block live, void *argument)
{
    struct scan *scan = argument;
    const size_t size = live.block->size;
    scan->lowest = smaller(scan->lowest, (uintptr_t)live.address);
    scan->highest = heap_rule_max(scan->highest, (uintptr_t)live.address + size);
    scan->unreached += !context_is_inherited(live.block->context);
    if (size > LARGEST_SMALL_BLOCK)
        PUSH(scan, large_blocks, live);
    /* The loader keeps its pointers in memory that it got before there was a malloc. */
    if (context_with_id(live.block->context)->is_of_loader)
        reach(scan, live);
}

/* glibc gives the largest blocks mappings of their own, which it makes by raw system calls. */
static void exclude_large_blocks(const struct scan *scan)
{
    const struct live_block *blocks = (const struct live_block *)scan->large_blocks.bytes;
    for (size_t i = 0; i < scan->large_blocks.size / sizeof *blocks; i++)
        pmh_exclude((uintptr_t)blocks[i].address, blocks[i].block->size);
}

static bool mark(struct scan *scan, const struct thread_state *threads)
{
    if (!pmh_read_maps(add_area, scan))
        return false;
    sort_by_address((struct live_block *)scan->large_blocks.bytes,
                    scan->large_blocks.size / sizeof(struct live_block));
    scan->page_map = pmrt_open("/proc/thread-self/pagemap", O_RDONLY);
    for (const struct thread_state *thread = threads; thread; thread = thread->next)
        pmh_scan_thread(scan, thread);
    pmh_scan_globals(scan);
    follow_blocks(scan);
    if (scan->unreached > 0) {
        exclude_large_blocks(scan);
        pmh_scan_raw_mappings(scan);
        follow_blocks(scan);
    }
    if (scan->page_map >= 0)
        pmrt_close(scan->page_map);
    return true;
}

static bool pause_and_mark(struct scan *scan, const void *stack)
{
    if (pmrt_is_confined)
        return false;
    struct thread_state own = {.stack_pointer = (uintptr_t)stack,
                               .thread_pointer = (uintptr_t)__builtin_thread_pointer(),
                               .is_first = pmrt_syscall(SYS_gettid) == pmrt_pid()};
    const bool succeeded = pmh_threads_pause(&own.next) && mark(scan, &own);
    pmh_threads_resume();
    return succeeded;
}

/* The scan's state is in no root, and the process's end frees it. */
bool pmh_scan(const void *stack)
{
    if (context_count() == 0)
        return true;
    struct scan *scan = pmh_map(sizeof *scan);
    if (!scan)
        return false;
    scan->lowest = UINTPTR_MAX;
    pmh_blocks_visit(survey_block, scan);
    return (scan->unreached == 0 || pause_and_mark(scan, stack)) && !scan->has_failed;
}
