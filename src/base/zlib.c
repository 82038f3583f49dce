#include "base/zlib.h"

#include <inttypes.h>
#include <libdeflate.h>

/* Deflate spends at least two bits on a match of 258 bytes. */
enum {
    BEST_RATIO = 1032
};

struct error *zlib_inflate(struct span stream, uint64_t size, struct arena *arena,
                           struct span *inflated)
{
    if (size / BEST_RATIO > stream.size)
        return error_new(ERROR_MALFORMED, "%zu compressed bytes cannot inflate to %" PRIu64,
                         stream.size, size);
    if (size > ZLIB_SIZE_LIMIT)
        return error_new(ERROR_UNSUPPORTED,
                         "compressed data inflates to %" PRIu64 " bytes, past the limit of 4 GiB",
                         size);
    char *const data = arena_alloc(arena, size);
    TRY_ALLOC(data);
    struct libdeflate_decompressor *const decompressor = libdeflate_alloc_decompressor();
    TRY_ALLOC(decompressor);
    const enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, stream.data, stream.size, data, size, NULL);
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS)
        return error_new(ERROR_MALFORMED, "compressed data is damaged");
    *inflated = (struct span){data, size};
    return NULL;
}

typedef size_t compress_function(struct libdeflate_compressor *, const void *, size_t, void *,
                                 size_t);

static struct error *compress_with(compress_function *compress, struct span data, int level,
                                   struct buffer *out)
{
    struct libdeflate_compressor *const compressor = libdeflate_alloc_compressor(level);
    TRY_ALLOC(compressor);
    const size_t bound = libdeflate_gzip_compress_bound(compressor, data.size); /* the larger one */
    if (buffer_reserve(out, bound))
        out->size += compress(compressor, data.data, data.size, out->data + out->size, bound);
    libdeflate_free_compressor(compressor);
    return buffer_check(out);
}

struct error *zlib_deflate(struct span data, int level, struct buffer *out)
{
    return compress_with(libdeflate_zlib_compress, data, level, out);
}

struct error *zlib_gzip(struct span data, int level, struct buffer *out)
{
    return compress_with(libdeflate_gzip_compress, data, level, out);
}
