/* The GNU build ids of loaded modules, read from their note segments. No system calls. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

/* Points into the module. The size is 0 if the module has no id. */
struct pmrt_build_id {
    const uint8_t *bytes;
    size_t size;
};

/* The arguments are dl_iterate_phdr's dlpi_addr, dlpi_phdr and dlpi_phnum. */
struct pmrt_build_id pmrt_find_build_id(uintptr_t load_bias, const Elf64_Phdr *segments,
                                        size_t segment_count);

/* Defined by the linker, unless a script leaves the ELF header out of memory. */
extern const Elf64_Ehdr __ehdr_start __attribute__((weak, visibility("hidden")));

/* For a weak, hidden symbol. If it is missing, gold gives it the module's address and not NULL. */
#define PMRT_IS_LINKED(symbol) ((uintptr_t)&(symbol) > (uintptr_t)&__ehdr_start)

struct pmrt_segments {
    uintptr_t load_bias;
    const Elf64_Phdr *headers;
    size_t count;
};

/* Of the program or library that this copy of the runtime is linked into. */
struct pmrt_segments pmrt_own_segments(void);
struct pmrt_build_id pmrt_own_build_id(void);
