/*
 * Milliseconds since the start of the program. The system clock is dearer than the rest of a
 * malloc, so it is read only when the processor's cycle counter says that some 50 µs have passed.
 */
#pragma once

#include "heap/base.h"

#include <sched.h>
#include <sys/rseq.h>

struct clock {
    uint64_t read_at; /* in coarse ticks */
    uint32_t milliseconds;
};

void pmh_clock_start(void);
uint64_t pmh_clock_read(void);

HOT_INLINE uint64_t coarse_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc() >> 17;
#else
    uint64_t ticks, per_second;
    __asm__ volatile("mrs %0, cntvct_el0\n\tmrs %1, cntfrq_el0" : "=r"(ticks), "=r"(per_second));
    return ticks >> (49 - __builtin_clzll(per_second));
#endif
}

/* When and where a block was allocated or freed. The time wraps after 49 days, as in the file. */
struct moment {
    uint32_t time;
    uint16_t cpu;
};

HOT_INLINE uint16_t current_cpu(void)
{
    const volatile struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    const int32_t cpu = (int32_t)area->cpu_id; /* kept current by the kernel, or negative */
    return (uint16_t)(likely(cpu >= 0) ? cpu : sched_getcpu());
}

HOT_INLINE struct moment clock_now(struct clock *clock)
{
    const uint64_t ticks = coarse_ticks();
    if (unlikely(ticks != clock->read_at))
        *clock = (struct clock){ticks, (uint32_t)pmh_clock_read()};
    return (struct moment){clock->milliseconds, current_cpu()};
}
