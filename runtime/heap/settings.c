/* The table of options. Later sources win: our defaults, the program's, then the environment. */
#include "heap/settings.h"

#include "common/text.h"
#include "heap/process.h"
#include "heap/stack.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>

#define VARIABLE "MEMPROF_OPTIONS"

/* The compiler defines the first two. */
extern OPTIONAL const char __memprof_profile_filename[];
extern OPTIONAL const char __memprof_default_options_str[];
OPTIONAL const char *__memprof_default_options(void);

#define OPTIONS(X)                                                                              \
    X(log_path, STRING, "write to LOG_PATH.PID, or to stdout or stderr")                        \
    X(log_exe_name, FLAG, "write to LOG_PATH.PROGRAM.PID")                                      \
    X(log_suffix, STRING, "append this to the file name")                                       \
    X(dump_at_exit, FLAG, "write the profile when the program exits")                           \
    X(detect_leaks, FLAG, "tell lost blocks from reachable ones at exit")                       \
    X(handle_segv, NUMBER, "write the profile on SIGSEGV")                                      \
    X(handle_sigbus, NUMBER, "on SIGBUS")                                                       \
    X(handle_sigfpe, NUMBER, "on SIGFPE")                                                       \
    X(handle_abort, NUMBER, "on SIGABRT")                                                       \
    X(handle_sigill, NUMBER, "on SIGILL")                                                       \
    X(handle_sigtrap, NUMBER, "on SIGTRAP")                                                     \
    X(print_module_map, NUMBER, "list the process's mappings at its end")                       \
    X(print_text, FLAG, "write text instead of the raw format")                                 \
    X(print_terse, FLAG, "with print_text, write one line for each context")                    \
    X(symbolize, FLAG, "with print_text, name the frames")                                      \
    X(external_symbolizer_path, STRING, "the llvm-symbolizer that names them")                  \
    X(malloc_context_size, NUMBER, "the most frames to keep of a stack")                        \
    X(fast_unwind_on_malloc, FLAG, "0 leaves all unwinding to libgcc")                          \
    X(allocator_may_return_null, FLAG, "a failed malloc returns NULL and does not end the run") \
    X(max_allocation_size_mb, NUMBER, "larger requests fail; 0 stands for 1 TiB")               \
    X(allocator_frees_and_returns_null_on_realloc_zero, FLAG, "realloc(p, 0) is free(p)")       \
    X(atexit, FLAG, "print the allocator's statistics at exit")                                 \
    X(help, FLAG, "print this list")

struct settings pmh_settings;

static const struct pmrt_option table[] = {
#define X(name, type, help) \
    {#name, PMRT_OPTION_##type, &pmh_settings.name, sizeof pmh_settings.name},
    OPTIONS(X)
#undef X
        {0}};

static void print_option(const struct pmrt_option *option, const char *help)
{
    if (option->type == PMRT_OPTION_STRING)
        pmrt_message(VARIABLE, "%s='%s' (%s)", option->name, (const char *)option->value, help);
    else if (option->type == PMRT_OPTION_FLAG)
        pmrt_message(VARIABLE, "%s=%d (%s)", option->name, *(const bool *)option->value, help);
    else
        pmrt_message(VARIABLE, "%s=%" PRIu64 " (%s)", option->name,
                     *(const uint64_t *)option->value, help);
}

static void print_help(void)
{
    const struct pmrt_option *option = table;
    pmrt_message("profmill", "Available flags for MemProfiler, with their current values:");
#define X(name, type, help) print_option(option++, help);
    OPTIONS(X)
#undef X
}

/* A set-user-ID program must not let its caller choose files and helper programs. */
static const char *variable(char *const *environment, const char *name)
{
    return getauxval(AT_SECURE) ? NULL : pmh_variable(environment, name);
}

static void set_string(char string[PATH_MAX], const char *value, const char *fallback)
{
    struct pmrt_text text = pmrt_text_in(string, PATH_MAX);
    pmrt_append(&text, "%s", value && *value ? value : fallback);
}

static void set_defaults(struct settings *settings, char *const *environment)
{
    settings->malloc_context_size = 128;
    settings->fast_unwind_on_malloc = true;
    settings->allocator_may_return_null = !INSTRUMENTED; /* an ordinary program expects NULL */
    settings->allocator_frees_and_returns_null_on_realloc_zero = true;
    settings->symbolize = true;
    settings->dump_at_exit = true;
    settings->is_under_valgrind = strstr(variable(environment, "LD_PRELOAD") ?: "", "vgpreload_");
    /* Valgrind would report the scan's reading of uninitialised words as the program's error. */
    settings->detect_leaks = !settings->is_under_valgrind;
    settings->handle_segv = settings->handle_sigbus = settings->handle_sigfpe = INSTRUMENTED;
    set_string(settings->log_path, __memprof_profile_filename, "memprof.profraw");
    set_string(settings->external_symbolizer_path, variable(environment, "MEMPROF_SYMBOLIZER_PATH"),
               "llvm-symbolizer");
}

static uint64_t signal_bit(uint64_t level, int number)
{
    if (level > 1)
        pmrt_message(VARIABLE, "warning: using 1 for a handle_ option: the program's own handler "
                               "always wins");
    return (uint64_t)(level > 0) << (number - 1);
}

static void check(struct settings *settings)
{
    if (settings->malloc_context_size < 1 || settings->malloc_context_size > STACK_CAPACITY) {
        settings->malloc_context_size = settings->malloc_context_size ? STACK_CAPACITY : 1;
        pmrt_message(VARIABLE, "warning: malloc_context_size goes from 1 to %d; using %" PRIu64,
                     STACK_CAPACITY, settings->malloc_context_size);
    }
    if (!settings->fast_unwind_on_malloc && !pmh_can_unwind()) {
        settings->fast_unwind_on_malloc = true;
        pmrt_message(VARIABLE, "warning: ignoring 'fast_unwind_on_malloc=0': the program has no "
                               "unwinder; link it with -Wl,--no-as-needed -lgcc_s");
    }
    const size_t megabytes = smaller(settings->max_allocation_size_mb, LARGEST_ALLOCATION / MIB);
    settings->max_allocation_size = megabytes > 0 ? megabytes * MIB : LARGEST_ALLOCATION;
    if (!INSTRUMENTED && megabytes == 0)
        settings->max_allocation_size = SIZE_MAX; /* the program's allocator decides */
    settings->crash_signals =
        signal_bit(settings->handle_segv, SIGSEGV) | signal_bit(settings->handle_sigbus, SIGBUS) |
        signal_bit(settings->handle_sigfpe, SIGFPE) | signal_bit(settings->handle_abort, SIGABRT) |
        signal_bit(settings->handle_sigill, SIGILL) | signal_bit(settings->handle_sigtrap, SIGTRAP);
}

void pmh_read_settings(char *const *environment)
{
    set_defaults(&pmh_settings, environment);
    pmrt_parse_options("-memprof-runtime-default-options", __memprof_default_options_str, table);
    if (__memprof_default_options)
        pmrt_parse_options("__memprof_default_options", __memprof_default_options(), table);
    pmrt_parse_options(VARIABLE, variable(environment, VARIABLE), table);
    pmh_settings.shared = pmrt_read_options(variable(environment, PMRT_OPTIONS_VARIABLE));
    check(&pmh_settings);
    if (pmh_settings.help)
        print_help();
}
