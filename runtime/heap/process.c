/*
 * The runtime starts before every constructor, and so its exit handler runs after every destructor
 * and its fork handlers run closest to the fork.
 */
#include "heap/process.h"

#include "common/signals.h"
#include "common/text.h"
#include "heap/dump.h"
#include "heap/hooks.h"
#include "heap/next.h"
#include "heap/settings.h"
#include "heap/shadow.h"
#include "heap/shards.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>

extern OPTIONAL const bool __memprof_histogram;

/* glibc's lock on the list of streams. */
EXPORTED void _IO_list_lock(void);
EXPORTED void _IO_list_unlock(void);
EXPORTED void _IO_list_resetlock(void);

static THREAD_LOCAL struct {
    struct stopped_world stopped;
    bool is_orderly; /* not from a signal handler that interrupted the runtime */
} forking;

/* fork takes the streams' lock next, and a thread that holds it may be waiting in malloc. */
static void before_fork(void)
{
    forking.is_orderly = !pmh_thread.is_inside;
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

static void in_child(void)
{
    if (!forking.is_orderly)
        return;
    _IO_list_resetlock();
    pmh_contexts_after_fork();
    pmh_shards_after_fork();
    pmh_peak_after_fork();
    pmh_dump_after_fork();
    pmh_resume_world(forking.stopped);
    pmh_start_dump_thread();
    set_inside(false);
}

static void dump_at_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    if (pmh_settings.atexit)
        pmh_print_statistics();
    pmh_dump(AT_EXIT);
}

static void dump_at_quick_exit(void)
{
    pmh_dump(AT_QUICK_EXIT);
}

static void dump_at_death(void)
{
    pmh_dump(AT_DEATH);
}

/* pthread_atfork and at_quick_exit would tie these to our module, and drop them before exit's end.
 */
EXPORTED int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *module);
EXPORTED int __cxa_at_quick_exit(void (*)(void), void *module);

void pmh_prepare(void)
{
    if (pmh_next.memcpy)
        return;
    pmh_find_next();
    if (INSTRUMENTED) {
        pmh_histogram_mode = &__memprof_histogram && __memprof_histogram;
        pmh_shadow_map();
    }
}

/*
 * glibc sets its allocator up at the first call, without a lock: it counts on pthread_create to
 * have allocated. That call is now ours, so two threads could be first at once.
 */
static void start_libc_allocator(void)
{
    __libc_free(__libc_memalign(MIN_ALIGNMENT, 1));
}

static void start(char *const *environment)
{
    static struct pmrt_signal_hook signal_hook = {.write = dump_at_death};
    pmh_prepare();
    start_libc_allocator();
    pmh_read_settings(environment);
    if (!pmh_next._dl_find_object) {
        pmrt_message(ERROR, "there will be no heap profile: that needs glibc 2.35 or later");
        return;
    }
    pmh_clock_start();
    pmh_biased_locks_start();
    pmh_slots_start();
    pmh_hooks_start();
    if (!pmh_contexts_start() || on_exit(dump_at_exit, NULL) != 0 ||
        __cxa_at_quick_exit(dump_at_quick_exit, NULL) != 0 ||
        __register_atfork(before_fork, in_parent, in_child, NULL) != 0) {
        pmrt_message(ERROR, "out of memory, so there will be no heap profile");
        return;
    }
    pmh_dump_start();
    if (pmh_settings.shared.write_on_signal)
        pmrt_watch_signals(&signal_hook);
    pmh_start_dump_thread();
    pmh_shards_start();
}

void pmh_start(char *const *environment)
{
    static bool started;
    if (started)
        return;
    started = true;
    const int errno_before = errno;
    start(environment);
    errno = errno_before;
}

OVERRIDE void _exit(int status)
{
    pmh_dump(AT_QUICK_EXIT);
    for (;;)
        syscall(SYS_exit_group, status);
}

OVERRIDE void _Exit(int status)
{
    _exit(status);
}

/* The parent leaves through libc's own _exit, and the child reports none of its blocks. */
OVERRIDE int daemon(int nochdir, int noclose)
{
    pmh_prepare();
    if (pmh_settings.dump_at_exit)
        pmh_dump(ON_REQUEST);
    return pmh_next.daemon(nochdir, noclose);
}

OVERRIDE int dlclose(void *handle)
{
    pmh_prepare();
    const int result = pmh_next.dlclose(handle);
    struct shard *shard = shard_enter();
    if (shard) {
#ifdef PROFMILL_PRELOAD
        pmh_unwind_forget();
#endif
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
    if (!pmh_stack_bounds.high) {
        const bool was_inside = set_inside(true);
        pmh_find_stack_bounds();
        set_inside(was_inside);
    }
    return pmh_next.pthread_getattr_np(thread, attributes);
}
#endif
