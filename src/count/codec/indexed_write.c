/*
 * Every size is known beforehand, so the writer first places each function, and then threads fill
 * in the functions and the summaries side by side.
 */
#include "count/codec/indexed_write.h"

#include "base/parallel.h"
#include "common/indexed_table.h"
#include "common/summary.h"
#include "count/codec/binary_ids.h"
#include "count/codec/name_section.h"
#include "count/codec/value_block.h"
#include "count/model/hashes.h"
#include "format/indexed.h"

enum {
    OFFSETS_IN_HEADER = 32,
    SUMMARY_SIZE = 8 * (2 + INDEXED_SUMMARY_FIELD_COUNT + 3 * SUMMARY_DEFAULT_CUTOFF_COUNT),
    ENTRY_HEADER_SIZE = 24,
    ENTRIES_PER_TASK = 4096,
    LOOKAHEAD = 16,
};

struct writer {
    const struct profile *profile;
    const struct profile *stored; /* the functions to write: the profile's, with any copies */
    unsigned version;
    enum value_kind kind_count;
    struct buffer *out;
    struct indexed_table table;
    size_t *offsets; /* of each entry */
    size_t summaries_offset;
    size_t summary_count;
};

static void writer_destroy(struct writer *writer)
{
    indexed_table_destroy(&writer->table);
    free(writer->offsets);
}

static char *put_u64(char *out, uint64_t value)
{
    store_u64(out, value);
    return out + 8;
}

static void start_section(const struct writer *writer, enum indexed_section section)
{
    buffer_patch_u64(writer->out, OFFSETS_IN_HEADER + 8 * (size_t)section, writer->out->size);
}

static size_t record_size(const struct writer *writer, const struct function *function)
{
    size_t words = 2 + (size_t)function->counter_count;
    if (indexed_has(writer->version, INDEXED_BITMAPS))
        words += 1 + (size_t)function->bitmap_size;
    return 8 * words + value_block_size(function, writer->kind_count);
}

static char *put_record(const struct writer *writer, char *out, const struct function *function)
{
    out = put_u64(out, function->hash);
    out = put_u64(out, function->counter_count);
    out = mempcpy(out, function->counters, 8 * (size_t)function->counter_count);
    if (indexed_has(writer->version, INDEXED_BITMAPS)) {
        out = put_u64(out, function->bitmap_size);
        for (uint32_t i = 0; i < function->bitmap_size; i++)
            out = put_u64(out, function->bitmap[i]);
    }
    return value_block_write(out, function, writer->kind_count);
}

static size_t entry_size(const struct writer *writer, const struct table_entry *entry)
{
    const struct function *const first = &writer->stored->functions.items[entry->first_function];
    size_t size = ENTRY_HEADER_SIZE + first->name.size;
    for (uint32_t i = 0; i < entry->function_count; i++)
        size += record_size(writer, first + i);
    return size;
}

static void put_entry(const struct writer *writer, size_t index)
{
    const struct table_entry *const entry = &writer->table.entries.items[index];
    const struct function *const first = &writer->stored->functions.items[entry->first_function];
    char *const header = writer->out->data + writer->offsets[index];
    char *const data = mempcpy(header + ENTRY_HEADER_SIZE, first->name.data, first->name.size);
    char *end = data;
    for (uint32_t i = 0; i < entry->function_count; i++)
        end = put_record(writer, end, first + i);
    put_u64(put_u64(put_u64(header, entry->md5), first->name.size), (uint64_t)(end - data));
}

/* Reserves the chains, and writes their lengths and the buckets. `offsets` first holds sizes. */
static struct error *place_entries(struct writer *writer)
{
    const struct indexed_table *const table = &writer->table;
    struct buffer *const out = writer->out;
    size_t room = 64 + 10 * table->bucket_count;
    for (size_t i = 0; i < table->entries.count; i++)
        room += writer->offsets[i] = entry_size(writer, &table->entries.items[i]);
    AUTO_FREE uint64_t *chains = calloc(table->bucket_count, sizeof(*chains));
    TRY_ALLOC(chains && buffer_reserve(out, room));

