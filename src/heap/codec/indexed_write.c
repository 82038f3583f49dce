#include "heap/codec/indexed_write.h"

#include "base/pages.h"
#include "heap/codec/data_access.h"
#include "heap/codec/table.h"
#include "heap/model/hotness.h"

/* Each is one more than the figure, or 0 while there is none. */
struct stack_mark {
    uint32_t number;   /* in the file; in a tree, where its depth stands */
    uint32_t position; /* of its top frame in the tree */
};

/* Frames and stacks are numbered in the order in which the records first use them. */
struct writing {
    const struct heap_profile *profile;
    const struct heap_indexed_layout *layout;
    uint32_t fields;
    uint64_t offsets[HEAP_PART_COUNT];
    VECTOR(uint32_t) frames, stacks; /* the profile's numbers, in the order of the file */
    uint32_t *frame_numbers;         /* by the profile's number: the file's plus one, or 0 */
    struct stack_mark *marks;        /* by the profile's number */
    VECTOR(uint32_t) tree;           /* back to front, so that a stack can join an earlier one */
};

static void writing_destroy(struct writing *writing)
{
    vector_destroy(&writing->frames);
    vector_destroy(&writing->stacks);
    free(writing->frame_numbers);
    free(writing->marks);
    vector_destroy(&writing->tree);
}

/* `frames` has room for all. */
static uint32_t number_top_frame(struct writing *writing, uint32_t stack)
{
    const uint32_t frame = heap_stack_top_index(&writing->profile->stacks, stack);
    if (!writing->frame_numbers[frame]) {
        writing->frames.items[writing->frames.count++] = frame;
        writing->frame_numbers[frame] = (uint32_t)writing->frames.count;
    }
    return writing->frame_numbers[frame] - 1;
}

static struct error *add_to_tree(struct writing *writing, uint32_t stack)
{
    const struct heap_stacks *const stacks = &writing->profile->stacks;
    uint32_t joined = stack;
    while (joined != HEAP_EMPTY_STACK && !writing->marks[joined].position)
        joined = heap_stack_caller(stacks, joined);
    const uint32_t depth = heap_stack_depth(stacks, stack);
    const size_t added = depth - heap_stack_depth(stacks, joined);
    if (writing->tree.count + added + 2 > INT32_MAX)
        return error_new(ERROR_UNSUPPORTED, "the stacks are too many for an indexed heap profile");
    TRY_ALLOC(vector_reserve(&writing->tree, writing->tree.count + added + 2));
    uint32_t *const tree = writing->tree.items;
    uint32_t count = (uint32_t)writing->tree.count;
    if (joined != HEAP_EMPTY_STACK) {
        tree[count] = writing->marks[joined].position - 1 - count;
        count++;
    }
    count += (uint32_t)added;
    for (uint32_t s = stack, end = count; s != joined; s = heap_stack_caller(stacks, s)) {
        writing->marks[s].position = end;
        tree[--end] = number_top_frame(writing, s);
    }
    tree[count++] = depth;
    writing->tree.count = writing->marks[stack].number = count;
    return NULL;
}

static struct error *number_stack(struct writing *writing, uint32_t stack)
{
    if (writing->marks[stack].number)
        return NULL;
    if (writing->layout->stacks == HEAP_STACKS_IN_TREE)
        return add_to_tree(writing, stack);
    const struct heap_stacks *const stacks = &writing->profile->stacks;
    for (uint32_t s = stack; s != HEAP_EMPTY_STACK; s = heap_stack_caller(stacks, s))
        number_top_frame(writing, s);
    TRY_ALLOC(vector_push(&writing->stacks, stack));
    writing->marks[stack].number = (uint32_t)writing->stacks.count;
    return NULL;
}

static void look_ahead(const struct writing *writing, const struct heap_record *record,
                       size_t index)
{
    const uint32_t stack = heap_record_look_ahead(writing->profile, record, index);
    __builtin_prefetch(&writing->marks[stack]);
    __builtin_prefetch(&writing->marks[stack - MIN(stack, 8U)]);
}

