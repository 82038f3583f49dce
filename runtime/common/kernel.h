/*
 * System calls without libc. A program's tests may mock any libc function, `syscall` included, and
 * the runtimes must neither show up in such a mock nor depend on it.
 */
#pragma once

#include <stddef.h>
#include <sys/syscall.h>

/* Takes a call's number and up to six arguments. Failure is a negated errno value; errno stays. */
#define pmrt_syscall(...) PMRT_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define PMRT_SYSCALL(number, a, b, c, d, e, f, ...) \
    pmrt_enter_kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long pmrt_enter_kernel(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#endif
}

static inline int pmrt_pid(void)
{
    return (int)pmrt_syscall(SYS_getpid);
}

/* For the result of a call that gives an address. */
static inline void *pmrt_address_or_null(long result)
{
    return (unsigned long)result > -4096UL ? NULL : (void *)result;
}
