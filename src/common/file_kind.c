#include "common/file_kind.h"

#include "base/number.h"
#include "format/raw.h"

static const struct {
    const char *magic;
    enum file_kind kind;
} magics[] = {
    {"\x81rforpl\xff", FILE_RAW},
    {"\x81Rforpl\xff", FILE_RAW},
    {"\xfflprofi\x81", FILE_INDEXED},
    {"\xfflprofr\x81", FILE_RAW},
    {"\xfflprofR\x81", FILE_RAW},
    {"\x81rforpm\xff", FILE_HEAP_RAW},
    {"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8", FILE_SAMPLE_BINARY},
    {"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8", FILE_SAMPLE_BINARY},
    {"adcg*704", FILE_SAMPLE_BINARY},
    {"\177ELF", FILE_ELF},
    {"\x1f\x8b", FILE_GZIP},
    {"PERFILE2", FILE_PERF_DATA},
    {"2ELIFREP", FILE_PERF_DATA},
};

static bool starts_like(struct span contents, struct span magic)
{
    const bool may_be_cut = (unsigned char)magic.data[0] >= 0x80;
    return span_starts_with(contents, magic) || (may_be_cut && span_starts_with(magic, contents));
}

static bool is_text(struct span start)
{
    if (span_starts_with(start, SPAN("\xff\xfe")) || span_starts_with(start, SPAN("\xfe\xff")))
        return true; /* UTF-16, which the text readers refuse by name */
    for (size_t i = 0; i < start.size; i++)
        if ((unsigned char)start.data[i] < '\t' && start.data[i] != '\1')
            return false;
    return true;
}

enum file_kind file_kind_of(struct span contents)
{
    if (contents.size == 0)
        return FILE_EMPTY;
    for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
        if (starts_like(contents, span_of(magics[i].magic)))
            return magics[i].kind;
    const struct span start = span_slice(contents, 0, MIN(contents.size, 128));
    if (is_text(start))
        return FILE_TEXT;
    if (span_starts_with(start, SPAN("adcg")) || span_starts_with(start, SPAN("oncg")))
        return FILE_GCOV;
    return start.size >= 8 && load_u64(start.data) == 0 ? FILE_ZEROS : FILE_UNKNOWN;
}

const char *file_kind_name(enum file_kind kind)
{
    static const char *const names[] = {
        [FILE_EMPTY] = "an empty file",
        [FILE_RAW] = "a raw profile",
        [FILE_INDEXED] = "an indexed profile",
        [FILE_TEXT] = "text",
        [FILE_HEAP_RAW] = "a raw heap profile",
        [FILE_SAMPLE_BINARY] = "a sample profile",
        [FILE_ELF] = "an ELF binary",
        [FILE_GZIP] = "a gzip archive",
        [FILE_GCOV] = "a gcov file",
        [FILE_PERF_DATA] = "a perf.data recording",
        [FILE_ZEROS] = "a file that starts with zeros",
        [FILE_UNKNOWN] = "data in an unrecognized format",
    };
    return names[kind];
}

uint64_t file_version_word(struct span contents)
{
    const enum file_kind kind = file_kind_of(contents);
    if (contents.size < 16 || (kind != FILE_RAW && kind != FILE_INDEXED))
        return 0;
    const bool big_endian = kind == FILE_RAW && contents.data[0] == '\xff';
    return load_uint(contents.data + 8, 8, big_endian);
}

unsigned file_format_version(struct span contents)
{
    return (unsigned)(file_version_word(contents) & ~VARIANT_MASK);
}
