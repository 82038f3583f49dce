#include "count/codec/text_write.h"

static void write_number(struct buffer *out, const char *before, uint64_t number)
{
    buffer_text(out, before);
    buffer_decimal(out, number);
    buffer_char(out, '\n');
}

static void write_bitmap(struct buffer *out, const struct function *function)
{
    write_number(out, "# Num Bitmap Bytes:\n$", function->bitmap_size);
    buffer_text(out, "# Bitmap Byte Values:\n");
    for (uint32_t i = 0; i < function->bitmap_size; i++)
        buffer_printf(out, "0x%x\n", function->bitmap[i]);
    buffer_char(out, '\n');
}

static void write_site(struct buffer *out, const struct value_site *site, enum value_kind kind,
                       const struct symbols *names)
{
    write_number(out, "", site->count);
    for (uint32_t i = 0; i < site->count; i++) {
        if (kind == VALUE_MEMOP_SIZE) {
            buffer_decimal(out, site->items[i].value);
        } else {
            const struct symbol *const target = symbols_find(names, site->items[i].value);
            buffer_span(out, target ? target->name : SPAN(TEXT_UNKNOWN_TARGET));
        }
        write_number(out, ":", site->items[i].count);
    }
}

static void write_values(struct buffer *out, const struct function *function,
                         const struct symbols *names)
{
    static const char *const headings[VALUE_KIND_COUNT] = {
        [VALUE_CALL_TARGET] = "# ValueKind = IPVK_IndirectCallTarget:\n",
        [VALUE_MEMOP_SIZE] = "# ValueKind = IPVK_MemOPSize:\n",
        [VALUE_VTABLE] = "# ValueKind = IPVK_VTableTarget:\n",
    };
    unsigned kind_count = 0;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        kind_count += function->site_counts[kind] > 0;
    write_number(out, "# Num Value Kinds:\n", kind_count);
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        if (function->site_counts[kind] == 0)
            continue;
        write_number(out, headings[kind], kind);
        write_number(out, "# NumValueSites:\n", function->site_counts[kind]);
        for (size_t i = 0; i < function->site_counts[kind]; i++)
            write_site(out, function_site(function, kind, i), kind, names);
    }
}

void text_write_function(struct buffer *out, const struct function *function,
                         const struct symbols *names)
{
    buffer_span(out, function->name);
    write_number(out, "\n# Func Hash:\n", function->hash);
    write_number(out, "# Num Counters:\n", function->counter_count);
    buffer_text(out, "# Counter Values:\n");
    for (uint32_t i = 0; i < function->counter_count; i++)
        write_number(out, "", function->counters[i]);
    if (function->bitmap_size)
        write_bitmap(out, function);
    if (function_site_count(function))
        write_values(out, function, names);
    buffer_char(out, '\n');
}

static void write_traces(struct buffer *out, const struct trace_set *traces,
                         const struct symbols *names)
{
    write_number(out, ":temporal_prof_traces\n# Num Temporal Profile Traces:\n",
                 traces->kept.count);
    write_number(out, "# Temporal Profile Trace Stream Size:\n", traces->seen);
    vector_for_each(trace, &traces->kept) {
        write_number(out, "# Weight:\n", trace->weight);
        for (size_t i = 0; i < trace->length; i++) {
            const struct symbol *const function = symbols_find(names, trace->functions[i]);
            if (function)
                buffer_span(out, function->name);
            buffer_char(out, ',');
        }
        buffer_char(out, '\n');
    }
    buffer_char(out, '\n');
}

void text_write(struct buffer *out, const struct profile *profile, const struct symbols *names)
{
    const uint64_t variant = profile->variant;
    if (variant & VARIANT_CONTEXT_SENSITIVE)
        buffer_text(out, "# CSIR level Instrumentation Flag\n:csir\n");
    else if (variant & VARIANT_IR)
        buffer_text(out, "# IR level Instrumentation Flag\n:ir\n");
    if (variant & VARIANT_ENTRY_FIRST)
        buffer_text(out, "# Always instrument the function entry block\n:entry_first\n");
    if (variant & VARIANT_LOOP_ENTRIES)
        buffer_text(out, "# Always instrument the loop entry blocks\n:instrument_loop_entries\n");
    if (variant & VARIANT_BYTE_COVERAGE)
        buffer_text(out, "# Instrument block coverage\n:single_byte_coverage\n");
    if (variant & VARIANT_TEMPORAL)
        write_traces(out, &profile->traces, names);
    vector_for_each(function, &profile->functions)
        text_write_function(out, function, names);
}

/* What keeps a name from standing at the start of a line, or NULL. */
static const char *fault_of(struct span name)
{
    for (size_t i = 0; i < name.size; i++)
        if ((uint8_t)name.data[i] < ' ' && name.data[i] != '\t' && name.data[i] != '\1' &&
            name.data[i] != '\33')
            return "has a line break or another control character";
    if (span_trim(name).size != name.size || span_starts_with(name, SPAN("\xef\xbb\xbf")))
        return "starts or ends with white space";
    return !name.size || name.data[0] == '#' ? "would be read as a comment" : NULL;
}

static const char *fault_of_function(struct span name, bool is_first)
{
    uint64_t number;
    if (span_to_u64(span_trim(span_from(name, span_starts_with(name, SPAN("$")))), 0, &number))
        return "would be read as a number";
    if (is_first && span_starts_with(name, SPAN(":")))
        return "would be read as a directive";
    return fault_of(name);
}

static struct error *refuse(struct span name, const char *fault)
{
    if (!fault)
        return NULL;
    return error_note(error_new(ERROR_UNSUPPORTED, "text cannot hold the name '%.*s', which %s",
                                SPAN_ARGS(name), fault),
                      "write an indexed profile, or leave that function out with --no-function");
}

static struct error *check_targets(const struct function *function, enum value_kind kind,
                                   const struct symbols *names)
{
    for (size_t i = 0; i < function->site_counts[kind]; i++) {
        const struct value_site *const site = function_site(function, kind, i);
        for (uint32_t j = 0; j < site->count; j++) {
            const struct symbol *const target = symbols_find(names, site->items[j].value);
            if (target)
                TRY(refuse(target->name, span_equal(target->name, SPAN(TEXT_UNKNOWN_TARGET))
                                             ? "stands for an unknown target"
                                             : fault_of(target->name)));
        }
    }
    return NULL;
}

struct error *text_check_names(const struct profile *profile, const struct symbols *names)
{
    vector_for_each(function, &profile->functions) {
        TRY(refuse(function->name,
                   fault_of_function(function->name, function == profile->functions.items)));
        TRY(check_targets(function, VALUE_CALL_TARGET, names));
        TRY(check_targets(function, VALUE_VTABLE, names));
    }
    vector_for_each(trace, &profile->traces.kept) {
        for (size_t i = 0; i < trace->length; i++) {
            const struct symbol *const function = symbols_find(names, trace->functions[i]);
            if (function && span_contains(function->name, SPAN(",")))
                return refuse(function->name, "has a comma, the separator within a trace");
        }
    }
    return NULL;
}
