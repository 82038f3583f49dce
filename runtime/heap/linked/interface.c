/*
 * What instrumented programs call: the compiler's entry points, and the functions that clang's
 * <sanitizer/memprof_interface.h> and <sanitizer/allocator_interface.h> declare.
 */
#include "heap/dump.h"
#include "heap/linked/allocator.h"
#include "heap/process.h"
#include "heap/shards.h"

#include <sys/mman.h>
#include <unistd.h>

static void start(int count, char **arguments, char **environment)
{
    (void)count;
    pmh_start(arguments, environment);
}

/* Only an executable has this array. It runs before the constructors of all libraries. */
static __attribute__((section(".preinit_array"), used)) __typeof__(&start) start_first = start;

EXPORTED void __memprof_init(void)
{
    pmh_start(NULL, environ);
}

EXPORTED __attribute__((weak)) const char *__memprof_default_options(void)
{
    return "";
}

/* Objects that need another interface ask for another name, and so fail to link. */
EXPORTED void __memprof_version_mismatch_check_v1(void)
{
}

HOT_INLINE void count_one(const volatile void *address)
{
    shadow_count_range(address, 1);
}

/* The compiler calls the last four under -mllvm -memprof-use-callbacks. */
#define DEFINE_CALLBACK(name)                        \
    EXPORTED void name(const volatile void *address) \
    {                                                \
        count_one(address);                          \
    }

DEFINE_CALLBACK(__memprof_record_access)
DEFINE_CALLBACK(__memprof_record_access_hist)
DEFINE_CALLBACK(__memprof_load)
DEFINE_CALLBACK(__memprof_store)
DEFINE_CALLBACK(__memprof_hist_load)
DEFINE_CALLBACK(__memprof_hist_store)

EXPORTED void __memprof_record_access_range(const volatile void *start_address, size_t size)
{
    shadow_count_range(start_address, size);
}

EXPORTED void __memprof_record_access_range_hist(const volatile void *start_address, size_t size)
{
    shadow_count_range(start_address, size);
}

#define DEFINE_UNALIGNED(bits)                                                           \
    typedef uint##bits##_t __attribute__((aligned(1), may_alias)) unaligned##bits;       \
    EXPORTED uint##bits##_t __sanitizer_unaligned_load##bits(const void *address)        \
    {                                                                                    \
        count_one(address);                                                              \
        return *(const unaligned##bits *)address;                                        \
    }                                                                                    \
    EXPORTED void __sanitizer_unaligned_store##bits(void *address, uint##bits##_t value) \
    {                                                                                    \
        count_one(address);                                                              \
        *(unaligned##bits *)address = value;                                             \
    }

DEFINE_UNALIGNED(16)
DEFINE_UNALIGNED(32)
DEFINE_UNALIGNED(64)

/* Locking terabytes of shadow would fail, or exhaust the machine. */
OVERRIDE int mlockall(int flags)
{
    (void)flags;
    return 0;
}

EXPORTED int __memprof_profile_dump(void)
{
    return pmh_dump(ON_REQUEST) ? 0 : 1;
}

/* Its contract is that the next dump opens the file anew, and every dump does. */
EXPORTED void __memprof_profile_reset(void)
{
}

EXPORTED void __memprof_print_accumulated_stats(void)
{
    pmh_print_statistics();
}

EXPORTED void __sanitizer_set_report_path(const char *path)
{
    pmh_dump_to_path(path ? path : "stderr");
}

EXPORTED void __sanitizer_set_report_fd(void *fd)
{
    pmh_dump_to_fd((int)(intptr_t)fd);
}

EXPORTED const char *__sanitizer_get_report_path(void)
{
    return pmh_dump_file_name();
}

EXPORTED size_t __sanitizer_get_estimated_allocated_size(size_t size)
{
    return size;
}

EXPORTED int __sanitizer_get_ownership(const volatile void *address)
{
    return pmh_block_at((const void *)address).address != NULL;
}

EXPORTED const void *__sanitizer_get_allocated_begin(const void *address)
{
    return pmh_block_around(address).address;
}

EXPORTED size_t __sanitizer_get_allocated_size(const volatile void *block)
{
    return size_of_block_at((const void *)block);
}

EXPORTED size_t __sanitizer_get_allocated_size_fast(const volatile void *block)
{
    return size_of_block_at((const void *)block);
}

EXPORTED size_t __sanitizer_get_current_allocated_bytes(void)
{
    const struct shard_totals totals = pmh_shard_totals();
    return totals.bytes_allocated - totals.bytes_freed;
}

EXPORTED size_t __sanitizer_get_heap_size(void)
{
    const struct span_totals totals = pmh_span_totals();
    return totals.in_use + totals.idle;
}

EXPORTED size_t __sanitizer_get_free_bytes(void)
{
    const size_t heap_size = __sanitizer_get_heap_size();
    return heap_size - smaller(__sanitizer_get_current_allocated_bytes(), heap_size);
}

EXPORTED size_t __sanitizer_get_unmapped_bytes(void)
{
    return pmh_span_totals().purged;
}

EXPORTED void __sanitizer_purge_allocator(void)
{
    struct shard *shard = shard_enter();
    if (!shard)
        return;
    pmh_slots_trim(&shard->slots);
    pmh_spans_purge();
    shard_leave();
}
