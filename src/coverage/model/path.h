/* Recorded paths may be of another machine, so they are worked on as text alone. */
#pragma once

#include "base/buffer.h"

/*
 * Appends `folder`, which may be empty, and `path` below it, without ".", doubled slashes or any
 * ".." that follows a name.
 */
void path_join_normalized(struct buffer *out, struct span folder, struct span path);
