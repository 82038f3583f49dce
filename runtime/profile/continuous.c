#include "profile/continuous.h"

#include "common/files.h"
#include "common/kernel.h"
#include "profile/counters.h"
#include "profile/fork.h"
#include "profile/inheritance.h"
#include "profile/stored.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_CLAIMED_POOLS = 4096,
    MOST_CHILD_PROFILES = 255,
};

/* Whole pages around the counters and the bitmap. */
struct mapping {
    uint8_t *pages;
    size_t size;
    size_t counters, bitmap; /* offsets in `pages` */
    uint64_t inode, start;   /* of the file, and of the profile in it */
    bool pooled;
};

/*
 * The profiles that descendants have appended to an ordinary file, in memory that they all share.
 * A child adds to one whose last user has ended, so the file grows only with the children that run
 * at the same time.
 */
struct child_profiles {
    struct child_profile {
        uint64_t start; /* 0 until it is appended */
        int pid;        /* 0 while this row is free */
    } rows[MOST_CHILD_PROFILES];
};

static struct mapping current, fresh;
static struct child_profiles *child_profiles;
static void *claim; /* a mapping that keeps the claim on the pool */

bool pmrt_can_map(const struct module *module)
{
    return PMRT_IS_LINKED(__llvm_profile_counter_bias) &&
           (module->bitmap.size == 0 || PMRT_IS_LINKED(__llvm_profile_bitmap_bias));
}

bool pmrt_is_mapped(void)
{
    return current.pages;
}

/* If it can, a child's mapping replaces the parent's, which also redirects running functions. */
static int map_profile(int fd, uint64_t start, bool in_place)
{
    const struct raw_layout layout = pmrt_layout();
    struct raw_header header;
    uint8_t bytes[sizeof(header)];
    struct stat status;
    const int result = pmrt_stat(fd, &status) ?: pmrt_read_at(fd, bytes, layout.header_size, start);
    if (result < 0)
        return result;
    raw_header_decode(&header, &layout, bytes);
    const struct raw_sections sections = pmrt_sections_of(&header);
    fresh.inode = status.st_ino;
    fresh.start = start;
    fresh.counters = (start + sections.counters.offset) % pmrt_page_size();
    fresh.bitmap = fresh.counters + (sections.bitmap.offset - sections.counters.offset);
    fresh.size = fresh.bitmap + sections.bitmap.size;
    in_place &= fresh.counters == current.counters && fresh.size == current.size;
    fresh.pages = pmrt_mmap(in_place ? current.pages : NULL, fresh.size, PROT_READ | PROT_WRITE,
                            MAP_SHARED | (in_place ? MAP_FIXED : 0), fd,
                            start + sections.counters.offset - fresh.counters);
    return fresh.pages ? 0 : -ENOMEM;
}

static int prepare_and_map(struct delivery *delivery, int fd, bool merging)
{
    const int result = pmrt_append_or_merge(delivery, fd, merging);
    fresh.pooled = merging;
    return result < 0 ? result : map_profile(fd, delivery->profile_start, delivery->is_aligned);
}

/* The file's lock keeps other children out of the table meanwhile. */
static struct child_profile *find_unused_profile(void)
{
    for (size_t i = 0; i < MOST_CHILD_PROFILES; i++) {
        struct child_profile *row = &child_profiles->rows[i];
        if (!row->pid || (!pmrt_is_confined && pmrt_syscall(SYS_kill, row->pid, 0) == -ESRCH))
            return row;
    }
    return NULL;
}

static int map_for_child(struct delivery *delivery, int fd, bool merging)
{
    struct stat status;
    const bool is_parents_file = pmrt_stat(fd, &status) == 0 && status.st_ino == current.inode;
    struct child_profile *row =
        !merging && is_parents_file && child_profiles ? find_unused_profile() : NULL;
    const int result = row && row->start ? map_profile(fd, row->start, true)
                                         : prepare_and_map(delivery, fd, merging);
    if (row && result == 0)
        *row = (struct child_profile){fresh.start, pmrt_pid()};
    return result;
}

static void release_claim(void)
{
    pmrt_release(claim, 1);
    claim = NULL;
}

