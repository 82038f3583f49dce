/*
 * Scripts sort llvm-profdata's complaints about a file by the phrase that follows its name. So an
 * error about a profile carries the phrase that LLVM has for it, for the command line to print
 * when it runs under LLVM's name.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* `error` came from reading `contents`, and starts with `path`. Passes NULL through. */
MUST_CHECK struct error *add_llvm_phrase(struct error *error, struct span contents,
                                         const char *path);
