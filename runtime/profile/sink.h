/* Where a profile's bytes go: a buffer that drains into a file, a stream or nowhere. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sink {
    uint8_t *buffer;
    size_t capacity;
    size_t used;
    uint64_t offset; /* of the buffer's first byte, in the output */
    /* Writes at `offset`, and returns 0 or a negated errno value. Without it, bytes are counted. */
    int (*drain)(const struct sink *sink, const void *bytes, size_t size);
    union {
        int fd;
        void *stream;
    };
    int error; /* the first one; later bytes are dropped */
};

static inline struct sink memory_sink(void *memory)
{
    return (struct sink){.buffer = memory, .capacity = SIZE_MAX};
}

static inline uint64_t sink_position(const struct sink *sink)
{
    return sink->offset + sink->used;
}

void pmrt_put(struct sink *sink, const void *bytes, size_t size);
void pmrt_put_repeated(struct sink *sink, uint8_t byte, size_t count);

/* Room for the next `size` bytes, at most the sink's capacity, which the caller fills. */
uint8_t *pmrt_put_later(struct sink *sink, size_t size);

/* For a sink that drains by offset. */
void pmrt_seek(struct sink *sink, uint64_t offset);

/* Returns the sink's error. */
int pmrt_flush(struct sink *sink);
