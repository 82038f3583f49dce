/*
 * Our handler stands in for the default action of the signals that end a program.
 *
 * Every instrumented library has a private copy of this file, yet a signal has one handler. So the
 * hooks of all copies form a ring. A copy finds the ring through the installed handler, which it
 * knows by an unlikely signal mask, and asks by calling it with signal 0.
 */
#include "common/signals.h"

#include "common/files.h"
#include "common/kernel.h"
#include "common/libc.h"

#include <ucontext.h>

enum {
    ASK_FOR_RING = 0,
    MARK_FIRST = 53, /* the two real-time signals that our handler leaves unblocked */
    MARK_SECOND = 59,
    UNHIDDEN_QUERY = 0x706d7274, /* in the flags of an answer to be, where no caller has it */
    SIGNAL_STACK_SIZE = 256 * 1024,
};

static const int fatal_signals[] = {SIGHUP, SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
                                    SIGFPE, SIGSEGV, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU};
#define FATAL_SIGNAL_COUNT (sizeof fatal_signals / sizeof *fatal_signals)

static struct pmrt_signal_hook *own_hook;
static uint64_t watched; /* the signals of all hooks in this module */

/* libFuzzer takes over only those signals that have no handler, and a sanitizer lets it see ours.
 */
extern void LLVMFuzzerRunDriver(void) __attribute__((weak, visibility("default")));

/* Whether the interrupted instruction caused the signal, and will cause it again. */
static bool is_fault(int number, const siginfo_t *info)
{
    if (!info || info->si_code <= 0 || info->si_code == SI_KERNEL)
        return false;
    return number == SIGSEGV || number == SIGILL || number == SIGFPE ||
           (number == SIGBUS && info->si_code != BUS_MCEERR_AO);
}

/*
 * Either way the signal comes after the handler has returned, so a core dump shows the place. A
 * call such as sigsuspend lets a signal in only while it waits, and would leave this one pending.
 */
static void die_by(int number, const siginfo_t *info, ucontext_t *context)
{
    const uint64_t default_action[4] = {0};
    pmrt_syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    if (context)
        sigdelset(&context->uc_sigmask, number);
    if (!is_fault(number, info))
        pmrt_syscall(SYS_tgkill, pmrt_pid(), pmrt_syscall(SYS_gettid), number);
}

static void call_hooks(void)
{
    const struct pmrt_saved_state saved = pmrt_block_signals();
    for (struct pmrt_signal_hook *hook = own_hook; hook;) {
        hook->write();
        hook = hook->next == own_hook ? NULL : hook->next;
    }
    pmrt_restore_state(saved);
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    if (number == ASK_FOR_RING) {
        *(struct pmrt_signal_hook **)context = own_hook;
        return;
    }
    call_hooks();
    die_by(number, info, context);
}

/* A library's question may pass through the program's stand-in, which must then not hide. */
static struct sigaction action_of(int number)
{
    struct sigaction action = {.sa_flags = UNHIDDEN_QUERY};
    pmrt_libc_sigaction(number, NULL, &action);
    return action;
}

static bool is_ours(const struct sigaction *action)
{
    const sigset_t *mask = &action->sa_mask;
    return (action->sa_flags & SA_SIGINFO) && sigismember(mask, MARK_FIRST + 1) &&
           !sigismember(mask, MARK_FIRST) && !sigismember(mask, MARK_SECOND);
}

static void install(int number, const struct pmrt_signal_hook *hook)
{
    struct sigaction action = {.sa_sigaction = hook->handler,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, MARK_FIRST);
    sigdelset(&action.sa_mask, MARK_SECOND);
    pmrt_libc_sigaction(number, &action, NULL);
}

/* Without a stack of its own, the handler could not run after a stack overflow. */
static void provide_signal_stack(void)
{
    stack_t stack = {0};
    if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    stack = (stack_t){.ss_sp = pmrt_allocate(SIGNAL_STACK_SIZE), .ss_size = SIGNAL_STACK_SIZE};
    if (stack.ss_sp)
        sigaltstack(&stack, NULL);
}

void pmrt_watch_signals(struct pmrt_signal_hook *hook)
{
    if (LLVMFuzzerRunDriver)
        return;
    const struct pmrt_saved_state saved = pmrt_block_signals();
    struct pmrt_signal_hook *ring = own_hook;
    hook->handler = handle_signal;
    watched |= hook->signals ?: UINT64_MAX;
    for (size_t i = 0; i < FATAL_SIGNAL_COUNT; i++) {
        const struct sigaction action = action_of(fatal_signals[i]);
        if (action.sa_handler == SIG_DFL && (watched >> (fatal_signals[i] - 1) & 1))
            install(fatal_signals[i], hook);
        else if (!ring && is_ours(&action))
            action.sa_sigaction(ASK_FOR_RING, NULL, (void *)&ring);
    }
    hook->next = ring ? ring->next : hook;
    if (ring)
        ring->next = hook;
    own_hook = hook;
    provide_signal_stack();
    pmrt_restore_state(saved);
}

void pmrt_unwatch_signals(struct pmrt_signal_hook *hook)
{
    if (!hook->next)
        return;
    const struct pmrt_saved_state saved = pmrt_block_signals();
    struct pmrt_signal_hook *heir = hook;
    while (heir->next != hook)
        heir = heir->next;
    heir->next = hook->next;
    hook->next = NULL;
    if (own_hook == hook)
        own_hook = heir == hook ? NULL : heir;
    for (size_t i = 0; i < FATAL_SIGNAL_COUNT; i++) {
        if (action_of(fatal_signals[i]).sa_sigaction != handle_signal)
            continue;
        if (heir == hook)
            pmrt_libc_sigaction(fatal_signals[i], &(struct sigaction){0}, NULL);
        else
            install(fatal_signals[i], heir);
    }
    pmrt_restore_state(saved);
}

static bool is_watched(int number)
{
    for (size_t i = 0; own_hook && i < FATAL_SIGNAL_COUNT; i++)
        if (fatal_signals[i] == number)
            return watched >> (number - 1) & 1;
    return false;
}

static bool stands_in_for_default(int number)
{
    if (!is_watched(number))
        return false;
    const struct sigaction action = action_of(number);
    return is_ours(&action);
}

static void stand_in_again(int number)
{
    if (is_watched(number))
        install(number, own_hook);
}

int pmrt_hiding_sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    const bool was_ours =
        own_hook && oact && oact->sa_flags != UNHIDDEN_QUERY && stands_in_for_default(sig);
    const bool to_default = act && act->sa_handler == SIG_DFL;
    if (pmrt_libc_sigaction(sig, act, oact) != 0)
        return -1;
    if (was_ours)
        *oact = (struct sigaction){.sa_handler = SIG_DFL};
    if (to_default)
        stand_in_again(sig);
    return 0;
}

sighandler_t pmrt_hiding_signal(__typeof__(signal) *libc_signal, int sig, sighandler_t handler)
{
    const bool was_ours = stands_in_for_default(sig);
    const sighandler_t old = libc_signal(sig, handler);
    if (old != SIG_ERR && handler == SIG_DFL)
        stand_in_again(sig);
    return old != SIG_ERR && was_ours ? SIG_DFL : old;
}

void pmrt_write_if_in_handler(void)
{
    uint64_t blocked = 0, fatal = 0;
    for (size_t i = 0; own_hook && i < FATAL_SIGNAL_COUNT; i++)
        fatal |= UINT64_C(1) << (fatal_signals[i] - 1);
    if (fatal && pmrt_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked) == 0 &&
        (blocked & fatal))
        call_hooks();
}
