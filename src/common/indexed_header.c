#include "common/indexed_header.h"

#include "format/counts.h"

#include <inttypes.h>

struct error *indexed_header_take(struct cursor *in, struct indexed_header *header)
{
    const uint64_t magic = cursor_u64(in);
    const uint64_t word = cursor_u64(in);
    TRY(cursor_check(in, "the header"));
    if (magic != INDEXED_MAGIC)
        return error_new(ERROR_UNSUPPORTED, "not an indexed profile");
    *header = (struct indexed_header){(unsigned)(word & ~VARIANT_MASK), word & VARIANT_MASK, {0}};
    if (header->version < INDEXED_VERSION_FIRST || header->version > INDEXED_VERSION_LAST)
        return error_note(error_new(ERROR_UNSUPPORTED,
                                    "indexed profile version %u is not one of %d to %d",
                                    header->version, INDEXED_VERSION_FIRST, INDEXED_VERSION_LAST),
                          "'llvm-profdata merge --text' of that release converts it");
    if (header->variant & ~VARIANT_KNOWN)
        return error_new(ERROR_UNSUPPORTED, "unknown kind of instrumentation: flags %#" PRIx64,
                         header->variant & ~VARIANT_KNOWN);

    cursor_u64(in); /* once the largest function count */
    const size_t offset = in->offset;
    if (cursor_u64(in) != 0)
        return malformed_at(offset, "the names are not hashed with MD5");
    for (unsigned i = 0; i < indexed_section_count(header->version); i++)
        header->offsets[i] = cursor_u64(in);
    if (!(header->variant & VARIANT_HEAP))
        header->offsets[INDEXED_SECTION_HEAP] = 0;
    if (!(header->variant & VARIANT_TEMPORAL))
        header->offsets[INDEXED_SECTION_TRACES] = 0;
    return cursor_check(in, "the header");
}

bool indexed_has_heap_data(struct span file)
{
    return file.size >= 16 && load_u64(file.data + 8) & VARIANT_HEAP;
}
