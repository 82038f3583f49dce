#include "count/report/probes.h"

#include "output/yaml_text.h"

#include <inttypes.h>

static int compare_names(const void *a, const void *b)
{
    return span_compare(*(const struct span *)a, *(const struct span *)b);
}

static struct error *print_names(const struct probe_table *table, struct buffer *out)
{
    AUTO_VECTOR(struct span) names = {0};
    vector_for_each(probe, &table->probes)
        TRY_ALLOC(vector_push(&names, probe->symbol.name));
    vector_sort(&names, compare_names);
    vector_for_each(name, &names) {
        if (name > names.items && span_equal(*name, name[-1]))
            continue;
        buffer_span(out, *name);
        buffer_char(out, '\n');
    }
    return NULL;
}

struct error *probes_report_text(const struct probe_table *table,
                                 struct probes_text_options options, struct buffer *out)
{
    if (options.names)
        TRY(print_names(table, out));
    if (options.section_size)
        buffer_printf(out, "Counters section size: 0x%" PRIx64 " bytes\n", table->counters.size);
    buffer_printf(out, "Found %zu functions\n", table->probes.count);
    return NULL;
}

static void print_field(const char *key, struct span text, struct buffer *out)
{
    buffer_text(out, key);
    yaml_string(out, text);
    buffer_char(out, '\n');
}

void probes_report_yaml(const struct probe_table *table, struct buffer *out)
{
    buffer_text(out, "---\nProbes:\n");
    for (size_t i = 0; i < table->probes.count; i++) {
        const struct raw_function *const probe = &table->probes.items[i];
        const struct probe_source *const source = &table->sources.items[i];
        print_field("  - Function Name:   ", probe->symbol.name, out);
        if (source->linkage_name)
            print_field("    Linkage Name:    ", span_of(source->linkage_name), out);
        buffer_printf(out,
                      "    CFG Hash:        0x%" PRIX64 "\n    Counter Offset:  0x%" PRIX64 "\n"
                      "    Num Counters:    %" PRIu32 "\n",
                      probe->hash, probe->counter_offset, probe->counter_count);
        if (source->file)
            print_field("    File:            ", span_of(source->file), out);
        if (source->line)
            buffer_printf(out, "    Line:            %" PRIu64 "\n", source->line);
    }
    buffer_text(out, "...\n");
}
