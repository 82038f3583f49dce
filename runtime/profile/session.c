#include "profile/session.h"

#include "common/kernel.h"
#include "profile/continuous.h"
#include "profile/counters.h"
#include "profile/inheritance.h"
#include "profile/output.h"
#include "profile/stored.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

/* ThreadSanitizer would report our memcpy or memcmp of counters that other threads change. */
extern void __tsan_ignore_thread_begin(void) __attribute__((weak, visibility("default")));
extern void __tsan_ignore_thread_end(void) __attribute__((weak, visibility("default")));

static struct destination destination;
static bool ended;

/* The lock holds a pid, so that a forked child can tell that the thread which holds it is gone. */
static int lock_holder, lock_waiters;

/* The last write, so that the one after the destructors can be left out if they ran no code. */
static struct {
    const struct snapshot *counts; /* in the ledger */
    unsigned resets, changes;
} latest;

static void lock(int pid)
{
    for (;;) {
        const int holder = __atomic_load_n(&lock_holder, __ATOMIC_RELAXED);
        if (holder != pid && __sync_bool_compare_and_swap(&lock_holder, holder, pid)) {
            if (holder != 0)
                pmrt_ledger_abandon();
            break;
        }
        __sync_fetch_and_add(&lock_waiters, 1);
        pmrt_syscall(SYS_futex, &lock_holder, FUTEX_WAIT_PRIVATE, pid);
        __sync_fetch_and_sub(&lock_waiters, 1);
    }
}

static void unlock(void)
{
    __atomic_store_n(&lock_holder, 0, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&lock_waiters, __ATOMIC_SEQ_CST) > 0)
        pmrt_syscall(SYS_futex, &lock_holder, FUTEX_WAKE_PRIVATE, INT_MAX);
}

struct session pmrt_session_begin(void)
{
    static int last_pid;
    if (__tsan_ignore_thread_begin)
        __tsan_ignore_thread_begin();
    pmrt_check_confinement();
    const struct session session = {&destination, pmrt_own_module(), pmrt_block_signals()};
    const int pid = pmrt_pid();
    lock(pid);
    /* A forked child writes all its counts. Less would not be whole paths through its functions. */
    if (pid != last_pid) {
        pmrt_ledger_clear();
        latest.counts = NULL;
    }
    last_pid = pid;
    return session;
}

void pmrt_session_end(const struct session *session)
{
    unlock();
    pmrt_restore_state(session->saved);
    if (__tsan_ignore_thread_end)
        __tsan_ignore_thread_end();
}

static bool is_replaced_by_store(void)
{
    return !destination.stream && pmrt_store_replaces(destination.name.text);
}

static void announce(const struct module *module)
{
    static const char sources[][24] = {
        [NAME_DEFAULT] = "default setting",
        [NAME_COMPILED_IN] = "command line",
        [NAME_ENVIRONMENT] = "environment variable",
        [NAME_PROGRAM] = "runtime API",
    };
    const char *path = pmrt_destination_path(&destination, module, "");
    report_note("Set profile file path to \"%s\" via %s.", path ? path : destination.name.text,
                sources[destination.name.source]);
}

void pmrt_session_rename(const struct session *session, const char *pattern,
                         enum name_source source)
{
    const struct module *module = &session->module;
    if (source < destination.name.source || pmrt_is_mapped())
        return;
    pmrt_name_set(&destination.name, pattern, source);
    destination.changes++;
    const bool wanted = pmrt_counting.continuous || destination.name.continuous;
    pmrt_counting.continuous = wanted && pmrt_can_map(module);
    if (is_replaced_by_store())
        return;
    pmrt_note_own_file();
    if (wanted && !pmrt_counting.continuous && module->counters.size > 0)
        report_note("%%c needs code compiled with -fprofile-continuous or -mllvm "
                    "-runtime-counter-relocation, so the profile is written at exit instead");
    if (getenv("LLVM_PROFILE_VERBOSE"))
        announce(module);
    pmrt_empty_once(&destination, module);
    if (pmrt_counting.continuous)
        pmrt_counting.continuous = pmrt_map_counters(&destination, module);
}