static struct error *number_everything(struct writing *writing)
{
    const struct heap_profile *const profile = writing->profile;
    const size_t frame_count = profile->stacks.frames.count;
    const size_t stack_count = profile->stacks.nodes.count + 1;
    TRY_ALLOC(vector_reserve(&writing->frames, frame_count));
    TRY_ALLOC(writing->frame_numbers = calloc(frame_count + 1, sizeof(uint32_t)));
    TRY_ALLOC(writing->marks = calloc(stack_count, sizeof(*writing->marks)));
    TRY_ALLOC(vector_reserve(&writing->tree, stack_count + 2 * profile->contexts.count));
    prefer_huge_pages(writing->marks, stack_count * sizeof(*writing->marks));
    vector_prefer_huge_pages(&writing->tree);
    vector_for_each(record, &profile->records) {
        for (size_t i = 0; i < record->contexts.count; i++) {
            look_ahead(writing, record, i);
            TRY(number_stack(writing, profile->contexts.items[record->contexts.items[i]].stack));
        }
        vector_for_each(call, &record->calls)
            TRY(number_stack(writing, call->stack));
    }
    return NULL;
}

static void write_frame(const void *context, size_t index, struct buffer *out)
{
    const struct writing *const writing = context;
    const struct heap_frame *const frame =
        &writing->profile->stacks.frames.items[writing->frames.items[index]];
    buffer_u64(out, frame->guid);
    buffer_uint(out, frame->line_offset, 4);
    buffer_uint(out, frame->column, 4);
    buffer_uint(out, frame->is_inline, 1);
}

static void write_frame_keys(const struct writing *writing, uint32_t stack, struct buffer *out)
{
    const struct heap_stacks *const stacks = &writing->profile->stacks;
    for (; stack != HEAP_EMPTY_STACK; stack = heap_stack_caller(stacks, stack))
        buffer_u64(out, writing->frame_numbers[heap_stack_top_index(stacks, stack)]);
}

static void write_table_stack(const void *context, size_t index, struct buffer *out)
{
    const struct writing *const writing = context;
    write_frame_keys(writing, writing->stacks.items[index], out);
}

static void write_stack(const struct writing *writing, uint32_t stack, struct buffer *out)
{
    switch (writing->layout->stacks) {
    case HEAP_STACKS_IN_PLACE:
        buffer_u64(out, heap_stack_depth(&writing->profile->stacks, stack));
        write_frame_keys(writing, stack, out);
        break;
    case HEAP_STACKS_IN_TABLE:
        buffer_u64(out, writing->marks[stack].number);
        break;
    case HEAP_STACKS_IN_TREE:
        buffer_uint(out, writing->tree.count - writing->marks[stack].number, 4);
        break;
    }
}

static void write_block(const struct writing *writing, uint32_t context, struct buffer *out)
{
    const struct heap_block block = heap_block_of(writing->profile, context);
    for (uint32_t rest = writing->fields; rest; rest &= rest - 1) {
        const struct heap_field *const field = heap_field_at(heap_first_field(rest));
        const uint64_t value = heap_field_clamp(field, heap_field_get(&block, field));
        if (field->width == 4)
            buffer_uint(out, value, 4);
        else
            buffer_u64(out, value);
    }
}

static void write_record(const void *context, size_t index, struct buffer *out)
{
    const struct writing *const writing = context;
    const struct heap_record *const record = &writing->profile->records.items[index];
    buffer_u64(out, record->contexts.count);
    for (size_t i = 0; i < record->contexts.count; i++) {
        const uint32_t listed = record->contexts.items[i];
        look_ahead(writing, record, i);
        write_stack(writing, writing->profile->contexts.items[listed].stack, out);
        write_block(writing, listed, out);
    }
    buffer_u64(out, record->calls.count);
    vector_for_each(call, &record->calls) {
        write_stack(writing, call->stack, out);
        if (writing->layout->has_callees) {
            buffer_u64(out, call->callees.count);
            buffer_bytes(out, call->callees.items, call->callees.count * sizeof(uint64_t));
        }
    }
}

static uint64_t guid_key(const void *context, size_t index)
{
    return ((const struct writing *)context)->profile->records.items[index].guid;
}

/* LLVM's keys are hashes of the contents, but its readers only look them up. */
static uint64_t number_key(const void *context, size_t index)
{
    (void)context;
    return index + 1;
}

