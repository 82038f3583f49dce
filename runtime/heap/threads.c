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
    PATIENCE_IF_ASLEEP_MS = 100,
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

#ifdef __x86_64__ /* qemu-user 7 gives a handler a misaligned stack. */
__attribute__((force_align_arg_pointer))
#endif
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

/* In rising order of weight. */
enum outcome {
    PAUSED, /* or it need not be */
    RUNNING,
    ASLEEP,      /* so it blocks the signal, which would have woken it */
    CANNOT_LIST, /* also where /proc is that of another PID namespace */
};

/* The first thread stays listed after it has ended, and io_uring's run none of the program's code.
 */
static void read_status(const char *line, void *argument)
{
    enum outcome *const outcome = argument;
    const char *state = pmh_after_label(line, "State:"), *name = pmh_after_label(line, "Name:");
    if ((state && *state == 'Z') || (name && pmh_after_label(name, "iou-")))
        *outcome = PAUSED;
    else if (state && *state == 'S' && *outcome != PAUSED)
        *outcome = ASLEEP;
}

static enum outcome ask_to_pause(int tid)
{
    _Atomic uint8_t *progress = &pausing.progress[tid];
    if (load_acquire(progress) == NOT_ASKED) {
        store_relaxed(progress, ASKED);
        const siginfo_t info = {.si_signo = SETXID_SIGNAL, .si_code = SI_QUEUE};
        pmrt_syscall(SYS_rt_tgsigqueueinfo, pmrt_pid(), tid, SETXID_SIGNAL, &info);
        return RUNNING;
    }
    enum outcome outcome = RUNNING;
    if (load_acquire(progress) != ACCOUNTED_FOR) {
        char path[64];
        struct pmrt_text text = pmrt_text_in(path, sizeof path);
        pmrt_append(&text, "/proc/self/task/%d/status", tid);
        pmh_read_lines(path, read_status, &outcome);
    }
    return load_acquire(progress) == ACCOUNTED_FOR ? PAUSED : outcome;
}

static enum outcome ask_all(void)
{
    const int fd = pmrt_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return CANNOT_LIST;
    static _Alignas(struct dirent64) char entries[4096];
    const int self = own_tid();
    bool lists_self = false;
    enum outcome worst = PAUSED;
    for (long size; (size = pmrt_syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((const struct dirent64 *)&entries[at])->d_reclen) {
            const uint64_t tid =
                pmrt_parse_decimal(((const struct dirent64 *)&entries[at])->d_name);
            if (tid == (uint64_t)self)
                lists_self = true;
            else if (tid > 0 && tid < LARGEST_TID)
                worst = (enum outcome)heap_rule_max(worst, ask_to_pause((int)tid));
        }
    }
    pmrt_close(fd);
    return lists_self ? worst : CANNOT_LIST;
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

    static const uint64_t patience_ms[CANNOT_LIST + 1] = {[RUNNING] = PATIENCE_MS,
                                                          [ASLEEP] = PATIENCE_IF_ASLEEP_MS};
    const uint64_t start_ms = pmh_clock_read_ms();
    enum outcome outcome;
    while (outcome = ask_all(), pmh_clock_read_ms() - start_ms < patience_ms[outcome])
        pmrt_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS});
    *others = load_acquire(&pausing.paused);
    return outcome == PAUSED;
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
