/* LLVM's calls that describe the module or set a flag. None of them makes a system call. */
#include "profile/api.h"
#include "profile/counters.h"

PMRT_SECTION(__llvm_prf_vnds);
PMRT_SECTION(__llvm_covinit);
PMRT_SECTION(__llvm_orderfile);

/* NOLINTBEGIN(bugprone-macro-parentheses): it defines functions */
#define BOUNDS(name, section)               \
    void *__llvm_profile_begin_##name(void) \
    {                                       \
        return __start_##section;           \
    }                                       \
    void *__llvm_profile_end_##name(void)   \
    {                                       \
        return __stop_##section;            \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

BOUNDS(data, __llvm_prf_data)
BOUNDS(bitmap, __llvm_prf_bits)
BOUNDS(names, __llvm_prf_names)
BOUNDS(vtables, __llvm_prf_vtab)
BOUNDS(vtabnames, __llvm_prf_vns)
BOUNDS(vnodes, __llvm_prf_vnds)
BOUNDS(covinit, __llvm_covinit)
BOUNDS(orderfile, __llvm_orderfile)

void *__llvm_profile_begin_counters(void)
{
    pmrt_announce(COUNTERS_WILL_BE_READ);
    return __start___llvm_prf_cnts;
}

void *__llvm_profile_end_counters(void)
{
    return __stop___llvm_prf_cnts;
}

#define MEASURE(name, unit)                                                 \
    uint64_t __llvm_profile_get_##name(const void *start, const void *stop) \
    {                                                                       \
        return section_between(start, stop).size / (unit);                  \
    }

MEASURE(num_data, sizeof(struct record))
MEASURE(data_size, 1)
MEASURE(num_counters, raw_counter_size(pmrt_own_version()))
MEASURE(counters_size, 1)
MEASURE(num_bitmap_bytes, 1)
MEASURE(name_size, 1)
WITH_VTABLES(MEASURE(num_vtable, sizeof(struct vtable)) MEASURE(vtable_section_size, 1))

uint64_t __llvm_profile_get_magic(void)
{
    return RAW_MAGIC_64;
}

uint64_t __llvm_profile_get_version(void)
{
    return pmrt_own_version();
}

size_t __llvm_profile_counter_entry_size(void)
{
    return raw_counter_size(pmrt_own_version());
}

uint8_t __llvm_profile_get_num_padding_bytes(uint64_t size)
{
    return (uint8_t)padding_to_8(size);
}

uint64_t lprofGetLoadModuleSignature(void)
{
    const struct module module = pmrt_own_module();
    return pmrt_signature(&module);
}

const struct record *__llvm_profile_iterate_data(const struct record *record)
{
    return record + 1;
}

void *__llvm_get_function_addr(const struct record *record)
{
    return (void *)FIELD(record, function);
}

void __llvm_profile_set_num_value_sites(struct record *record, uint32_t kind, uint16_t count)
{
    if (kind <= pmrt_last_value_kind())
        __builtin_memcpy((char *)record + offsetof(struct record, call_sites) +
                             kind * sizeof(count),
                         &count, sizeof(count));
}

/* Instrumented code calls this on entering a function. Among coverage bytes, blank is all ones. */
void __llvm_profile_set_timestamp(uint64_t *probe)
{
    static uint64_t clock;
    if (*probe == 0 || *probe == UINT64_MAX)
        *probe = __atomic_add_fetch(&clock, 1, __ATOMIC_RELAXED);
}

void __llvm_profile_reset_counters(void)
{
    pmrt_reset();
}

void __llvm_profile_set_dumped(void)
{
    pmrt_counting.dumped = true;
    pmrt_announce(COUNTERS_ARE_DISCARDED);
}

int __llvm_profile_is_continuous_mode_enabled(void)
{
    return pmrt_counting.continuous;
}

void __llvm_profile_enable_continuous_mode(void)
{
    pmrt_counting.continuous = true;
}

void __llvm_profile_disable_continuous_mode(void)
{
    pmrt_counting.continuous = false;
}

/* Mappings are aligned by asking the system, and the layout does not depend on the page size. */
void __llvm_profile_set_page_size(unsigned size)
{
    (void)size;
}
