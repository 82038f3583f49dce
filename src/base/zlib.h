/* Whole-buffer zlib streams, as LLVM's formats embed them. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* The most that one stream may inflate to. */
#define ZLIB_SIZE_LIMIT (UINT64_C(4) << 30)

/*
 * Inflates `stream`, which must give exactly `size` bytes, into `arena`. A size that the stream
 * cannot reach, or that is past the limit, is refused before anything is allocated.
 */
MUST_CHECK struct error *zlib_inflate(struct span stream, uint64_t size, struct arena *arena,
                                      struct span *inflated);

/* Appends `data` to `out` as one stream. `level` runs from 1 (fast) to 12 (small). */
MUST_CHECK struct error *zlib_deflate(struct span data, int level, struct buffer *out);

/* The same in the format of .gz files. */
MUST_CHECK struct error *zlib_gzip(struct span data, int level, struct buffer *out);
