#include "count/codec/binary_ids.h"

struct error *binary_ids_read(struct cursor section, struct profile *profile)
{
    while (cursor_left(&section)) {
        const size_t offset = section.offset;
        const struct span id = cursor_take(&section, cursor_u64(&section));
        TRY(cursor_check(&section, "a binary id"));
        if (id.size == 0)
            return malformed_at(offset, "a binary id is empty");
        /* The first runtimes to write ids left out the padding. */
        cursor_take(&section, MIN(-id.size % 8, cursor_left(&section)));
        const struct span copy = arena_copy_span(&profile->arena, id);
        TRY_ALLOC(copy.data && vector_push(&profile->binary_ids, copy));
    }
    return NULL;
}

void binary_ids_write(struct buffer *out, const struct profile *profile)
{
    vector_for_each(id, &profile->binary_ids) {
        buffer_u64(out, id->size);
        buffer_span(out, *id);
        buffer_zeros(out, -id->size % 8);
    }
}
