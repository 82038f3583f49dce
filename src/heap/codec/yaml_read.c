#include "heap/codec/yaml_read.h"

#include "base/lines.h"
#include "heap/codec/listing.h"
#include "heap/codec/yaml_input.h"

#include <inttypes.h>

#define SHAPE(what, keys, required, read) \
    (&(const struct yaml_shape){what, keys, ARRAY_SIZE(keys), required, read})

/* What `show --memory` starts with for a raw profile. */
static const char raw_key[] = "MemprofProfile";

struct allocation {
    uint32_t stack;
    uint32_t fields;
    struct heap_block block;
};

/* Keys come in any order, so a record or a sampled datum is gathered before it is added. */
struct reading {
    struct heap_profile *profile;
    struct heap_listing listing;
    uint64_t guid;
    VECTOR(struct allocation) allocations;
    VECTOR(struct heap_call_site) calls;
    VECTOR(uint32_t) frames;
    struct heap_datum sampled;
    VECTOR(struct heap_datum) locations;
};

static void reading_destroy(struct reading *reading)
{
    heap_listing_destroy(&reading->listing);
    vector_destroy(&reading->allocations);
    vector_for_each(call, &reading->calls)
        vector_destroy(&call->callees);
    vector_destroy(&reading->calls);
    vector_destroy(&reading->frames);
    vector_destroy(&reading->locations);
}

static struct error *read_guid(struct yaml_input *in, uint64_t *guid)
{
    struct span text;
    TRY(yaml_peek_scalar(in, &text));
    if (span_starts_with(text, SPAN("0x")) || span_starts_with(text, SPAN("0X")))
        return yaml_read_number(in, UINT64_MAX, guid);
    if (strspn(text.data, "0123456789") == text.size)
        return yaml_locate(in, error_new(ERROR_MALFORMED,
                                         "'%.*s' is neither a function's name nor a GUID in hex",
                                         SPAN_ARGS(text)));
    *guid = heap_guid(text);
    return yaml_skip_scalar(in);
}

static struct error *read_frame_value(struct yaml_input *in, size_t key, void *context)
{
    struct heap_frame *const frame = context;
    if (key == 0)
        return read_guid(in, &frame->guid);
    if (key == 3)
        return yaml_read_bool(in, &frame->is_inline);
    return yaml_read_u32(in, key == 1 ? &frame->line_offset : &frame->column);
}

static struct error *read_frame(struct yaml_input *in, void *context)
{
    static const char *const keys[] = {"Function", "LineOffset", "Column", "IsInlineFrame"};
    struct reading *const reading = context;
    struct heap_frame frame = {0};
    uint32_t index;
    TRY(yaml_read_mapping(in, SHAPE("a frame", keys, 4, read_frame_value), &frame));
    TRY(heap_frame_add(&reading->profile->stacks, &frame, &index));
    TRY_ALLOC(vector_push(&reading->frames, index));
    return NULL;
}

static struct error *read_stack(struct yaml_input *in, struct reading *reading, uint32_t *stack)
{
    reading->frames.count = 0;
    TRY(yaml_read_list(in, read_frame, reading));
    return yaml_locate(in, heap_stack_push_all(&reading->profile->stacks, stack,
                                               reading->frames.items, reading->frames.count));
}

static struct error *read_block_value(struct yaml_input *in, size_t key, void *context)
{
    struct allocation *const allocation = context;
    const struct heap_field *const field = heap_field_at(key);
    uint64_t value;
    TRY(yaml_read_number(in, heap_field_clamp(field, UINT64_MAX), &value));
    heap_field_set(&allocation->block, field, value);
    allocation->fields |= UINT32_C(1) << key;
    return NULL;
}

static struct error *read_allocation_value(struct yaml_input *in, size_t key, void *context)
{
#define X(member, name, ...) #name,
    static const char *const keys[] = {HEAP_BLOCK_FIELDS(X)};
#undef X
    struct reading *const reading = context;
    struct allocation *const last = &reading->allocations.items[reading->allocations.count - 1];
    if (key == 0)
        return read_stack(in, reading, &last->stack);
    return yaml_read_mapping(in, SHAPE("an info block", keys, 0, read_block_value), last);
}

static struct error *read_allocation(struct yaml_input *in, void *context)
{
    static const char *const keys[] = {"Callstack", "MemInfoBlock"};
    struct reading *const reading = context;
    TRY_ALLOC(vector_push(&reading->allocations, (struct allocation){0}));
    return yaml_read_mapping(in, SHAPE("an allocation site", keys, 2, read_allocation_value),
                             reading);
}

