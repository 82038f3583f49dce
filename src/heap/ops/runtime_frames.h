/*
 * LLVM's heap runtime records its own frames: its malloc() on top of every stack, and its wrappers
 * for threads and callbacks further out. Clang matches nothing until they are gone. Most builds of
 * the runtime have no debug info, and so drop out by themselves; this recognises the others.
 */
#pragma once

#include "object/symbolizer.h"

/* Whether a mangled name is one that only the runtime defines. */
bool heap_runtime_has_function(const char *function);

/* Whether the frames of an address, at least one, are the runtime's. */
bool heap_runtime_has_frames(const struct source_frames *frames);
