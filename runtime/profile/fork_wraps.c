/*
 * `profmill wrap` has the linker send the module's own calls of fork and exec through here, with
 * --wrap. That catches the forks that run no handlers, and tells a child that was only forked to
 * start a command from one that was killed. Without the option, none of this is called.
 *
 * The wrappers are weak, so that a test's mock of the same call wins. They are protected and not
 * hidden, because GNU ld also redirects the references of shared libraries, and would refuse that.
 */
#include "profile/counters.h"
#include "profile/fork.h"

#include <linux/sched.h>
#include <sys/syscall.h>

/* A program that uses only the buffer calls has neither. */
PMRT_OPTIONAL(pmrt_before_fork);
PMRT_OPTIONAL(pmrt_in_forked_child);

#define WRAPPER __attribute__((weak, visibility("protected")))

/* These take a note and jump on, which leaves any number of arguments as they are. */
#ifdef __aarch64__
#define NOTE_FORK "hint 34\n adrp x16, pmrt_fork_caller\n str x30, [x16, :lo12:pmrt_fork_caller]\n"
#define NOTE_EXEC                                                                     \
    "hint 34\n adrp x16, pmrt_called_exec\n ldr x16, [x16, :lo12:pmrt_called_exec]\n" \
    "mov w17, 1\n strb w17, [x16]\n"
#define JUMP(target) "b " target "\n"
#else
#define NOTE_FORK "endbr64\n mov (%rsp), %r11\n mov %r11, pmrt_fork_caller(%rip)\n"
#define NOTE_EXEC "endbr64\n mov pmrt_called_exec(%rip), %r11\n movb $1, (%r11)\n"
#define JUMP(target) "jmp " target "@PLT\n"
#endif

/* clang-format off */
#define NOTING_WRAPPER(name, note)                                          \
    __asm__(".pushsection .text.__wrap_" #name ", \"ax\", %progbits\n"      \
            ".balign 4\n"                                                   \
            ".weak __wrap_" #name "\n"                                      \
            ".protected __wrap_" #name "\n"                                 \
            ".type __wrap_" #name ", %function\n"                           \
            "__wrap_" #name ":\n" note JUMP("__real_" #name)                \
            ".popsection\n")
/* clang-format on */

NOTING_WRAPPER(fork, NOTE_FORK);
NOTING_WRAPPER(execl, NOTE_EXEC);
NOTING_WRAPPER(execle, NOTE_EXEC);
NOTING_WRAPPER(execlp, NOTE_EXEC);
NOTING_WRAPPER(execv, NOTE_EXEC);
NOTING_WRAPPER(execve, NOTE_EXEC);
NOTING_WRAPPER(execvp, NOTE_EXEC);
NOTING_WRAPPER(execvpe, NOTE_EXEC);
NOTING_WRAPPER(fexecve, NOTE_EXEC);

/* glibc has it since 2.34. */
extern int __real__Fork(void) __attribute__((weak, visibility("default")));
extern long __real_syscall(long number, ...) __attribute__((visibility("default")));

extern int __real_clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
    __attribute__((visibility("default")));

static void in_child(void)
{
    if (PMRT_IS_LINKED(pmrt_in_forked_child))
        pmrt_in_forked_child();
}

static void before_fork(const void *caller)
{
    pmrt_fork_caller = caller;
    if (PMRT_IS_LINKED(pmrt_before_fork))
        pmrt_before_fork();
}

WRAPPER int __wrap__Fork(void)
{
    before_fork(__builtin_return_address(0));
    const int pid = __real__Fork();
    if (pid == 0)
        in_child();
    return pid;
}

struct clone_start {
    int (*function)(void *);
    void *argument;
};

static int start_clone(void *context)
{
    const struct clone_start *start = context;
    in_child();
    return start->function(start->argument);
}

/* The child never returns to the caller, so it adds only the functions that it runs. */
WRAPPER int __wrap_clone(int (*function)(void *), void *stack, int flags, void *argument,
                         int *parent_tid, void *tls, int *child_tid)
{
    if (!function || flags & (CLONE_VM | CLONE_SETTLS))
        return __real_clone(function, stack, flags, argument, parent_tid, tls, child_tid);
    struct clone_start start = {function, argument};
    before_fork(NULL);
    return __real_clone(start_clone, stack, flags, &start, parent_tid, tls, child_tid);
}

/* Whether the call returns in two processes that share no memory. */
static bool is_fork(long number, long first, long second)
{
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    if (number == SYS_clone3 && first && second >= CLONE_ARGS_SIZE_VER0) {
        const struct clone_args *arguments = (const struct clone_args *)first;
        return !(arguments->flags & CLONE_VM) && !arguments->stack;
    }
    return number == SYS_clone && !(first & CLONE_VM) && !second;
}

WRAPPER long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_execve || number == SYS_execveat)
        *pmrt_called_exec = true;
    if (!is_fork(number, a, b))
        return __real_syscall(number, a, b, c, d, e, f);
    before_fork(__builtin_return_address(0));
    const long pid = __real_syscall(number, a, b, c, d, e, f);
    if (pid == 0)
        in_child();
    return pid;
}

/* The link flags ask for this name. A library before us may already offer the wrappers' names. */
const char pmrt_fork_wraps = 0;