    for (size_t bucket = 0; bucket < table->bucket_count; bucket++) {
        if (table->buckets[bucket] == TABLE_END)
            continue;
        chains[bucket] = out->size;
        char *const head = buffer_extend(out, 2);
        uint16_t length = 0;
        for (uint32_t i = table->buckets[bucket]; i != TABLE_END; length++) {
            const size_t size = writer->offsets[i];
            writer->offsets[i] = out->size;
            out->size += size;
            i = table->entries.items[i].next;
        }
        memcpy(head, &length, sizeof(length));
    }
    buffer_align(out, 8);
    start_section(writer, INDEXED_SECTION_TABLE);
    buffer_u64(out, table->bucket_count);
    buffer_u64(out, table->entries.count);
    buffer_bytes(out, chains, 8 * table->bucket_count);
    return buffer_check(out);
}

/* Like LLVM, this goes by the hash bit even in front-end profiles, where it is set by chance. */
static struct error *put_summary(const struct writer *writer, bool context_sensitive)
{
    AUTO(summary) summary = {0};
    const struct function *const end =
        writer->profile->functions.items + writer->profile->functions.count;
    vector_for_each(function, &writer->profile->functions) {
        /* After a sort, the counters lie scattered. */
        if (end - function > LOOKAHEAD)
            __builtin_prefetch(function[LOOKAHEAD].counters);
        if (!!(function->hash & HASH_CONTEXT_SENSITIVE) == context_sensitive &&
            !function_is_pseudo(function))
            TRY(summary_add_function(&summary, function->counters, function->counter_count));
    }
    TRY(summary_finish(&summary, summary_default_cutoffs, SUMMARY_DEFAULT_CUTOFF_COUNT));

    const uint64_t fields[INDEXED_SUMMARY_FIELD_COUNT] = {
        [INDEXED_SUMMARY_FUNCTIONS] = summary.function_count,
        [INDEXED_SUMMARY_BLOCKS] = summary.block_count,
        [INDEXED_SUMMARY_MAX_FUNCTION_COUNT] = summary.max_function_count,
        [INDEXED_SUMMARY_MAX_COUNT] = summary.max_count,
        [INDEXED_SUMMARY_MAX_INTERNAL_COUNT] = summary.max_internal_count,
        [INDEXED_SUMMARY_TOTAL] = summary.total,
    };
    char *out =
        writer->out->data + writer->summaries_offset + (context_sensitive ? SUMMARY_SIZE : 0);
    out = put_u64(put_u64(out, ARRAY_SIZE(fields)), summary.entries.count);
    out = mempcpy(out, fields, sizeof(fields));
    vector_for_each(entry, &summary.entries)
        out = put_u64(put_u64(put_u64(out, entry->cutoff), entry->min_count), entry->block_count);
    return NULL;
}

static struct error *fill(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const struct writer *const writer = context;
    if (task < writer->summary_count)
        return put_summary(writer, task == 1);
    const size_t first = (task - writer->summary_count) * ENTRIES_PER_TASK;
    for (size_t i = first; i < MIN(first + ENTRIES_PER_TASK, writer->table.entries.count); i++)
        put_entry(writer, i);
    return NULL;
}

/* Gives each name of a sorted profile its entry. */
static struct error *build_table(struct indexed_table *table, const struct profile *profile)
{
    TRY_ALLOC(profile->functions.count < TABLE_END);
    TRY_ALLOC(vector_reserve(&table->entries, profile->functions.count));
    for (size_t first = 0, count; first < profile->functions.count; first += count) {
        count = profile_name_run(profile, first);
        table->entries.items[table->entries.count++] = (struct table_entry){
            profile->functions.items[first].name_md5, (uint32_t)first, (uint32_t)count, TABLE_END};
    }
    return indexed_table_link(table);
}

