/* Paths as text. Nothing here looks at the file system. */
#pragma once

#include "base/buffer.h"

/*
 * Replaces `out` by `path`, behind `folder` unless it is absolute. The result has no "." part, no
 * ".." that a part before it cancels, no doubled or final slash, and no NUL.
 */
void path_join(struct buffer *out, struct span folder, struct span path);

/* What stands before the last slash; empty without one. */
struct span path_folder(struct span path);

bool path_has_ending(struct span path, const char *ending);
