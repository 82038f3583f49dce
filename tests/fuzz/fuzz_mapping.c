/*
 * The mappings of several builds of one function, with two bytes of 0xfe between them. They are put
 * into a sound .covmapping file, whose MD5s would otherwise stop most mutations at the door.
 */
#include "base/hash.h"
#include "coverage_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span table = SPAN("\3\6\0\1x\1y\1z");
    AUTO(buffer) file = {0};
    buffer_span(&file, SPAN("llvmcovm\1\0\0\0\0\0\0\0\3\0\1\0f\40\0\0"));
    buffer_uint(&file, 0, 4);
    buffer_uint(&file, table.size, 4);
    buffer_uint(&file, 0, 4);
    buffer_uint(&file, 4, 4);
    buffer_span(&file, table);
    struct span rest = {(const char *)data, size};
    for (uint64_t build = 0; rest.size; build++) {
        const char *const end = memmem(rest.data, rest.size, "\xfe\xfe", 2);
        const size_t length = end ? (size_t)(end - rest.data) : rest.size;
        buffer_align(&file, 8);
        buffer_u64(&file, name_md5(SPAN("f")));
        buffer_uint(&file, length, 4);
        buffer_u64(&file, build / 2);
        buffer_u64(&file, name_md5(table));
        buffer_bytes(&file, rest.data, length);
        rest = span_from(rest, end ? length + 2 : length);
    }
    check_coverage(buffer_contents(&file));
    return 0;
}
