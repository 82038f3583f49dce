/* The table of an extensible sample profile's sections, in LLVM's words. */
#include "sample/report/show.h"

#include <inttypes.h>

static const char *const section_names[] = {
    [0] = "InvalidSection",
    [SAMPLE_SECTION_SUMMARY] = "ProfileSummarySection",
    [SAMPLE_SECTION_NAMES] = "NameTableSection",
    [SAMPLE_SECTION_SYMBOLS] = "ProfileSymbolListSection",
    [SAMPLE_SECTION_OFFSETS] = "FuncOffsetTableSection",
    [SAMPLE_SECTION_METADATA] = "FunctionMetadata",
    [SAMPLE_SECTION_CONTEXTS] = "CSNameTableSection",
    [SAMPLE_SECTION_FUNCTIONS] = "LBRProfileSection",
};

static const struct flag_name {
    const char *name;
    uint64_t type; /* 0 for any */
    uint64_t flag;
    uint64_t unless;
} flag_names[] = {
    {"compressed", 0, SAMPLE_FLAG_COMPRESSED, 0},
    {"flat", 0, SAMPLE_FLAG_FLAT, 0},
    {"fixlenmd5", SAMPLE_SECTION_NAMES, SAMPLE_NAMES_FIXED_MD5, 0},
    {"md5", SAMPLE_SECTION_NAMES, SAMPLE_NAMES_MD5, SAMPLE_NAMES_FIXED_MD5},
    {"uniq", SAMPLE_SECTION_NAMES, SAMPLE_NAMES_UNIQUE, 0},
    {"partial", SAMPLE_SECTION_SUMMARY, SAMPLE_SUMMARY_PARTIAL, 0},
    {"context", SAMPLE_SECTION_SUMMARY, SAMPLE_SUMMARY_CONTEXTS, 0},
    {"preInlined", SAMPLE_SECTION_SUMMARY, SAMPLE_SUMMARY_PREINLINED, 0},
    {"fs-discriminator", SAMPLE_SECTION_SUMMARY, SAMPLE_SUMMARY_FLOW_SENSITIVE, 0},
    {"ordered", SAMPLE_SECTION_OFFSETS, SAMPLE_OFFSETS_BY_CONTEXT, 0},
    {"probe", SAMPLE_SECTION_METADATA, SAMPLE_METADATA_CHECKSUMS, 0},
    {"attr", SAMPLE_SECTION_METADATA, SAMPLE_METADATA_ATTRIBUTES, 0},
};

static void show_section(const struct sample_section *section, struct buffer *out)
{
    const char *const name =
        section->type < ARRAY_SIZE(section_names) ? section_names[section->type] : NULL;
    buffer_printf(out, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {",
                  name ?: "UnknownSection", section->offset, section->size);
    const char *separator = "";
    for (size_t i = 0; i < ARRAY_SIZE(flag_names); i++) {
        const struct flag_name *const flag = &flag_names[i];
        if ((!flag->type || flag->type == section->type) &&
            (section->flags & (flag->flag | flag->unless)) == flag->flag) {
            buffer_printf(out, "%s%s", separator, flag->name);
            separator = ",";
        }
    }
    buffer_text(out, "}\n");
}

struct error *sample_show_sections(struct span contents, struct buffer *out)
{
    AUTO(sample_sections) sections = {0};
    TRY(sample_sections_read(contents, &sections));
    uint64_t total = 0;
    vector_for_each(section, &sections.list) {
        show_section(section, out);
        total += section->size;
    }
    buffer_printf(out, "Header Size: %zu\nTotal Sections Size: %" PRIu64 "\nFile Size: %zu\n",
                  sections.header_size, total, contents.size);
    return buffer_check(out);
}
