/* The start of the preloaded runtime. The library is linked so that its constructor runs first. */
#include "heap/build.h"
#include "heap/next.h"
#include "heap/preload/watch.h"
#include "heap/process.h"
#include "heap/segments.h"
#include "heap/symbols.h"

enum {
    MOST_ALLOCATORS = 4,
    FORMS_OF_NEW = 8,
};

struct code_range {
    uintptr_t start, size;
};

static bool has_sanitizer;
static struct code_range allocators[MOST_ALLOCATORS]; /* other than libc's */

static bool range_holds(const struct code_range *ranges, size_t count, uintptr_t address)
{
    for (size_t i = 0; i < count && ranges[i].size > 0; i++)
        if (address - ranges[i].start < ranges[i].size)
            return true;
    return false;
}

bool pmh_is_in_allocator(uintptr_t address)
{
    return range_holds(allocators, MOST_ALLOCATORS, address);
}

/* The C++ library's operator new calls malloc, so we need no wrapper of it. */
static bool is_in_library_new(uintptr_t address)
{
    /* clang-format off */
    static const char *const names[FORMS_OF_NEW] = {
        "_Znwm", "_ZnwmRKSt9nothrow_t", "_ZnwmSt11align_val_t", "_ZnwmSt11align_val_tRKSt9nothrow_t",
        "_Znam", "_ZnamRKSt9nothrow_t", "_ZnamSt11align_val_t", "_ZnamSt11align_val_tRKSt9nothrow_t"};
    /* clang-format on */
    struct module module;
    if (!pmh_module_at(address, &module) || !pmh_symbol_in(module.map, "_ZSt15get_new_handlerv"))
        return false;
    for (size_t i = 0; i < FORMS_OF_NEW; i++) {
        const Elf64_Sym *symbol = pmh_symbol_in(module.map, names[i]);
        if (symbol && address - module.load_bias - symbol->st_value < symbol->st_size)
            return true;
    }
    return false;
}

bool pmh_is_allocator_frame(uintptr_t address, uint32_t *flags)
{
    if (!is_in_library_new(address))
        return pmh_is_in_allocator(address);
    *flags |= HEAP_BY_NEW;
    return true;
}

static void watch_allocator(const struct link_map *module)
{
    struct dl_find_object found;
    if (!module || pmh_is_in_allocator((uintptr_t)module->l_ld) ||
        pmh_next._dl_find_object(module->l_ld, &found) != 0)
        return;
    const bool is_libc = module == pmh_libc_module();
    pmh_watch_allocator_api(module, is_libc);
    for (struct code_range *range = allocators; !is_libc && range < allocators + MOST_ALLOCATORS;
         range++) {
        if (range->size == 0) {
            range->start = (uintptr_t)found.dlfo_map_start;
            range->size = (uintptr_t)found.dlfo_map_end - range->start;
            break;
        }
    }
}

void pmh_build_prepare(void)
{
}

void pmh_build_start(void)
{
    static const char *const marks[MOST_ALLOCATORS] = {"malloc", "mallocx", "mi_malloc",
                                                       "tc_malloc"};
    const struct link_map *own = pmh_own_module();
    if (pmh_module_defining(_r_debug.r_map, "malloc") != own)
        pmh_set_flag(HEAP_OWN_ALLOCATOR);
    for (size_t i = 0; i < MOST_ALLOCATORS; i++)
        watch_allocator(pmh_module_defining(own->l_next, marks[i]));
    pmh_watch_malloc_family();
}

/* Those that replace malloc. UBSan does not. */
static bool finds_sanitizer(void)
{
    static const char *const marks[] = {"__asan_init", "__tsan_init",   "__msan_init",
                                        "__lsan_init", "__hwasan_init", "__dfsan_set_label"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (pmh_module_defining(_r_debug.r_map, marks[i]))
            return true;
    return false;
}

/* An instrumented program has a runtime of its own, whose file we must not replace. */
static __attribute__((constructor)) void start(int count, char **arguments, char **environment)
{
    (void)count;
    if (pmh_module_defining(_r_debug.r_map, "__memprof_init"))
        return;
    has_sanitizer = finds_sanitizer();
    if (!has_sanitizer)
        pmh_start(arguments, environment);
}

/* A sanitizer stands in for much of libc, and has not yet started when our constructor runs. */
OVERRIDE int __libc_start_main(void *main, int count, char **arguments, void *init, void *fini,
                               void *loader_fini, void *stack_end)
{
    pmh_prepare();
    if (has_sanitizer)
        pmh_start_beside_sanitizer(arguments, arguments + count + 1);
    return pmh_next.__libc_start_main(main, count, arguments, init, fini, loader_fini, stack_end);
}
