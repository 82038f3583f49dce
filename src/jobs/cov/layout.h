/* What a path tells of whose code it is, by the habits of toolchains and build systems. */
#pragma once

#include "base/span.h"

/* The top of the git work tree that the absolute `folder` lies in, or else `folder`. */
struct span enclosing_work_tree(struct span folder);

/* Whether a tool has fetched or made this file within `root`, which ends in a slash. */
bool is_fetched(struct span root, struct span path);

/* For a file outside the project: whether it is the system's, a compiler's or a registry's. */
bool is_of_toolchain(struct span path);

/* Whether it is a source that clang compiles by itself. */
bool is_translation_unit(struct span path);