/* `part` is that of the entries; the buckets are the next part. */
static struct error *write_table(struct writing *writing, enum heap_part part,
                                 struct heap_table_source source, struct buffer *out)
{
    struct heap_table table = {.has_key_sizes = part != HEAP_PART_STACKS};
    source.context = writing;
    TRY(heap_table_write(&source, &table, out));
    writing->offsets[part] = table.entries_offset;
    writing->offsets[part + 1] = table.buckets_offset;
    return NULL;
}

static void write_arrays(struct writing *writing, struct buffer *out)
{
    for (size_t i = 0; i < writing->frames.count; i++)
        write_frame(writing, i, out);
    writing->offsets[HEAP_PART_STACKS] = out->size;
    const size_t count = writing->tree.count;
    char *const room = buffer_extend(out, count * sizeof(uint32_t));
    for (size_t i = 0; room && i < count; i++)
        store_u32(room + i * sizeof(uint32_t), writing->tree.items[count - 1 - i]);
}

/* Most of the size, so that the buffer is not copied as it grows. */
static void expect_output(const struct writing *writing, struct buffer *out)
{
    const size_t site_size = sizeof(uint64_t) * (1 + heap_field_count(writing->fields));
    size_t size = writing->tree.count * sizeof(uint32_t) + writing->frames.count * HEAP_FRAME_SIZE;
    vector_for_each(record, &writing->profile->records)
        size += record->contexts.count * site_size + record->calls.count * 16 + 80;
    if (buffer_reserve(out, size))
        prefer_huge_pages(out->data, out->capacity);
}

static struct error *write_parts(struct writing *writing, struct buffer *out)
{
    const struct heap_profile *const profile = writing->profile;
    const enum heap_stack_form form = writing->layout->stacks;
    const struct heap_table_source
        records = {.count = profile->records.count, guid_key, write_record},
        frames = {.count = writing->frames.count, number_key, write_frame},
        stacks = {.count = writing->stacks.count, number_key, write_table_stack};
    if (form == HEAP_STACKS_IN_TREE)
        write_arrays(writing, out);
    TRY(write_table(writing, HEAP_PART_RECORDS, records, out));
    if (form != HEAP_STACKS_IN_TREE)
        TRY(write_table(writing, HEAP_PART_FRAMES, frames, out));
    if (form == HEAP_STACKS_IN_TABLE)
        TRY(write_table(writing, HEAP_PART_STACKS, stacks, out));
    if (!writing->layout->has_data_access || !profile->data_access.data.count)
        return NULL;
    writing->offsets[HEAP_PART_DATA_ACCESS] = out->size;
    return heap_data_access_write(&profile->data_access, out);
}

static struct error *write_summary(const struct heap_profile *profile, struct buffer *out)
{
    struct heap_summary summary;
    TRY(heap_summarize(profile, &summary));
    buffer_uint(out, sizeof(summary) / sizeof(uint64_t), 4);
    buffer_bytes(out, &summary, sizeof(summary));
    return NULL;
}

struct error *heap_section_write(const struct heap_profile *profile,
                                 const struct heap_indexed_layout *layout, uint32_t fields,
                                 struct buffer *out)
{
    AUTO(writing)
    writing = {.profile = profile, .layout = layout, .fields = layout->fixed_fields ?: fields};
    TRY(number_everything(&writing));
    expect_output(&writing, out);
    if (layout->has_version)
        buffer_u64(out, layout->version);
    const size_t offsets_start = out->size;
    buffer_zeros(out, layout->part_count * sizeof(uint64_t));
    if (layout->has_summary)
        TRY(write_summary(profile, out));
    buffer_u64(out, heap_field_count(writing.fields));
    for (uint32_t rest = writing.fields; rest; rest &= rest - 1)
        buffer_u64(out, heap_first_field(rest) + 1);
    TRY(write_parts(&writing, out));
    for (size_t i = 0; i < layout->part_count; i++)
        buffer_patch_u64(out, offsets_start + i * sizeof(uint64_t),
                         writing.offsets[layout->parts[i]]);
    return buffer_check(out);
}
