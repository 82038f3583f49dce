/* This file knows how glibc lays out threads and modules. */
#include "heap/roots.h"

#include "heap/mappings.h"
#include "heap/next.h"
#include "heap/segments.h"
#include "heap/stack.h"

#include <stdlib.h>

extern EXPORTED void *__libc_stack_end;

/* The sanitizers rely on the same two symbols. */
static struct {
    size_t descriptor_size; /* of struct pthread */
    void (*get_static_tls)(size_t *size, size_t *alignment);
    uintptr_t exit;
} libc;

void pmh_roots_prepare(void)
{
    const uint32_t *size = dlsym(RTLD_NEXT, "_thread_db_sizeof_pthread");
    libc.descriptor_size = size ? *size : 0;
    libc.get_static_tls =
        (__typeof__(libc.get_static_tls))dlsym(RTLD_NEXT, "_dl_get_tls_static_info");
    libc.exit = (uintptr_t)dlsym(RTLD_NEXT, "exit");
}

size_t pmh_thread_data_size(void)
{
    size_t size = 0, alignment = 0;
    if (libc.get_static_tls)
        libc.get_static_tls(&size, &alignment);
    return size + alignment + libc.descriptor_size;
}

static void scan_static_tls(struct scan *scan, uintptr_t thread_pointer)
{
    size_t size = 0, alignment = 0;
    if (libc.get_static_tls)
        libc.get_static_tls(&size, &alignment);
#ifdef __x86_64__ /* The size includes the descriptor, which lies above the variables. */
    const uintptr_t end = thread_pointer + libc.descriptor_size;
    pmh_scan_range(scan, end - size, end, ROOT_PLAIN);
#else
    pmh_scan_range(scan, thread_pointer - libc.descriptor_size, thread_pointer + size, ROOT_PLAIN);
#endif
}

/*
 * A thread's stack ends at its descriptor. If the thread is on another stack, such as a
 * coroutine's, we cannot tell how much of its own is live. That other one lies in a block or a
 * root.
 */
void pmh_scan_thread(struct scan *scan, const struct thread_state *thread)
{
    for (size_t i = 0; i < thread->register_count; i++)
        pmh_scan_address(scan, thread->registers[i]);
    pmh_scan_address(scan, thread->stack_pointer);
    scan_static_tls(scan, thread->thread_pointer);

    const struct area *first_stack = pmh_scan_area_at(scan, (uintptr_t)__libc_stack_end);
    const bool is_on_first = first_stack && thread->stack_pointer < first_stack->end &&
                             thread->stack_pointer >= first_stack->start;
    if (first_stack && (is_on_first || thread->is_first))
        pmh_scan_range(scan, is_on_first ? thread->stack_pointer : first_stack->start,
                       first_stack->end, ROOT_PLAIN);
    const struct area *own = pmh_scan_area_at(scan, thread->thread_pointer);
    if (is_on_first || !own || pmh_scan_address(scan, thread->thread_pointer))
        return;
    if (thread->stack_pointer >= own->start && thread->stack_pointer < thread->thread_pointer)
        pmh_scan_range(scan, thread->stack_pointer, thread->thread_pointer, ROOT_PLAIN);
    else if (!thread->is_first)
        pmh_scan_range(scan, own->start, thread->thread_pointer, ROOT_PLAIN);
}

static bool holds(const struct module *module, uintptr_t address)
{
    struct module other;
    return pmh_module_at(address, &other) && other.map == module->map;
}

/* The loader's blocks are roots anyway, and its data points to files that it has unmapped. */
static void scan_module(struct scan *scan, const struct link_map *map)
{
    struct module module;
    if (!pmh_module_at((uintptr_t)map->l_ld, &module) || pmh_is_in_loader((uintptr_t)map->l_ld) ||
        (!INSTRUMENTED && holds(&module, (uintptr_t)&libc)))
        return;
    const enum root_kind kind = holds(&module, libc.exit) ? ROOT_LIBC : ROOT_PLAIN;
    for (size_t i = 0; i < module.header_count; i++) {
        const Elf64_Phdr *header = &module.headers[i];
        const uintptr_t start = module.load_bias + header->p_vaddr;
        if (header->p_type == PT_LOAD && (header->p_flags & PF_W))
            pmh_scan_range(scan, start, start + header->p_memsz, kind);
    }
}

/* dl_iterate_phdr would take a lock that a paused thread, or a forked child's parent, may hold. */
void pmh_scan_globals(struct scan *scan)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        scan_module(scan, map);
    /* putenv and setenv can store into the arguments and the environment above the first stack. */
    const struct area *first_stack = pmh_scan_area_at(scan, (uintptr_t)__libc_stack_end);
    if (first_stack)
        pmh_scan_range(scan, (uintptr_t)__libc_stack_end, first_stack->end, ROOT_PLAIN);
    for (const struct range *range = pmh_range_after(pmh_mappings(), 0); range;
         range = pmh_range_after(pmh_mappings(), range->end))
        pmh_scan_range(scan, range->start, range->end, ROOT_MAPPING);
}

/*
 * The frames below `exit` lie where those of `main` were, and their unused words still hold its
 * pointers. `exit` makes just one call, whose callee starts by saving the registers.
 */
const void *pmh_stack_above_exit(const void *below)
{
    enum {
        LONGEST_EXIT = 48, /* bytes of code */
        MOST_WORDS = 256,  /* between the two */
#ifdef __x86_64__
        SAVED_REGISTERS = 6, /* below the return address */
#else
        SAVED_REGISTERS = 0,
#endif
    };
    const uintptr_t *word = below;
    for (size_t i = SAVED_REGISTERS; i < MOST_WORDS; i++)
        if (without_signature(word[i]) - libc.exit - 1 < LONGEST_EXIT)
            return &word[i - SAVED_REGISTERS];
    return below;
}