static struct error *read_callee(struct yaml_input *in, void *context)
{
    struct heap_call_site *const call = context;
    uint64_t guid;
    TRY(read_guid(in, &guid));
    TRY_ALLOC(vector_push(&call->callees, guid));
    return NULL;
}

static struct error *read_call_value(struct yaml_input *in, size_t key, void *context)
{
    struct reading *const reading = context;
    struct heap_call_site *const last = &reading->calls.items[reading->calls.count - 1];
    return key == 0 ? read_stack(in, reading, &last->stack) : yaml_read_list(in, read_callee, last);
}

static struct error *read_call(struct yaml_input *in, void *context)
{
    static const char *const keys[] = {"Frames", "CalleeGuids"};
    struct reading *const reading = context;
    TRY_ALLOC(vector_push(&reading->calls, (struct heap_call_site){0}));
    return yaml_read_mapping(in, SHAPE("a call site", keys, 1, read_call_value), reading);
}

static struct error *read_record_value(struct yaml_input *in, size_t key, void *context)
{
    struct reading *const reading = context;
    if (key != 0)
        return yaml_read_list(in, key == 1 ? read_allocation : read_call, reading);
    const size_t line = in->event.start_mark.line + 1;
    size_t other;
    TRY(read_guid(in, &reading->guid));
    if (map_find(&reading->profile->record_map, reading->guid, &other))
        return error_new(ERROR_MALFORMED, "line %zu: a second record for GUID 0x%" PRIx64, line,
                         reading->guid);
    return NULL;
}

static struct error *read_record(struct yaml_input *in, void *context)
{
    static const char *const keys[] = {"GUID", "AllocSites", "CallSites"};
    struct reading *const reading = context;
    reading->allocations.count = 0;
    TRY(yaml_read_mapping(in, SHAPE("a record", keys, 1, read_record_value), reading));
    struct heap_record *record;
    TRY(heap_record_add(reading->profile, reading->guid, &record));
    vector_for_each(allocation, &reading->allocations) {
        TRY(heap_listing_add(&reading->listing, record, allocation->stack, &allocation->block));
        reading->profile->origin.missing_fields |= HEAP_ALL_FIELDS & ~allocation->fields;
    }
    vector_for_each(call, &reading->calls)
        TRY_ALLOC(vector_push(&record->calls, TAKE(*call)));
    reading->calls.count = 0;
    return NULL;
}

static struct error *read_string(struct yaml_input *in, struct reading *reading, struct span *copy)
{
    TRY(yaml_peek_scalar(in, copy));
    TRY_ALLOC((*copy = arena_copy_span(&reading->profile->data_access.arena, *copy)).data);
    return yaml_skip_scalar(in);
}

static struct error *read_symbol(struct yaml_input *in, struct reading *reading, struct span *name)
{
    if (in->event.type == YAML_SCALAR_EVENT && !in->event.data.scalar.length)
        return yaml_locate(in, error_new(ERROR_MALFORMED, "a symbol's name is empty"));
    TRY(read_string(in, reading, name));
    *name = heap_canonical_symbol(*name);
    return NULL;
}

static struct error *read_location_value(struct yaml_input *in, size_t key, void *context)
{
    struct reading *const reading = context;
    struct heap_datum *const last = &reading->locations.items[reading->locations.count - 1];
    return key == 0 ? read_string(in, reading, &last->file) : yaml_read_u32(in, &last->line);
}

static struct error *read_location(struct yaml_input *in, void *context)
{
    static const char *const keys[] = {"FileName", "Line"};
    struct reading *const reading = context;
    TRY_ALLOC(vector_push(&reading->locations,
                          (struct heap_datum){.kind = HEAP_DATUM_LOCATION, .file = SPAN("")}));
    return yaml_read_mapping(in, SHAPE("a location", keys, 0, read_location_value), reading);
}

static struct error *read_sampled_value(struct yaml_input *in, size_t key, void *context)
{
    struct reading *const reading = context;
    struct heap_datum *const sampled = &reading->sampled;
    if (key == 1)
        return read_symbol(in, reading, &sampled->symbol);
    if (key == 3)
        return yaml_read_list(in, read_location, reading);
    return yaml_read_number(in, UINT64_MAX, key == 0 ? &sampled->count : &sampled->hash);
}

