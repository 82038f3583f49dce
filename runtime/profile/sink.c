#include "profile/sink.h"

static void drain(struct sink *sink, const void *bytes, size_t size)
{
    if (sink->drain && size > 0 && !sink->error)
        sink->error = sink->drain(sink, bytes, size);
    sink->offset += size;
}

int pmrt_flush(struct sink *sink)
{
    drain(sink, sink->buffer, sink->used);
    sink->used = 0;
    return sink->error;
}

uint8_t *pmrt_put_later(struct sink *sink, size_t size)
{
    if (size > sink->capacity - sink->used)
        pmrt_flush(sink);
    sink->used += size;
    return sink->buffer + sink->used - size;
}

void pmrt_put(struct sink *sink, const void *bytes, size_t size)
{
    if (size > sink->capacity / 2) {
        pmrt_flush(sink);
        drain(sink, bytes, size);
    } else if (size > 0) {
        __builtin_memcpy(pmrt_put_later(sink, size), bytes, size);
    }
}

void pmrt_put_repeated(struct sink *sink, uint8_t byte, size_t count)
{
    while (count > 0 && sink->capacity > 0) {
        const size_t part = count < sink->capacity ? count : sink->capacity;
        __builtin_memset(pmrt_put_later(sink, part), byte, part);
        count -= part;
    }
    sink->offset += count;
}

void pmrt_seek(struct sink *sink, uint64_t offset)
{
    if (offset == sink_position(sink))
        return;
    pmrt_flush(sink);
    sink->offset = offset;
}
