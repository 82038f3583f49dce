/*
 * The calls of LLVM's runtime that other files here use. Programs declare them by themselves, or
 * through clang's <profile/instr_prof_interface.h>; see docs/profile-runtime.md.
 */
#pragma once

#include "profile/module.h"

/* A few calls take a pair of bounds for each kind of section that the raw version has. */
#define WITH_BITMAP(...)
#define WITH_VTABLES(...)
#define WITH_UNIFORM(...)
#if PMRT_RAW_VERSION >= 9
#undef WITH_BITMAP
#define WITH_BITMAP(...) __VA_ARGS__
#endif
#if PMRT_RAW_VERSION >= 10
#undef WITH_VTABLES
#define WITH_VTABLES(...) __VA_ARGS__
#endif
#if PMRT_RAW_VERSION >= 11
#undef WITH_UNIFORM
#define WITH_UNIFORM(...) __VA_ARGS__
#endif

/* Moves the counters into the store of `profmill run`, if there is one. */
void pmrt_join_run(void);

void __llvm_profile_initialize(void);
void __llvm_profile_initialize_file(void);
int __llvm_profile_register_write_file_atexit(void);
int __llvm_profile_write_file(void);
void __llvm_profile_set_dumped(void);
uint64_t __llvm_profile_get_magic(void);
int __llvm_profile_write_buffer(char *buffer);
int __llvm_profile_merge_from_buffer(const char *buffer, uint64_t size);
unsigned __llvm_profile_get_dir_mode(void);

/* The offloading runtime looks this one up by name. */
__attribute__((visibility("default"))) int
__llvm_write_custom_profile(const char *target, const void *records, const void *records_end,
                            const char *counters, const char *counters_end,
                            WITH_UNIFORM(const char *uniform, const char *uniform_end, )
                                const char *names,
                            const char *names_end, const uint64_t *version);
