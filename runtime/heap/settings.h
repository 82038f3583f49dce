/* The options in MEMPROF_OPTIONS and the program's compiled-in defaults. */
#pragma once

#include "common/options.h"
#include "heap/base.h"

#include <limits.h>

#define LARGEST_ALLOCATION ((size_t)1 << 40)

/* See the table in settings.c. */
struct settings {
    uint64_t malloc_context_size;
    uint64_t max_allocation_size_mb;
    size_t max_allocation_size; /* the same in bytes */
    bool fast_unwind_on_malloc, allocator_may_return_null;
    bool allocator_frees_and_returns_null_on_realloc_zero;
    bool print_text, print_terse, symbolize;
    bool dump_at_exit, detect_leaks, atexit, log_exe_name, help;
    bool is_under_valgrind; /* no option sets it */
    uint64_t print_module_map;
    /* LLVM takes 0 to 2 for these, where 2 keeps the program from setting its own handler. */
    uint64_t handle_segv, handle_sigbus, handle_sigfpe, handle_abort, handle_sigill, handle_sigtrap;
    uint64_t crash_signals;     /* the same as a mask, with bit 0 for signal 1 */
    struct pmrt_options shared; /* from PROFMILL_OPTIONS */
    char log_suffix[NAME_MAX];
    char log_path[PATH_MAX];
    char external_symbolizer_path[PATH_MAX];
};

extern struct settings pmh_settings;

/* It takes the environment because it runs before libc has set `environ`. */
void pmh_read_settings(char *const *environment);
