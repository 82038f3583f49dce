/*
 * `profmill wrap` has the linker send the module's own calls of fork and exec through here, with
 * --wrap. That catches the forks that run no handlers, and tells a child that was only forked to
 * start a command from one that was killed. Without the option, none of this is called.
 *
 * The wrappers are weak, so that a test's mock of the same call wins. They are protected and not
 * hidden, because GNU ld also redirects the references of shared libraries, and would refuse that.
 */
#include "profile/fork.h"
#include "profile/stored.h"

#include <linux/sched.h>
#include <sys/syscall.h>

/* A program that uses only the buffer calls has none of these. */
PMRT_OPTIONAL(pmrt_before_raw_fork);
PMRT_OPTIONAL(pmrt_in_raw_child);
PMRT_OPTIONAL(pmrt_stored_note_fork);
PMRT_OPTIONAL(pmrt_stored_note_exec);

#define WRAPPER __attribute__((weak, visibility("protected")))

/* Whether the instruction before `caller` is a call of `function`. */
static bool is_call_of(const uint8_t *caller, const void *function)
{
    const uint32_t last = load_u32(caller - 4);
#ifdef __aarch64__
    return last >> 26 == 0x25 && caller - 4 + ((int32_t)(last << 6) >> 4) == function;
#else
    return caller[-5] == 0xe8 && caller + (int32_t)last == function;
#endif
}

void pmrt_note_fork(const void *caller)
{
    if (PMRT_IS_LINKED(pmrt_stored_note_fork))
        pmrt_stored_note_fork(caller);
}

/* After a tail call, `caller` is in a function that the child may never have been in. */
void pmrt_note_exec(const void *caller, const void *wrapper)
{
    if (PMRT_IS_LINKED(pmrt_stored_note_exec))
        pmrt_stored_note_exec(is_call_of(caller, wrapper) ? caller : NULL);
}

/* These call note(caller, wrapper) and jump on, which leaves any number of arguments intact. */
/* clang-format off */
#ifdef __aarch64__
#define NOTE_AND_JUMP(note, target)                                                             \
    "0: hint 34\n stp x29, x30, [sp, -80]!\n"                                                   \
    "stp x0, x1, [sp, 16]\n stp x2, x3, [sp, 32]\n stp x4, x5, [sp, 48]\n stp x6, x7, [sp, 64]\n" \
    "mov x0, x30\n adr x1, 0b\n bl " note "\n"                                                  \
    "ldp x0, x1, [sp, 16]\n ldp x2, x3, [sp, 32]\n ldp x4, x5, [sp, 48]\n ldp x6, x7, [sp, 64]\n" \
    "ldp x29, x30, [sp], 80\n b " target "\n"
#else
#define NOTE_AND_JUMP(note, target)                                                             \
    "0: endbr64\n"                                                                              \
    "push %rax\n push %rdi\n push %rsi\n push %rdx\n push %rcx\n push %r8\n push %r9\n"         \
    "mov 56(%rsp), %rdi\n lea 0b(%rip), %rsi\n call " note "\n"                                 \
    "pop %r9\n pop %r8\n pop %rcx\n pop %rdx\n pop %rsi\n pop %rdi\n pop %rax\n"                \
    "jmp " target "@PLT\n"
#endif

#define NOTING_WRAPPER(name, note)                                          \
    __asm__(".pushsection .text.__wrap_" #name ", \"ax\", %progbits\n"      \
            ".balign 4\n"                                                   \
            ".weak __wrap_" #name "\n"                                      \
            ".protected __wrap_" #name "\n"                                 \
            ".type __wrap_" #name ", %function\n"                           \
            "__wrap_" #name ":\n" NOTE_AND_JUMP(#note, "__real_" #name)     \
            ".popsection\n")
/* clang-format on */

NOTING_WRAPPER(fork, pmrt_note_fork);
NOTING_WRAPPER(execl, pmrt_note_exec);
NOTING_WRAPPER(execle, pmrt_note_exec);
NOTING_WRAPPER(execlp, pmrt_note_exec);
NOTING_WRAPPER(execv, pmrt_note_exec);
NOTING_WRAPPER(execve, pmrt_note_exec);
NOTING_WRAPPER(execvp, pmrt_note_exec);
NOTING_WRAPPER(execvpe, pmrt_note_exec);
NOTING_WRAPPER(fexecve, pmrt_note_exec);
NOTING_WRAPPER(execveat, pmrt_note_exec);

/* glibc has these two since 2.34. */
__asm__(".weak __real_execveat");
extern int __real__Fork(void) __attribute__((weak, visibility("default")));
extern int __real_fork(void) __attribute__((visibility("default")));
extern long __real_syscall(long number, ...) __attribute__((visibility("default")));

extern int __real_clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
    __attribute__((visibility("default")));

static void in_child(void)
{
    if (PMRT_IS_LINKED(pmrt_in_raw_child))
        pmrt_in_raw_child();
}

static void before_fork(const void *caller)
{
    pmrt_note_fork(caller);
    if (PMRT_IS_LINKED(pmrt_before_raw_fork))
        pmrt_before_raw_fork();
}

/* A static link also sends libc's fork here, which runs the handlers itself. */
static bool is_in_libc_fork(const void *caller)
{
    enum {
        FORK_CODE_LIMIT = 2048
    };
    return (uintptr_t)caller - (uintptr_t)__real_fork < FORK_CODE_LIMIT;
}

WRAPPER int __wrap__Fork(void)
{
    if (is_in_libc_fork(__builtin_return_address(0)))
        return __real__Fork();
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
        pmrt_note_exec(__builtin_return_address(0), __wrap_syscall);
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