static struct error *write_functions(struct writer *writer, unsigned threads)
{
    writer->summaries_offset = writer->out->size;
    writer->summary_count = writer->profile->variant & VARIANT_CONTEXT_SENSITIVE ? 2 : 1;
    buffer_zeros(writer->out, writer->summary_count * SUMMARY_SIZE);
    TRY(build_table(&writer->table, writer->stored));
    writer->offsets = reallocarray(NULL, writer->table.entries.count + 1, sizeof(size_t));
    TRY_ALLOC(writer->offsets);
    TRY(place_entries(writer));
    const size_t shares = writer->table.entries.count / ENTRIES_PER_TASK + 1;
    return parallel_for(writer->summary_count + shares, parallel_width(threads, shares), fill,
                        writer);
}

/* Binary ids and vtable names each follow their size, which is known only afterwards. */
static size_t start_sized_section(const struct writer *writer, enum indexed_section section)
{
    start_section(writer, section);
    buffer_u64(writer->out, 0);
    return writer->out->size;
}

static void end_sized_section(struct buffer *out, size_t start)
{
    buffer_patch_u64(out, start - 8, out->size - start);
    buffer_zeros(out, (start - out->size) % 8);
}

static void write_traces(struct buffer *out, const struct trace_set *traces)
{
    buffer_u64(out, traces->kept.count);
    buffer_u64(out, traces->seen);
    vector_for_each(trace, &traces->kept) {
        buffer_u64(out, trace->weight);
        buffer_u64(out, trace->length);
        buffer_bytes(out, trace->functions, 8 * trace->length);
    }
}

static struct error *write_later_sections(const struct writer *writer, uint64_t variant,
                                          const struct indexed_options *options)
{
    struct buffer *const out = writer->out;
    if (variant & VARIANT_HEAP) {
        start_section(writer, INDEXED_SECTION_HEAP);
        TRY(options->write_heap(options->heap, out));
    }
    if (indexed_has(writer->version, INDEXED_BINARY_IDS)) {
        const size_t start = start_sized_section(writer, INDEXED_SECTION_BINARY_IDS);
        binary_ids_write(out, writer->profile);
        end_sized_section(out, start);
    }
    if (indexed_has(writer->version, INDEXED_VTABLES)) {
        const size_t start = start_sized_section(writer, INDEXED_SECTION_VTABLE_NAMES);
        TRY(name_section_write(out, &writer->profile->vtables));
        end_sized_section(out, start);
    }
    if (variant & VARIANT_TEMPORAL) {
        start_section(writer, INDEXED_SECTION_TRACES);
        write_traces(out, &writer->profile->traces);
    }
    return buffer_check(out);
}

struct error *indexed_write(const struct profile *profile, const struct indexed_options *options,
                            struct buffer *out)
{
    const unsigned version = options->version;
    uint64_t variant = profile->variant & ~VARIANT_HEAP;
    if (options->write_heap && indexed_has(version, INDEXED_HEAP))
        variant |= VARIANT_HEAP;
    if (!indexed_has(version, INDEXED_TRACES))
        variant &= ~VARIANT_TEMPORAL;
    buffer_u64(out, INDEXED_MAGIC);
    buffer_u64(out, variant | version);
    buffer_zeros(out, OFFSETS_IN_HEADER - 16 + 8 * (size_t)indexed_section_count(version));

    AUTO(profile) copied = {0};
    if (options->copies_hashes)
        TRY(hashes_copy(profile, &copied));
    AUTO(writer)
    writer = {
        .profile = profile,
        .stored = options->copies_hashes ? &copied : profile,
        .version = version,
        .kind_count = indexed_has(version, INDEXED_VTABLES) ? VALUE_KIND_COUNT : VALUE_VTABLE,
        .out = out,
    };
    TRY(write_functions(&writer, options->threads));
    return write_later_sections(&writer, variant, options);
}
