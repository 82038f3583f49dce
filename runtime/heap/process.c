/*
 * The runtime starts before every constructor, and so its exit handler runs after every destructor
 * and its fork handlers run closest to the fork.
 */
#include "heap/process.h"

#include "common/files.h"
#include "common/kernel.h"
#include "common/signals.h"
#include "common/text.h"
#include "heap/build.h"
#include "heap/dump.h"
#include "heap/mappings.h"
#include "heap/next.h"
#include "heap/output.h"
#include "heap/roots.h"
#include "heap/shards.h"
#include "heap/timeline.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/auxv.h>

OPTIONAL void __memprof_on_error(void);

/* glibc's lock on the list of streams. */
EXPORTED void _IO_list_lock(void);
EXPORTED void _IO_list_unlock(void);
EXPORTED void _IO_list_resetlock(void);

static int own_pid;

static THREAD_LOCAL struct {
    struct stopped_world stopped;
    bool is_orderly; /* not from a signal handler that interrupted the runtime */
} forking;

/* fork takes the streams' lock next, and a thread that holds it may be waiting in malloc. */
static void before_fork(void)
{
    pmh_notice_fork();
    forking.is_orderly = !pmh_thread.is_inside && pmh_is_recording();
    if (!forking.is_orderly)
        return;
    _IO_list_lock();
    set_inside(true);
    forking.stopped = pmh_stop_world(NULL);
}

static void in_parent(void)
{
    if (!forking.is_orderly)
        return;
    pmh_resume_world(forking.stopped);
    set_inside(false);
    _IO_list_unlock();
}

static void begin_process(void)
{
    own_pid = pmrt_pid();
    pmh_process->stack_limit = pmh_settings.malloc_context_size;
    if (!INSTRUMENTED)
        pmh_set_flag(HEAP_NO_ACCESS_COUNTS);
    if (pmh_settings.is_under_valgrind)
        pmh_set_flag(HEAP_VALGRIND);
    pmh_timeline_start();
}

/* The parent's records may be shared memory, which the child must never write. */
static void begin_child(void)
{
    const uint64_t has_own_allocator = pmh_process->flags & HEAP_OWN_ALLOCATOR;
    if (!pmh_records_after_fork()) {
        pmh_shards_stop();
        return;
    }
    pmh_process->flags |= has_own_allocator;
    pmh_contexts_after_fork();
    begin_process();
    pmh_shards_after_fork();
    pmh_peak_hold();
    pmh_peak_restart();
    pmh_mappings_after_fork();
    pmh_dump_after_fork();
}

static void in_child(void)
{
    if (!forking.is_orderly) {
        pmh_shards_stop();
        return;
    }
    const int errno_before = errno;
    _IO_list_resetlock();
    begin_child();
    pmh_resume_world(forking.stopped);
    pmh_start_dump_thread();
    set_inside(false);
    errno = errno_before;
}

/* If there were other threads, they may have held any lock, and libc's malloc is unsafe too. */
void pmh_notice_fork(void)
{
    if (load_relaxed(pmh_recording) != WAS_FORKED)
        return;
    const bool was_inside = set_inside(true);
    if (__libc_single_threaded)
        begin_child();
    else
        pmh_shards_stop();
    set_inside(was_inside);
}

bool pmh_is_own_process(void)
{
    pmh_notice_fork();
    return pmh_is_recording() && pmrt_pid() == own_pid;
}

/* The registers that callees must keep then lie on the stack, above the result. */
#define STACK_WITH_REGISTERS() (__builtin_unwind_init(), stack_pointer())

HOT_INLINE const void *stack_pointer(void)
{
    const void *pointer;
#ifdef __x86_64__
    __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
#else
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
#endif
    return pointer;
}

static void dump_at_exit(int status, void *unused)
{
    (void)unused;
    if (pmh_settings.atexit)
        pmh_print_statistics();
    const void *stack = STACK_WITH_REGISTERS();
    pmh_dump_at_exit(AT_EXIT, status,
                     pmh_settings.detect_leaks ? pmh_stack_above_exit(stack) : stack);
}

static void dump_at_quick_exit(void *unused, int status)
{
    (void)unused;
    pmh_dump_at_exit(AT_QUICK_EXIT, status, STACK_WITH_REGISTERS());
}

static void dump_at_death(void)
{
    pmh_dump(AT_DEATH);
}

/* pthread_atfork and at_quick_exit would tie these to our module, and drop them before exit's end.
 */
EXPORTED int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *module);
EXPORTED int __cxa_at_quick_exit(void (*)(void *, int), void *module);

void pmh_prepare(void)
{
    if (pmh_next.memcpy)
        return;
    pmh_find_next();
    pmh_build_prepare();
}

