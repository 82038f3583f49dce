/*
 * The time since the start of the program. The system clock is dearer than the rest of a malloc, so
 * it is read only when the processor's cycle counter says that some 50 µs have passed.
 */
#pragma once

#include "heap/base.h"

#include <sched.h>
#include <sys/rseq.h>

enum {
    TICKS_PER_MS = 16,
    CPU_BITS = 10,
};

struct clock {
    uint64_t read_at; /* in coarse cycles */
    uint64_t ticks;
};

void pmh_clock_start(void);
/* Nanoseconds of CLOCK_MONOTONIC at the start. */
uint64_t pmh_clock_origin(void);
uint64_t pmh_clock_read(void);
/* Also lets the timeline end an interval, so it requires the lock of a shard and no other. */
void pmh_clock_update(struct clock *clock, uint64_t cycles);

static inline uint64_t pmh_clock_read_ms(void)
{
    return pmh_clock_read() / TICKS_PER_MS;
}

HOT_INLINE uint64_t coarse_cycles(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc() >> 17;
#else
    uint64_t ticks, per_second;
    __asm__ volatile("mrs %0, cntvct_el0\n\tmrs %1, cntfrq_el0" : "=r"(ticks), "=r"(per_second));
    return ticks >> (49 - __builtin_clzll(per_second));
#endif
}

/* When and where a block was allocated or freed. */
struct moment {
    uint64_t ticks;
    uint16_t cpu;
};

HOT_INLINE uint16_t current_cpu(void)
{
    const volatile struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    const int32_t cpu = (int32_t)area->cpu_id; /* kept current by the kernel, or negative */
    return (uint16_t)(likely(cpu >= 0) ? cpu : sched_getcpu()) % (1 << CPU_BITS);
}

HOT_INLINE struct moment clock_now(struct clock *clock)
{
    const uint64_t cycles = coarse_cycles();
    if (unlikely(cycles != clock->read_at))
        pmh_clock_update(clock, cycles);
    return (struct moment){clock->ticks, current_cpu()};
}
