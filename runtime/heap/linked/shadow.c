/* Mapping the shadow, and the slower ways to count in it. */
#include "heap/shadow.h"

#include "common/text.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

uintptr_t pmh_shadow_base;
/* The name that instrumented code knows. */
extern EXPORTED
    __attribute__((alias("pmh_shadow_base"))) uintptr_t __memprof_shadow_memory_dynamic_address;
bool pmh_histogram_mode;

void pmh_shadow_map(void)
{
    /* The first stack lies at the top of the address space, whose size depends on the kernel. */
    const int address_bits = 64 - __builtin_clzl(getauxval(AT_RANDOM));
    const size_t size = (size_t)1 << (address_bits - 3);
    void *shadow = pmh_map_pages(size);
    if (!shadow) {
        pmrt_message(ERROR,
                     "cannot reserve %zu GiB of address space for counting accesses; lift "
                     "`ulimit -v`, and do not set vm.overcommit_memory to 2",
                     size >> 30);
        syscall(SYS_exit_group, 1);
    }
    pmh_advise(shadow, size, MADV_DONTDUMP);
    pmh_advise(shadow, size, MADV_NOHUGEPAGE);
    pmh_advise(shadow, size, MADV_WIPEONFORK); /* so a child counts only its own accesses */
    pmh_shadow_base = (uintptr_t)shadow;
}

void pmh_shadow_discard(const void *start, size_t size)
{
    const size_t page = (size_t)getpagesize();
    uint8_t *first = shadow_byte(start);
    const size_t total = size >> 3;
    const size_t head = smaller(-(uintptr_t)first & (page - 1), total);
    const size_t whole = (total - head) & ~(page - 1);
    explicit_bzero(first, head);
    if (whole > 0)
        pmh_advise(first + head, whole, MADV_DONTNEED);
    explicit_bzero(first + head + whole, total - head - whole);
}

void pmh_shadow_count_in_histogram(const volatile void *start, size_t size)
{
    uint8_t *counters = shadow_byte(start);
    for (size_t i = 0, count = accesses_in(size); i < count; i++)
        counters[i] = (uint8_t)(counters[i] + (counters[i] < UINT8_MAX));
}

uint64_t pmh_shadow_sum_histogram(const void *block, size_t size)
{
    const uint8_t *counters = shadow_byte(block);
    uint64_t sum = 0;
    for (size_t i = 0, count = accesses_in(size); i < count; i++)
        sum += counters[i];
    return sum;
}