const char *pmh_variable(char *const *environment, const char *name)
{
    const size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

static bool start_records(char *const *arguments, char *const *environment)
{
    pmh_clock_start();
    return pmh_records_start(
        getauxval(AT_SECURE) ? NULL : pmh_variable(environment, HEAP_STORE_VARIABLE), arguments);
}

/* The accesses to live blocks are the one thing that a store does not hold. */
static void watch_signals(void)
{
    static struct pmrt_signal_hook hook = {.write = dump_at_death};
    const bool watches_all =
        pmh_settings.shared.write_on_signal || (INSTRUMENTED && pmh_records_are_in_store());
    hook.signals = watches_all ? 0 : pmh_settings.crash_signals;
    if (watches_all || hook.signals)
        pmrt_watch_signals(&hook);
}

static void start(char *const *arguments, char *const *environment)
{
    pmh_prepare();
    pmh_read_settings(environment);
    if (!pmh_next._dl_find_object) {
        pmrt_message(ERROR, "there will be no heap profile: that needs glibc 2.35 or later");
        return;
    }
    if (!start_records(arguments, environment) || !pmh_contexts_start() ||
        on_exit(dump_at_exit, NULL) != 0 || __cxa_at_quick_exit(dump_at_quick_exit, NULL) != 0 ||
        __register_atfork(before_fork, in_parent, in_child, NULL) != 0) {
        pmrt_message(ERROR, "out of memory, so there will be no heap profile");
        return;
    }
    begin_process();
    pmh_roots_prepare();
    pmh_dump_start();
    watch_signals();
    pmh_start_dump_thread();
    pmh_build_start();
    if (!pmh_shards_start())
        pmh_set_flag(HEAP_OUT_OF_MEMORY);
}

void pmh_start(char *const *arguments, char *const *environment)
{
    static bool started;
    if (started)
        return;
    started = true;
    const int errno_before = errno;
    start(arguments, environment);
    errno = errno_before;
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    if (pmrt_pid() == own_pid) {
        pmh_process->ending_code = (uint8_t)status;
        pmh_process->ending = HEAP_ENDING_EXIT;
    }
}

void pmh_start_beside_sanitizer(char *const *arguments, char *const *environment)
{
    const struct pmrt_saved_state saved = pmrt_block_signals();
    if (start_records(arguments, environment) && pmh_records_are_in_store()) {
        pmh_set_flag(HEAP_SANITIZER | HEAP_NO_ACCESS_COUNTS);
        own_pid = pmrt_pid();
        on_exit(note_exit, NULL);
    } else {
        pmrt_message(WARNING, "a sanitizer owns this program's heap, so there is no heap profile");
    }
    pmrt_restore_state(saved);
}

UNSEEN void pmh_allocation_failed(size_t size, const struct caller *caller)
{
    if (!pmh_is_recording() || pmh_settings.allocator_may_return_null)
        return;
    if (__memprof_on_error)
        __memprof_on_error();
    if (size > pmh_settings.max_allocation_size)
        pmrt_message(ERROR,
                     "requested allocation size 0x%zx exceeds maximum supported size of 0x%zx",
                     size, pmh_settings.max_allocation_size);
    else
        pmrt_message(ERROR, "out of memory for an allocation of 0x%zx bytes", size);
    struct shard *shard = shard_enter();
    if (shard) {
        const struct context *context = shard_find_context(shard, caller);
        shard_unlock();
        if (context)
            pmh_print_stack(context->record);
        set_inside(false);
    }
    pmrt_message("profmill: note",
                 "with MEMPROF_OPTIONS=allocator_may_return_null=1 the program gets NULL");
    if (pmh_settings.dump_at_exit)
        pmh_dump(AT_DEATH);
    _exit(1);
}

OVERRIDE void _exit(int status)
{
    pmh_prepare();
    pmh_dump_at_exit(AT_QUICK_EXIT, status, STACK_WITH_REGISTERS());
    for (;;)
        pmh_next._exit(status);
}

OVERRIDE void _Exit(int status)
{
    _exit(status);
}

/* The parent leaves through libc's own _exit, and the child reports none of its blocks. */
OVERRIDE int daemon(int nochdir, int noclose)
{
    pmh_prepare();
    pmh_dump(BEFORE_DAEMON);
    const int result = pmh_next.daemon(nochdir, noclose);
    if (result != 0)
        pmh_dump_withdraw();
    return result;
}

/* A seccomp filter needs one of these two first, and may kill the process for any call of ours. */
OVERRIDE int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    unsigned long arguments[4];
    for (size_t i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);
    pmh_prepare();
    if ((option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP) && pmh_is_own_process() &&
        shard_enter()) {
        pmh_records_reserve();
        pmrt_is_confined = true;
        shard_leave();
    }
    return pmh_next.prctl(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}

OVERRIDE int dlclose(void *handle)
{
    pmh_prepare();
    const int result = pmh_next.dlclose(handle);
    struct shard *shard = shard_enter();
    if (shard) {
        pmh_unwind_forget();
        pmh_contexts_after_unload();
        shard_leave();
    }
    return result;
}

#ifndef PROFMILL_PRELOAD
/* It calls malloc with the thread's lock held, which is too late for us to ask the same question.
 */
OVERRIDE int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    pmh_prepare();
    const bool was_inside = set_inside(true);
    pmh_stack_bounds();
    set_inside(was_inside);
    return pmh_next.pthread_getattr_np(thread, attributes);
}
#endif