/* A process that asked to die with its parent does so after the write, not in the middle. */
static long postpone_death_with_parent(void)
{
    int number = 0;
    if (pmrt_syscall(SYS_prctl, PR_GET_PDEATHSIG, &number) != 0 || number != SIGKILL)
        return 0;
    const long parent = pmrt_is_confined ? -1 : pmrt_syscall(SYS_getppid);
    return parent && pmrt_syscall(SYS_prctl, PR_SET_PDEATHSIG, 0) == 0 ? parent : 0;
}

static void resume_death_with_parent(long parent)
{
    if (parent)
        pmrt_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (parent > 0 && pmrt_syscall(SYS_getppid) != parent)
        pmrt_syscall(SYS_kill, pmrt_pid(), SIGKILL);
}

static bool write_counts(const struct module *module, bool last, bool is_exiting)
{
    struct delivery delivery = {.module = module, .counts = pmrt_snapshot_take(module, !last)};
    if (!delivery.counts && is_exiting) { /* without memory for a copy, this write is the last */
        ended = last = true;
        delivery.counts = pmrt_snapshot_take(module, false);
    }
    if (!delivery.counts) {
        report_error("Failed to write the profile: out of memory");
        return false;
    }
    const long parent = postpone_death_with_parent();
    const bool written = pmrt_deliver(&destination, &delivery);
    resume_death_with_parent(parent);
    latest.counts = written && !last ? delivery.counts : NULL;
    latest.resets = pmrt_counting.resets;
    latest.changes = destination.changes;
    if (latest.counts)
        pmrt_ledger_record(delivery.counts);
    else
        pmrt_snapshot_free(delivery.counts);
    return written;
}

static bool is_up_to_date(const struct module *module)
{
    return latest.counts && latest.resets == pmrt_counting.resets &&
           latest.changes == destination.changes &&
           memcmp(latest.counts->tally.counters, pmrt_live_counters(module),
                  module->counters.size) == 0;
}

/* LLVM takes a file's kind from its first profile, and an empty library's would be wrong. */
static bool has_nothing_to_say(const struct module *module)
{
    return module->counters.size == 0 && !pmrt_is_main_program();
}

static bool write_if_due(const struct module *module, enum occasion occasion)
{
    if (pmrt_is_mapped()) {
        pmrt_move_unmapped_counts(module);
        return true;
    }
    if (ended || pmrt_counting.dumped || has_nothing_to_say(module) || is_replaced_by_store())
        return true;
    if (destination.name.source == NAME_UNSET && !destination.stream) {
        report_error("Failed to write the profile: no file name is set; call "
                     "__llvm_profile_initialize_file or __llvm_profile_set_filename first");
        return false;
    }
    if (occasion == WRITE_LAST && is_up_to_date(module))
        return true;
    /* A destructor function may close the stream. After a failure, one message is enough. */
    ended = occasion == WRITE_LAST || (occasion == WRITE_AT_EXIT && destination.stream);
    const bool written = write_counts(module, ended, occasion == WRITE_AT_EXIT);
    ended |= occasion == WRITE_AT_EXIT && !written;
    return written;
}

static void release_memory(const struct module *module)
{
    ended = true;
    pmrt_ledger_clear();
    pmrt_inheritance_free();
    pmrt_mapped_finish(module);
}

int pmrt_write_profile(enum occasion occasion)
{
    const struct session session = pmrt_session_begin();
    const bool written = write_if_due(&session.module, occasion);
    if (occasion == WRITE_REQUESTED)
        pmrt_stored_checkpoint(&session.module);
    else
        pmrt_stored_exit(&session.module, occasion == WRITE_LAST);
    if (occasion == WRITE_LAST)
        release_memory(&session.module);
    pmrt_session_end(&session);
    return written ? 0 : -1;
}
