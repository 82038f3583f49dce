/*
 * The report as pprof's gzipped protocol buffer. A message is a run of fields, each a tag and then
 * a number or a counted run of bytes, so writing one takes no library.
 *
 * A sample is a list of locations, and a location is the inline chain of one address. Here a chain
 * is a stack in a tree of its own, whose number serves as the location's id. Each frame has a
 * function of its own, since pprof merges equal ones on reading.
 */
#include "base/zlib.h"
#include "heap/report/report.h"

/* The field numbers of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION = 10,
    PROFILE_DEFAULT_TYPE = 14,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    ANY_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_SYMBOL = 3,
    FUNCTION_FILE = 4,
};

/* Where Go's heap profiles have a name for a metric, it is theirs, so pprof's shortcuts work. */
static const char *const type_names[HEAP_METRIC_COUNT] = {
    [HEAP_BYTES] = "alloc_space",
    [HEAP_COUNT] = "alloc_objects",
    [HEAP_PEAK] = "peak_space",
    [HEAP_LEAKS] = "inuse_space",
    [HEAP_SHORT_LIVED] = "short_lived_objects",
    [HEAP_COLD] = "cold_space",
    [HEAP_LOST] = "lost_space",
    [HEAP_MAPPED] = "mapped_space",
    [HEAP_GROWTH] = "growth_space_per_second",
    [HEAP_LEAKED_BLOCKS] = "inuse_objects",
    [HEAP_LOST_BLOCKS] = "lost_objects",
};

struct encoder {
    const struct heap_ranking *ranking;
    struct buffer profile, message, part; /* each is built up, and then nested in the one before */
    struct map strings;                   /* by address */
    struct map chain_map;
    VECTOR(struct heap_stack_node) chains; /* chain N is at N - 1 */
    uint32_t *chain_of;                    /* of each stack's innermost frame */
};

static void encoder_destroy(struct encoder *encoder)
{
    buffer_destroy(&encoder->profile);
    buffer_destroy(&encoder->message);
    buffer_destroy(&encoder->part);
    map_destroy(&encoder->strings);
    map_destroy(&encoder->chain_map);
    vector_destroy(&encoder->chains);
    free(encoder->chain_of);
}

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_uleb128(out, field << 3);
    buffer_uleb128(out, value);
}

static void put_bytes(struct buffer *out, unsigned field, struct span bytes)
{
    buffer_uleb128(out, field << 3 | 2);
    buffer_uleb128(out, bytes.size);
    buffer_span(out, bytes);
}

static void nest(struct buffer *out, unsigned field, struct buffer *inner)
{
    put_bytes(out, field, buffer_contents(inner));
    out->failed |= inner->failed;
    inner->size = 0;
}

/* The index of a string, which joins the table if it is new. Index 0 is "", and stands for NULL. */
static uint64_t string_index(struct encoder *encoder, const char *text)
{
    size_t index = 0;
    if (text && !map_find(&encoder->strings, (uintptr_t)text, &index)) {
        index = encoder->strings.count + 1;
        encoder->profile.failed |= !map_add(&encoder->strings, (uintptr_t)text, index);
        put_bytes(&encoder->profile, PROFILE_STRING, span_of(text));
    }
    return index;
}

static void put_header(struct encoder *encoder, const char *title)
{
    const struct heap_ranking *const ranking = encoder->ranking;
    put_bytes(&encoder->profile, PROFILE_STRING, SPAN(""));
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        if (!heap_ranking_has_metric(ranking, metric))
            continue;
        put_number(&encoder->message, TYPE_NAME, string_index(encoder, type_names[metric]));
        put_number(&encoder->message, TYPE_UNIT,
                   string_index(encoder, heap_metrics[metric].in_bytes ? "bytes" : "count"));
        nest(&encoder->profile, PROFILE_SAMPLE_TYPE, &encoder->message);
    }
    put_number(&encoder->profile, PROFILE_DEFAULT_TYPE,
               string_index(encoder, type_names[ranking->options.metric]));
    put_number(&encoder->profile, PROFILE_DURATION, ranking->profile.origin.duration * 1000000);

    /* One mapping that has all its names keeps pprof from looking for binaries. */
    put_number(&encoder->message, ANY_ID, 1);
    put_number(&encoder->message, MAPPING_FILE, string_index(encoder, title));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(&encoder->message, field, true);
    nest(&encoder->profile, PROFILE_MAPPING, &encoder->message);
}

