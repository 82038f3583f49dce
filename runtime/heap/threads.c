/* Threads are found in /proc. One that is not yet paused can start more, so that is repeated. */
#include "heap/threads.h"

#include "common/files.h"
#include "common/kernel.h"
#include "common/text.h"
#include "heap/procfs.h"
#include "heap/shards.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>

enum {
    SETXID_SIGNAL = 33,
    LARGEST_TID = 1 << 22,
    PATIENCE_MS = 3000,
    NAP_NANOSECONDS = 200 * 1000,
    RED_ZONE = 128, /* x86-64 code may keep data this far below its stack pointer */
};

enum progress {
    NOT_ASKED,
    ASKED,
    ACCOUNTED_FOR
};

struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags, restorer, mask;
};

static struct {
    struct kernel_action libc_action;
    _Atomic uint8_t *progress; /* by thread id */
    const struct thread_state *_Atomic paused;
    atomic_int is_over; /* a futex */
} pausing;

static int own_tid(void)
{
    return (int)pmrt_syscall(SYS_gettid);
}

static void pause_here(int number, siginfo_t *info, void *argument)
{
    if (info->si_code != SI_QUEUE) {
        pausing.libc_action.handler(number, info, argument);
        return;
    }
    const mcontext_t *machine = &((const ucontext_t *)argument)->uc_mcontext;
    struct thread_state state = {.thread_pointer = (uintptr_t)__builtin_thread_pointer(),
                                 .is_first = own_tid() == pmrt_pid()};
#ifdef __x86_64__
    const long result = machine->gregs[REG_RAX];
    state.stack_pointer = (uintptr_t)machine->gregs[REG_RSP] - RED_ZONE;
    state.registers = (const uintptr_t *)machine->gregs;
    state.register_count = REG_RSP + 1;
#else
    const long result = (long)machine->regs[0];
    state.stack_pointer = machine->sp;
    state.registers = (const uintptr_t *)machine->regs;
    state.register_count = sizeof machine->regs / sizeof *machine->regs;
#endif
    state.next = load_relaxed(&pausing.paused);
    while (!atomic_compare_exchange_weak(&pausing.paused, &state.next, &state))
        continue;
    store_release(&pausing.progress[own_tid()], ACCOUNTED_FOR);
    while (!load_acquire(&pausing.is_over))
        pmrt_syscall(SYS_futex, &pausing.is_over, FUTEX_WAIT_PRIVATE, 0);
    if (result == -EINTR && !pmh_thread.is_inside)
        pmrt_syscall(SYS_nanosleep, &(struct timespec){.tv_sec = 2});
}

/* The first thread stays listed after it has ended, and io_uring's run none of the program's code.
 */
static void find_no_user_code(const char *line, void *result)
{
    const char *state = pmh_after_label(line, "State:"), *name = pmh_after_label(line, "Name:");
    if ((state && *state == 'Z') || (name && pmh_after_label(name, "iou-")))
        *(bool *)result = true;
}

static bool runs_no_user_code(int tid)
{
    char path[64];
    struct pmrt_text text = pmrt_text_in(path, sizeof path);
    pmrt_append(&text, "/proc/self/task/%d/status", tid);
    bool result = false;
    pmh_read_lines(path, find_no_user_code, &result);
    return result;
}

/* Returns whether the thread is paused, or need not be. */
static bool ask_to_pause(int tid)
{
    _Atomic uint8_t *progress = &pausing.progress[tid];
    if (load_acquire(progress) == NOT_ASKED) {
        store_relaxed(progress, ASKED);
        const siginfo_t info = {.si_signo = SETXID_SIGNAL, .si_code = SI_QUEUE};
        pmrt_syscall(SYS_rt_tgsigqueueinfo, pmrt_pid(), tid, SETXID_SIGNAL, &info);
        return false;
    }
    return load_acquire(progress) == ACCOUNTED_FOR || runs_no_user_code(tid);
}

enum outcome {
    ALL_PAUSED,
    SOME_RUNNING,
    CANNOT_LIST, /* also where /proc is that of another PID namespace */
};

static enum outcome ask_all(void)
{
    const int fd = pmrt_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return CANNOT_LIST;
    static _Alignas(struct dirent64) char entries[4096];
    const int self = own_tid();
    bool lists_self = false, are_paused = true;
    for (long size; (size = pmrt_syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((const struct dirent64 *)&entries[at])->d_reclen) {
            const uint64_t tid =
                pmrt_parse_decimal(((const struct dirent64 *)&entries[at])->d_name);
            if (tid == (uint64_t)self)
                lists_self = true;
            else if (tid > 0 && tid < LARGEST_TID)
                are_paused &= ask_to_pause((int)tid);
        }
    }
    pmrt_close(fd);
    if (!lists_self)
        return CANNOT_LIST;
    return are_paused ? ALL_PAUSED : SOME_RUNNING;
}

static long set_action(const struct kernel_action *action, struct kernel_action *old)
{
    return pmrt_syscall(SYS_rt_sigaction, SETXID_SIGNAL, action, old, sizeof(uint64_t));
}

bool pmh_threads_pause(const struct thread_state **others)
{
    *others = NULL;
    if (__libc_single_threaded)
        return true;
    if (set_action(NULL, &pausing.libc_action) != 0 || !(pausing.libc_action.flags & SA_SIGINFO) ||
        !(pausing.progress = pmh_map(LARGEST_TID)))
        return false;
    struct kernel_action action = pausing.libc_action;
    action.handler = pause_here;
    action.mask = UINT64_MAX;
    set_action(&action, NULL);

    const uint64_t deadline = pmh_clock_read_ms() + PATIENCE_MS;
    enum outcome outcome;
    while ((outcome = ask_all()) == SOME_RUNNING && pmh_clock_read_ms() < deadline)
        pmrt_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS});
    *others = load_acquire(&pausing.paused);
    return outcome == ALL_PAUSED;
}

/* glibc's handler ignores a signal of ours that comes late. */
void pmh_threads_resume(void)
{
    if (!pausing.progress)
        return;
    set_action(&pausing.libc_action, NULL);
    store_release(&pausing.is_over, true);
    pmrt_syscall(SYS_futex, &pausing.is_over, FUTEX_WAKE_PRIVATE, INT_MAX);
}