/* Makes the name stand for a pool that no other process counts in. */
static void claim_pool(struct destination *destination, const struct module *module)
{
    struct name *name = &destination->name;
    release_claim();
    if (destination->stream || name->pool_files == 0)
        return;
    for (name->skipped_pools = 0; name->skipped_pools < MOST_CLAIMED_POOLS; name->skipped_pools++) {
        const char *path = pmrt_destination_path(destination, module, "");
        const int fd = path ? pmrt_open(path, O_RDWR | O_CREAT) : -ENAMETOOLONG;
        if (fd < 0)
            return;
        const int result = pmrt_claim(fd);
        if (result == 0)
            claim = pmrt_mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
        pmrt_close(fd);
        if (result != -EAGAIN)
            return;
    }
}

/* What the file held before is not this process's to hand down. */
static void remember_earlier_counts(const struct module *module)
{
    const uint8_t *counters = current.pages + current.counters;
    const size_t size = module->counters.size;
    pmrt_release(pmrt_counting.earlier, size);
    uint8_t *copy =
        pmrt_is_filled_with(counters, size, blank_byte(module)) ? NULL : pmrt_allocate(size);
    if (copy)
        pmrt_copy_to_zeroed(copy, counters, size);
    pmrt_counting.earlier = copy;
}

/* Old pages stay mapped, since running functions may have read the old bias. */
static void count_in_fresh_mapping(const struct module *module)
{
    current = fresh;
    pmrt_counting.pooled = current.pooled;
    remember_earlier_counts(module);
    __llvm_profile_counter_bias =
        (intptr_t)(current.pages + current.counters) - (intptr_t)module->counters.start;
    if (PMRT_IS_LINKED(__llvm_profile_bitmap_bias))
        __llvm_profile_bitmap_bias =
            (intptr_t)(current.pages + current.bitmap) - (intptr_t)module->bitmap.start;
}

bool pmrt_map_counters(struct destination *destination, const struct module *module)
{
    struct delivery delivery = {.module = module};
    claim_pool(destination, module);
    if (!pmrt_with_file(destination, &delivery, prepare_and_map))
        return false;
    pmrt_announce(COUNTERS_WILL_BE_READ);
    count_in_fresh_mapping(module);
    pmrt_move_unmapped_counts(module);
    pmrt_leave_store_for_own_file(module);
    pmrt_watch_forks();
    return true;
}

void pmrt_mapped_before_fork(const struct module *module)
{
    if (!child_profiles && !(module->version & VARIANT_TEMPORAL)) /* timestamps do not add up */
        child_profiles = pmrt_mmap(NULL, sizeof(*child_profiles), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pmrt_move_unmapped_counts(module);
    struct inheritance *inheritance = pmrt_inheritance_begin(module, 0, 0);
    if (inheritance)
        pmrt_inheritance_compare(inheritance, module, current.pages + current.counters,
                                 pmrt_counting.earlier);
    pmrt_inheritance_publish(inheritance);
}

void pmrt_mapped_in_child(struct destination *destination, const struct module *module)
{
    const struct inheritance *inheritance = pmrt_inheritance();
    if (destination->stream || !inheritance)
        return;
    struct delivery delivery = {
        .module = module, .is_quiet = true, .is_aligned = true, .page_offset = current.start};
    claim_pool(destination, module);
    if (!pmrt_with_file(destination, &delivery, map_for_child))
        return;
    count_in_fresh_mapping(module);
    apply_counter_changes(current.pages + current.counters, module->version, inheritance->changes,
                          inheritance->count);
}

void pmrt_mapped_finish(const struct module *module)
{
    release_claim();
    pmrt_release(pmrt_counting.earlier, module->counters.size);
    pmrt_release(child_profiles, sizeof(*child_profiles));
    pmrt_counting.earlier = NULL;
    child_profiles = NULL;
}

/* Other processes may be counting in the same pages, so these are atomic. */
static void move_counts(uint64_t *mapped, uint64_t *own, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (own[i] != 0)
            __sync_fetch_and_add(&mapped[i], __sync_lock_test_and_set(&own[i], 0));
}

void pmrt_move_unmapped_counts(const struct module *module)
{
    uint8_t *counters = current.pages + current.counters;
    if (module->version & VARIANT_BYTE_COVERAGE) {
        for (size_t i = 0; i < module->counters.size; i++)
            if (module->counters.start[i] != blank_byte(module))
                counters[i] = module->counters.start[i];
    } else {
        move_counts((uint64_t *)counters, (uint64_t *)module->counters.start,
                    module->counters.size / sizeof(uint64_t));
    }
    for (size_t i = 0; i < module->bitmap.size; i++)
        if (module->bitmap.start[i] != 0)
            __sync_fetch_and_or(&current.pages[current.bitmap + i], module->bitmap.start[i]);
}
