/* The bounds of a thread's stack, and the ways to unwind it where cached rules do not serve. */
#include "heap/stack.h"

#include "heap/next.h"

#include <errno.h>
#include <sys/resource.h>
#include <unwind.h>

#ifndef PROFMILL_PRELOAD /* which has a private copy */
#pragma weak _Unwind_Backtrace
#pragma weak _Unwind_GetIPInfo
#endif

#define LARGEST_MAIN_STACK (1024 * MIB)

extern EXPORTED void *__libc_stack_end;

static THREAD_LOCAL struct stack_bounds bounds;

/* For the first thread pthread_getattr_np would need /proc and stdio. */
static struct stack_bounds main_stack(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    const uintptr_t high = (uintptr_t)__libc_stack_end;
    return (struct stack_bounds){high - smaller(limit.rlim_cur, LARGEST_MAIN_STACK), high};
}

static struct stack_bounds thread_stack(void)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pmh_next.pthread_getattr_np(pthread_self(), &attributes) != 0)
        return (struct stack_bounds){UINTPTR_MAX, UINTPTR_MAX};
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return (struct stack_bounds){(uintptr_t)low, (uintptr_t)low + size};
}

struct stack_bounds pmh_stack_bounds(void)
{
    if (!bounds.high) {
        const int errno_before = errno;
        const struct stack_bounds first = main_stack();
        const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
        bounds = here >= first.low && here < first.high ? first : thread_stack();
        errno = errno_before;
    }
    return bounds;
}

/*
 * Code without frame pointers leaves anything in that register, so each frame must lie above the
 * last and inside the thread's stack. On another stack, such as a coroutine's, nothing is known.
 */
void pmh_unwind_by_frame_pointers(struct stack *stack, uintptr_t frame, uintptr_t sp, size_t limit)
{
    const struct stack_bounds own = pmh_stack_bounds();
    const uintptr_t top = own.high - 2 * sizeof(uintptr_t);
    for (uintptr_t below = sp - 1; sp >= own.low && frame > below && frame <= top;) {
        if (stack->depth == limit) {
            stack->flags |= HEAP_STACK_CUT;
            break;
        }
        const uintptr_t *saved = (const uintptr_t *)frame;
        stack->frames[stack->depth++] = without_signature(saved[1]);
        below = frame;
        frame = saved[0];
    }
    stack_rehash(stack, stack->hash);
}

bool pmh_can_unwind(void)
{
    __typeof__(&_Unwind_Backtrace) volatile unwinder = _Unwind_Backtrace;
    return unwinder != NULL;
}

struct unwinding {
    struct stack *stack;
    size_t limit;
    bool reached_caller;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *argument)
{
    struct unwinding *unwinding = argument;
    struct stack *stack = unwinding->stack;
    int interrupted = 0; /* by a signal, so that the address is not yet past an instruction */
    const uintptr_t pc = _Unwind_GetIPInfo(frame, &interrupted);
    if (!unwinding->reached_caller || pc == 0) {
        unwinding->reached_caller |= pc == stack->frames[0];
        return _URC_NO_REASON;
    }
    if (stack->depth == unwinding->limit) {
        stack->flags |= HEAP_STACK_CUT;
        return _URC_END_OF_STACK;
    }
    stack->frames[stack->depth++] = pc + (interrupted ? CALL_STEP : 0);
    return _URC_NO_REASON;
}

void pmh_unwind_with_libgcc(struct stack *stack, const struct caller *caller, size_t limit)
{
    stack->frames[0] = caller_pc(caller);
    stack->depth = 1;
    stack->flags = caller->flags;
    _Unwind_Backtrace(add_frame, &(struct unwinding){stack, limit, false});
    stack_rehash(stack, stack->hash);
}
