/* The system clock behind clock.h. */
#include "heap/clock.h"

#include <time.h>

static uint64_t start_nanoseconds;

static uint64_t nanoseconds(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void pmh_clock_start(void)
{
    start_nanoseconds = nanoseconds();
}

uint64_t pmh_clock_read(void)
{
    return (nanoseconds() - start_nanoseconds) / 1000000;
}
