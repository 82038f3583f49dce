/*
 * The executable segments that stacks have pointed into, including those unloaded since.
 *
 * A profile has one address space, but a program can load two libraries at one address in turn, or
 * one library at two. So every segment has one range in the profile for good: where it was first
 * seen or, if that is taken, a range beyond real addresses. The caller holds the contexts' lock.
 */
#pragma once

#include "format/heap_raw.h"
#include "heap/base.h"

#include <link.h>

/* A loaded program or library. */
struct module {
    uintptr_t load_bias;
    const Elf64_Phdr *headers;
    size_t header_count;
    const struct link_map *map;
};

/* Returns false if no module lies there. It needs no lock. */
bool pmh_module_at(uintptr_t address, struct module *module);

struct segment {
    struct heap_raw_segment stored;
    uintptr_t loaded_at; /* 0 if it may be gone */
    struct segment *next;
    char path[];
};

/* The program's own code comes first, and is known from here on. */
void pmh_segments_start(void);
/* Lists the known segments again, in the records of the new process. */
void pmh_segments_after_fork(void);

/* The profile's address for an address of the running program, or 0 if no code is there. */
uint64_t pmh_profile_address(uintptr_t address);
/* The segment at an address of the profile, or NULL. */
const struct segment *pmh_segment_at(uint64_t address);
bool pmh_is_in_loader(uintptr_t address);
/* Call this after code was unloaded. */
void pmh_segments_forget(void);
