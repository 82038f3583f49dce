/* Where the scan at exit starts. */
#pragma once

#include "heap/threads.h"

struct scan;

enum root_kind {
    ROOT_PLAIN,
    ROOT_LIBC,    /* its data, with that of its allocator */
    ROOT_MAPPING, /* the program's, which may reach beyond the end of a file */
};

/* These are the scan's. */
void pmh_scan_range(struct scan *scan, uintptr_t start, uintptr_t end, enum root_kind kind);
/* Returns whether a block holds the address. */
bool pmh_scan_address(struct scan *scan, uintptr_t address);

struct area {
    uintptr_t start, end;
    bool is_anonymous, is_writable;
    bool is_heap; /* it ends at the program break */
};

/* The readable mapping that holds the address, or NULL. */
const struct area *pmh_scan_area_at(const struct scan *scan, uintptr_t address);
/* The first one that ends after the address, or NULL. */
const struct area *pmh_scan_area_after(const struct scan *scan, uintptr_t address);

/* Visits each page in a part of an area that may hold anything but zeros. */
typedef void page_visitor(struct scan *scan, uintptr_t start, uintptr_t end);
void pmh_scan_visit_pages(struct scan *scan, const struct area *area, uintptr_t start,
                          uintptr_t end, page_visitor *visit);
/* Requires that the bytes can be read. */
void pmh_scan_words(struct scan *scan, uintptr_t start, uintptr_t end);

/* Looks up what it needs from libc. Call this at the start. */
void pmh_roots_prepare(void);
void pmh_scan_thread(struct scan *scan, const struct thread_state *thread);
void pmh_scan_globals(struct scan *scan);
void pmh_scan_raw_mappings(struct scan *scan);

/* The most that a thread's descriptor and static thread-local storage take of its stack. */
size_t pmh_thread_data_size(void);

/* Given a place on the stack below `exit`, returns where the live part of that stack starts. */
const void *pmh_stack_above_exit(const void *below);
