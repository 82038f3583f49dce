/* The system clock behind clock.h. */
#include "heap/clock.h"

#include "heap/next.h"
#include "heap/timeline.h"

enum {
    NANOSECONDS_PER_TICK = 1000 * 1000 / TICKS_PER_MS
};

static uint64_t origin;

static uint64_t nanoseconds(void)
{
    struct timespec now = {0};
    pmh_next.clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * 1000 * 1000 + (uint64_t)now.tv_nsec;
}

void pmh_clock_start(void)
{
    origin = nanoseconds();
}

uint64_t pmh_clock_origin(void)
{
    return origin;
}

uint64_t pmh_clock_read(void)
{
    return (nanoseconds() - origin) / NANOSECONDS_PER_TICK;
}

void pmh_clock_update(struct clock *clock, uint64_t cycles)
{
    const uint64_t ms_before = clock->ticks / TICKS_PER_MS;
    *clock = (struct clock){cycles, pmh_clock_read()};
    if (clock->ticks / TICKS_PER_MS != ms_before)
        pmh_timeline_advance(clock->ticks / TICKS_PER_MS);
}