static struct error *read_sampled(struct yaml_input *in, void *context)
{
    static const char *const keys[] = {"AccessCount", "Symbol", "Hash", "Locations"};
    struct reading *const reading = context;
    struct heap_data_access *const access = &reading->profile->data_access;
    reading->sampled = (struct heap_datum){.kind = HEAP_DATUM_SAMPLED};
    reading->locations.count = 0;
    TRY(yaml_read_mapping(in, SHAPE("a sampled record", keys, 1, read_sampled_value), reading));
    if (reading->sampled.symbol.size)
        reading->sampled.hash = 0;
    TRY_ALLOC(vector_push(&access->data, reading->sampled));
    vector_for_each(location, &reading->locations) {
        location->symbol = reading->sampled.symbol;
        location->hash = reading->sampled.hash;
        TRY_ALLOC(vector_push(&access->data, *location));
    }
    return NULL;
}

static struct error *read_cold_symbol(struct yaml_input *in, void *context)
{
    struct reading *const reading = context;
    struct heap_datum datum = {.kind = HEAP_DATUM_COLD};
    TRY(read_symbol(in, reading, &datum.symbol));
    TRY_ALLOC(vector_push(&reading->profile->data_access.data, datum));
    return NULL;
}

static struct error *read_cold_literal(struct yaml_input *in, void *context)
{
    struct reading *const reading = context;
    struct heap_datum datum = {.kind = HEAP_DATUM_COLD};
    TRY(yaml_read_number(in, UINT64_MAX, &datum.hash));
    TRY_ALLOC(vector_push(&reading->profile->data_access.data, datum));
    return NULL;
}

static struct error *read_data_access_value(struct yaml_input *in, size_t key, void *context)
{
    static yaml_item_reader *const readers[] = {read_sampled, read_cold_symbol, read_cold_literal};
    return yaml_read_list(in, readers[key], context);
}

static struct error *read_profile_value(struct yaml_input *in, size_t key, void *context)
{
    static const char *const keys[] = {"SampledRecords", "KnownColdSymbols", "KnownColdStrHashes"};
    if (key == 0)
        return yaml_read_list(in, read_record, context);
    return yaml_read_mapping(in, SHAPE("the data access profile", keys, 0, read_data_access_value),
                             context);
}

static const char *const profile_keys[] = {"HeapProfileRecords", "DataAccessProfiles"};

static bool opens_document(struct span line)
{
    return span_starts_with(line, SPAN("---")) || span_starts_with(line, SPAN("%YAML "));
}

/* What stands before the first colon of the first line that is more than a document marker. */
static struct span first_key(struct span file, bool *has_marker)
{
    struct lines lines;
    struct span line = SPAN(""), key;
    struct error *const error = lines_open(&lines, span_slice(file, 0, MIN(file.size, 65536U)));
    *has_marker = false;
    while (!error && lines_next_content(&lines, &line) && opens_document(line))
        *has_marker = true;
    error_free(error);
    return span_cut(&line, ':', &key) ? span_trim(key) : SPAN("");
}

bool heap_yaml_recognize(struct span file)
{
    bool has_marker;
    const struct span key = first_key(file, &has_marker);
    return has_marker || span_equal_ignoring_case(key, profile_keys[0]) ||
           span_equal_ignoring_case(key, profile_keys[1]) || span_equal_ignoring_case(key, raw_key);
}

/* Combining also sorts, so a list without repeats is left as it was written. */
static struct error *combine_repeats(struct heap_data_access *access)
{
    AUTO(heap_data_access) combined = {0};
    vector_for_each(datum, &access->data)
        TRY_ALLOC(vector_push(&combined.data, *datum));
    heap_data_access_combine(&combined);
    if (combined.data.count < access->data.count)
        heap_data_access_combine(access);
    return NULL;
}

struct error *heap_yaml_read(struct span file, struct heap_profile *profile)
{
    bool has_marker;
    if (span_equal_ignoring_case(first_key(file, &has_marker), raw_key))
        return error_note(
            error_new(ERROR_UNSUPPORTED, "the listing of a raw heap profile cannot be read back"),
            "pass the raw profile itself, or the listing of an indexed one");
    AUTO(reading) reading = {.profile = profile, .listing.profile = profile};
    profile->origin.runs = 1;
    TRY(yaml_read_document(file, SHAPE("a heap profile", profile_keys, 0, read_profile_value),
                           &reading));
    return combine_repeats(&profile->data_access);
}
