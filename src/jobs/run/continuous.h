#pragma once

#include <stdbool.h>

/*
 * Whether the command's program has LLVM's runtime and was compiled with a %c in its file name,
 * which LLVM_PROFILE_FILE would override. The %c cannot simply be given to every program, since
 * LLVM's runtime then writes nothing in those that were not compiled for it.
 */
bool names_continuous_mode(const char *const *argv);
