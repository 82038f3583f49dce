/*
 * The module: the program or library that this copy of the runtime is linked into.
 *
 * The compiler puts a record for each function, the counters and the names in sections of their
 * own, and a raw profile is little more than a dump of those. Nothing in them says which raw
 * version they follow, so the runtime is compiled once for each, as PMRT_RAW_VERSION.
 *
 * This file and the others that the buffer calls need make no system call.
 */
#pragma once

#include "common/build_id.h"
#include "format/raw.h"

#define PMRT_WIDTH(width) ((width) == RAW_POINTER ? sizeof(void *) : (width))
#define PMRT_MEMBER(name, width, first, last)                                                   \
    uint8_t                                                                                     \
        name[PMRT_RAW_VERSION >= (first) && PMRT_RAW_VERSION <= (last) ? PMRT_WIDTH(width) : 0] \
        __attribute__((aligned(PMRT_WIDTH(width))));

struct record {
    RAW_RECORD_FIELDS(PMRT_MEMBER)
};

struct vtable {
    RAW_VTABLE_FIELDS(PMRT_MEMBER)
};

/* Reads a member of either, at any alignment. One that this version lacks is zero. */
#define FIELD(structure, name)                                                      \
    load_uint((const char *)(structure) + offsetof(__typeof__(*(structure)), name), \
              sizeof((structure)->name), false)

/* Bounds that the linker defines. They are equal if no object has the section. */
#define PMRT_SECTION(name)                                                       \
    extern uint8_t __start_##name[] __attribute__((weak, visibility("hidden"))); \
    extern uint8_t __stop_##name[] __attribute__((weak, visibility("hidden")))

PMRT_SECTION(__llvm_prf_data);
PMRT_SECTION(__llvm_prf_cnts);
PMRT_SECTION(__llvm_prf_bits);
PMRT_SECTION(__llvm_prf_names);
PMRT_SECTION(__llvm_prf_vals);
PMRT_SECTION(__llvm_prf_vtab);
PMRT_SECTION(__llvm_prf_vns);

/* With -runtime-counter-relocation, code adds these to the addresses that it counts at. */
extern intptr_t __llvm_profile_counter_bias __attribute__((weak, visibility("hidden")));
extern intptr_t __llvm_profile_bitmap_bias __attribute__((weak, visibility("hidden")));

/* Refers to a function without making the linker bring it in. */
#define PMRT_OPTIONAL(function) \
    extern __typeof__(function)(function) __attribute__((weak, visibility("hidden")))

/* Linkers put common symbols last. That keeps the small variables together, in few pages. */
#define PMRT_LARGE __attribute__((common, aligned(64)))

struct section {
    uint8_t *start;
    size_t size;
};

struct module {
    uint64_t version; /* with the variant bits */
    struct pmrt_build_id build_id;
    struct section records, counters, bitmap, uniform, names, vtables, vtable_names;
};

static inline struct section section_between(const void *start, const void *stop)
{
    return (struct section){(uint8_t *)start, (uintptr_t)stop - (uintptr_t)start};
}

static inline size_t record_count(const struct module *module)
{
    return module->records.size / sizeof(struct record);
}

static inline struct record *record_at(const struct module *module, size_t index)
{
    return (struct record *)module->records.start + index;
}

static inline size_t vtable_count(struct section vtables)
{
    return vtables.size / (sizeof(struct vtable) ?: 1); /* the struct is empty in old versions */
}

static inline size_t site_count(const struct record *record, enum value_kind kind)
{
    if (kind == VALUE_CALL_TARGET)
        return FIELD(record, call_sites);
    return kind == VALUE_MEMOP_SIZE ? FIELD(record, memop_sites) : FIELD(record, vtable_sites);
}

static inline size_t total_site_count(const struct record *record)
{
    return FIELD(record, call_sites) + FIELD(record, memop_sites) + FIELD(record, vtable_sites);
}

static inline size_t padding_to_8(uint64_t size)
{
    return -size % 8;
}

static inline enum value_kind pmrt_last_value_kind(void)
{
    return sizeof(((struct record *)0)->vtable_sites) ? VALUE_VTABLE : VALUE_MEMOP_SIZE;
}

uint64_t pmrt_own_version(void);
struct module pmrt_own_module(void);
struct raw_layout pmrt_layout(void);

/* The header of the module's profile, with no more padding than alignment needs. */
struct raw_header pmrt_header_of(const struct module *module);
struct raw_sections pmrt_sections_of(const struct raw_header *header);

/* False if a compiler with another raw version made some of it. These read one record, and all. */
bool pmrt_record_is_sound(const struct module *module, const struct record *record);
bool pmrt_module_is_sound(const struct module *module);

/* What %m stands for. It is the same for every run of a module, and differs between modules. */
uint64_t pmrt_signature(const struct module *module);