static void put_function(struct encoder *encoder, size_t index)
{
    const struct heap_frame *const frame = &encoder->ranking->profile.stacks.frames.items[index];
    const char *const name = encoder->ranking->labels.items[index].name.data;
    put_number(&encoder->message, ANY_ID, index + 1);
    put_number(&encoder->message, FUNCTION_NAME, string_index(encoder, name));
    put_number(&encoder->message, FUNCTION_SYMBOL, string_index(encoder, frame->function));
    put_number(&encoder->message, FUNCTION_FILE, string_index(encoder, frame->file));
    nest(&encoder->profile, PROFILE_FUNCTION, &encoder->message);
}

static void put_location(struct encoder *encoder, uint32_t chain)
{
    put_number(&encoder->message, ANY_ID, chain);
    put_number(&encoder->message, LOCATION_MAPPING, 1);
    for (; chain; chain = encoder->chains.items[chain - 1].caller) {
        const uint32_t frame = encoder->chains.items[chain - 1].frame;
        put_number(&encoder->part, LINE_FUNCTION, frame + 1);
        put_number(&encoder->part, LINE_NUMBER,
                   encoder->ranking->profile.stacks.frames.items[frame].line);
        nest(&encoder->message, LOCATION_LINE, &encoder->part);
    }
    nest(&encoder->profile, PROFILE_LOCATION, &encoder->message);
}

static struct error *find_chains(struct encoder *encoder)
{
    const struct heap_stacks *const stacks = &encoder->ranking->profile.stacks;
    TRY_ALLOC(encoder->chain_of = calloc(stacks->nodes.count + 1, sizeof(uint32_t)));
    for (uint32_t stack = 1; stack <= stacks->nodes.count; stack++) {
        struct heap_stack_node link = {.frame = heap_stack_top_index(stacks, stack)};
        if (heap_stack_top(stacks, stack)->is_inline)
            link.caller = encoder->chain_of[heap_stack_caller(stacks, stack)];
        const uint64_t key = (uint64_t)link.caller << 32 | link.frame;
        size_t chain;
        if (!map_find(&encoder->chain_map, key, &chain)) {
            TRY_ALLOC(vector_push(&encoder->chains, link));
            TRY_ALLOC(map_add(&encoder->chain_map, key, chain = encoder->chains.count));
        }
        encoder->chain_of[stack] = (uint32_t)chain;
    }
    return NULL;
}

/* Values are signed, so what shrank in a comparison is negative. */
static void put_sample(struct encoder *encoder, const struct heap_entry *entry)
{
    const struct heap_stacks *const stacks = &encoder->ranking->profile.stacks;
    bool starts_chain = true;
    for (uint32_t s = entry->stack; s != HEAP_EMPTY_STACK; s = heap_stack_caller(stacks, s)) {
        if (starts_chain)
            buffer_uleb128(&encoder->part, encoder->chain_of[s]);
        starts_chain = !heap_stack_top(stacks, s)->is_inline;
    }
    nest(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++)
        if (heap_ranking_has_metric(encoder->ranking, metric))
            buffer_uleb128(&encoder->part, MIN(entry->now.of[metric], INT64_MAX) -
                                               MIN(entry->base.of[metric], INT64_MAX));
    nest(&encoder->message, SAMPLE_VALUES, &encoder->part);
    nest(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
}

struct error *heap_report_pprof(const struct heap_report *report, struct buffer *out)
{
    AUTO(encoder) encoder = {.ranking = report->ranking};
    TRY(find_chains(&encoder));
    put_header(&encoder, report->title);
    for (size_t i = 0; i < report->ranking->profile.stacks.frames.count; i++)
        put_function(&encoder, i);
    for (uint32_t chain = 1; chain <= encoder.chains.count; chain++)
        put_location(&encoder, chain);
    vector_for_each(entry, &report->ranking->entries)
        put_sample(&encoder, entry);
    TRY(buffer_check(&encoder.profile));
    return zlib_gzip(buffer_contents(&encoder.profile), 1, out);
}
