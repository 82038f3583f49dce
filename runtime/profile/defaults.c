/* The compiler defines these when it has something to say. Only a program's own use needs them. */
#include <stdint.h>

__attribute__((weak)) const char __llvm_profile_filename[1] = "";
__attribute__((weak)) const uint64_t __llvm_profile_raw_version = PMRT_RAW_VERSION;
