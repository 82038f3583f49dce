/* The floor for bench_runtime.py: a profile runtime that lets a program link, and does nothing. */
#include <stdint.h>

int __llvm_profile_runtime;

void __llvm_profile_instrument_target(uint64_t target, void *record, uint32_t site)
{
    (void)target, (void)record, (void)site;
}

void __llvm_profile_instrument_memop(uint64_t size, void *record, uint32_t site)
{
    (void)size, (void)record, (void)site;
}

/* Keeps the sections in the program, as a real runtime does. */
extern char __start___llvm_prf_data[], __start___llvm_prf_names[];
const char *const kept_sections[] = {__start___llvm_prf_data, __start___llvm_prf_names};
