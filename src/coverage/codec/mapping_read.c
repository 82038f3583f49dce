#include "coverage/codec/mapping_read.h"

#include "base/cursor.h"

enum {
    TAG_ZERO,
    TAG_COUNTER,
    TAG_SUBTRACT,
    TAG_ADD,
    TAG_BITS = 2,
    TAG_MASK = 3,
    /* With a zero tag, the next bit marks an expansion, and the rest is its file id or a kind. */
    EXPANSION_BIT = 4,
    KIND_SHIFT = 3,
    SMALLEST_REGION = 5,
};

#define GAP_BIT (UINT32_C(1) << 31) /* of the end column */

struct stored_expression {
    uint32_t operands[2];
    bool subtracts; /* which the references to it say */
    enum {
        UNSEEN,
        WAITING,
        LISTED
    } state;
};

/* The first region of a file id, of any kind, which gives the expansion that opens it its count. */
struct file_start {
    uint32_t slot;
    uint32_t opened_by; /* the place of that expansion, plus 1 */
    bool is_expansion;
};

struct decoding {
    struct mapping_reader *reader;
    struct mapping *mapping;
    struct cursor in;
    const char *problem; /* the first, found at `problem_offset` */
    size_t problem_offset;
};

static uint32_t refuse(struct decoding *decoding, const char *problem)
{
    if (!decoding->problem) {
        decoding->problem = problem;
        decoding->problem_offset = decoding->in.offset;
    }
    return 0;
}

static struct error *check(const struct decoding *decoding)
{
    if (decoding->in.needed)
        return error_new(ERROR_MALFORMED, "it is cut short after %zu bytes", decoding->in.offset);
    return decoding->problem ? malformed_at(decoding->problem_offset, "%s", decoding->problem)
                             : NULL;
}

static inline uint32_t read_number(struct decoding *decoding)
{
    const uint64_t number = cursor_uleb128(&decoding->in);
    return number <= UINT32_MAX ? (uint32_t)number : refuse(decoding, "a number is too large");
}

static inline uint32_t slot_of(struct decoding *decoding, uint32_t reference)
{
    const uint32_t index = reference >> TAG_BITS, tag = reference & TAG_MASK;
    if (tag == TAG_ZERO)
        return 0;
    if (tag == TAG_COUNTER)
        return decoding->mapping->first_counter_slot + index;
    if (index >= decoding->reader->stored.count)
        return refuse(decoding, "a count refers to an expression that does not exist");
    decoding->reader->stored.items[index].subtracts = tag == TAG_SUBTRACT;
    return index + 1;
}

static inline uint32_t read_slot(struct decoding *decoding)
{
    return slot_of(decoding, read_number(decoding));
}

static struct error *read_expressions(struct decoding *decoding)
{
    struct mapping_reader *const reader = decoding->reader;
    const uint32_t count = read_number(decoding);
    cursor_require(&decoding->in, count, 2);
    TRY(check(decoding));
    TRY_ALLOC(vector_reserve(&reader->stored, count));
    reader->stored.count = count;
    decoding->mapping->first_counter_slot = count + 1;
    vector_for_each(expression, &reader->stored)
        *expression = (struct stored_expression){0};
    vector_for_each(expression, &reader->stored) {
        expression->operands[0] = read_slot(decoding);
        expression->operands[1] = read_slot(decoding);
    }
    return check(decoding);
}

/* `line` is where the region before it starts. Returns whether it is a gap. */
static inline bool read_extent(struct decoding *decoding, uint32_t *line, struct extent *extent)
{
    const uint64_t first = (uint64_t)*line + read_number(decoding);
    uint32_t column = read_number(decoding);
    const uint64_t last = first + read_number(decoding);
    const uint32_t flagged_column = read_number(decoding);
    uint32_t end_column = flagged_column & ~GAP_BIT;
    if (column == 0 && end_column == 0) {
        column = 1;
        end_column = UINT32_MAX;
    }
    if (first == 0)
        refuse(decoding, "a region starts at line 0");
    if (last > MAPPING_LINE_LIMIT)
        refuse(decoding, "a region lies past line 16777216, which is the limit");
    if (first == last && column > end_column)
        refuse(decoding, "a region ends before it starts");
    *line = (uint32_t)first;
    *extent = (struct extent){{*line, column}, {(uint32_t)last, end_column}};
    return flagged_column & GAP_BIT;
}

static struct error *read_branch(struct decoding *decoding, struct branch branch, uint32_t *line)
{
    struct mapping_reader *const reader = decoding->reader;
    branch.slots[true] = read_slot(decoding);
    branch.slots[false] = read_slot(decoding);
    uint32_t ids[3] = {0};
    for (size_t i = 0; branch.kind == REGION_CONDITION && i < ARRAY_SIZE(ids); i++)
        ids[i] = read_number(decoding);
    read_extent(decoding, line, &branch.extent);
    reader->branches.items[reader->branches.count++] = branch;
    if (branch.kind != REGION_CONDITION)
        return NULL;
    if (ids[0] == 0 || MAX(ids[0], MAX(ids[1], ids[2])) > INT16_MAX)
        refuse(decoding, "a condition has an impossible id");
    TRY(check(decoding));
    const struct condition condition = {(uint32_t)reader->branches.count - 1,
                                        (uint16_t)(ids[0] - 1),
                                        .next = {(int16_t)(ids[2] - 1), (int16_t)(ids[1] - 1)}};
    return decisions_add_condition(&reader->decisions, &branch, condition, &reader->arena);
}

static struct error *read_decision(struct decoding *decoding, uint32_t file_id, uint32_t *line)
{
    struct decision decision = {.file_id = file_id, .bitmap_index = read_number(decoding)};
    decision.condition_count = read_number(decoding);
    read_extent(decoding, line, &decision.extent);
    TRY(check(decoding));
    return decisions_open(&decoding->reader->decisions, decision);
}

static void open_file_id(struct decoding *decoding, const struct region *expansion)
{
    struct mapping_reader *const reader = decoding->reader;
    struct file_start *const opened = &reader->starts.items[expansion->expanded_id];
    if (opened->opened_by)
        refuse(decoding, "two expansions open the same file id");
    opened->opened_by = (uint32_t)reader->regions.count;
    decisions_add_expansion(&reader->decisions, expansion);
}

static struct error *read_region(struct decoding *decoding, uint32_t file_id, uint32_t *line,
                                 struct file_start *first)
{
    struct mapping_reader *const reader = decoding->reader;
    const uint32_t head = read_number(decoding), rest = head >> KIND_SHIFT;
    struct region region = {.file_id = file_id, .slot = slot_of(decoding, head)};
    if ((head & (TAG_MASK | EXPANSION_BIT)) == EXPANSION_BIT) {
        region.kind = REGION_EXPANSION;
        if (rest < decoding->mapping->file_count)
            region.expanded_id = rest & 0x1fffffff;
        else
            refuse(decoding, "an expansion opens a file id that does not exist");
    } else if ((head & TAG_MASK) != TAG_ZERO || rest == REGION_CODE) {
        region.kind = REGION_CODE;
    } else if (rest == REGION_SKIPPED) {
        region.kind = REGION_SKIPPED;
    } else if (rest == REGION_BRANCH || rest == REGION_CONDITION) {
        TRY(read_branch(decoding, (struct branch){.file_id = file_id, .kind = rest}, line));
        if (first)
            first->slot = reader->branches.items[reader->branches.count - 1].slots[true];
        return NULL;
    } else if (rest == REGION_DECISION) {
        return read_decision(decoding, file_id, line);
    } else {
        refuse(decoding, "a region is of an unknown kind");
    }
    if (read_extent(decoding, line, &region.extent) && region.kind != REGION_EXPANSION)
        region.kind = REGION_GAP;
    reader->regions.items[reader->regions.count++] = region;
    if (region.kind == REGION_EXPANSION)
        open_file_id(decoding, &region);
    if (first) {
        first->slot = region.slot;
        first->is_expansion = region.kind == REGION_EXPANSION;
    }
    return NULL;
}

static struct error *read_file_id(struct decoding *decoding, uint32_t file_id)
{
    struct mapping_reader *const reader = decoding->reader;
    const uint32_t count = read_number(decoding);
    cursor_require(&decoding->in, count, SMALLEST_REGION);
    TRY(check(decoding));
    const size_t regions = reader->regions.count, branches = reader->branches.count;
    TRY_ALLOC(vector_reserve(&reader->regions, regions + count));
    TRY_ALLOC(vector_reserve(&reader->branches, branches + count));
    for (uint32_t i = 0, line = 0; i < count; i++)
        TRY(read_region(decoding, file_id, &line, i ? NULL : &reader->starts.items[file_id]));
    decoding->mapping->files[file_id] =
        (struct mapping_file){(uint32_t)regions,
                              (uint32_t)(reader->regions.count - regions),
                              (uint32_t)branches,
                              (uint32_t)(reader->branches.count - branches),
                              NULL,
                              NULL};
    return check(decoding);
}

/* Gives the expansions in and below a file id their counts. Returns how many file ids it met. */
static size_t link_expansions(struct decoding *decoding, uint32_t file_id, unsigned depth)
{
    struct mapping *const mapping = decoding->mapping;
    const struct mapping_file *const file = &mapping->files[file_id];
    struct file_start *const starts = decoding->reader->starts.items;
    if (depth > MAPPING_EXPANSION_DEPTH_LIMIT)
        return refuse(decoding, "its macros nest more than 1000 deep, which is the limit");
    size_t met = 1;
    for (size_t i = 0; i < file->region_count; i++) {
        struct region *const region = &mapping->regions[file->first_region + i];
        if (region->kind != REGION_EXPANSION)
            continue;
        struct mapping_file *const opened = &mapping->files[region->expanded_id];
        opened->opened_by = region;
        opened->site = file_id == mapping->main_id ? region : file->site;
        met += link_expansions(decoding, region->expanded_id, depth + 1);
        region->slot = starts[region->expanded_id].slot;
    }
    if (starts[file_id].is_expansion)
        starts[file_id].slot = mapping->regions[file->first_region].slot;
    return met;
}

static struct error *link_file_ids(struct decoding *decoding)
{
    struct mapping *const mapping = decoding->mapping;
    size_t met = 0;
    for (uint32_t id = 0; id < mapping->file_count; id++) {
        if (decoding->reader->starts.items[id].opened_by)
            continue;
        if (!met)
            mapping->main_id = id;
        met += link_expansions(decoding, id, 0);
    }
    if (met != mapping->file_count)
        refuse(decoding, "its expansions form a circle");
    else if (!met || !mapping->files[mapping->main_id].region_count)
        refuse(decoding, "it has no regions");
    return check(decoding);
}

/* Whether `slot` can be evaluated from the expressions that are listed so far. */
static inline bool is_ready(struct decoding *decoding, uint32_t slot)
{
    struct mapping *const mapping = decoding->mapping;
    if (slot < mapping->first_counter_slot)
        return slot == 0 || decoding->reader->stored.items[slot - 1].state == LISTED;
    mapping->counter_count = MAX(mapping->counter_count, slot - mapping->first_counter_slot + 1);
    return true;
}

/* Lists the expressions that `slot` needs. Without recursion, they may be of any depth. */
static void list_expressions(struct decoding *decoding, uint32_t slot)
{
    struct mapping_reader *const reader = decoding->reader;
    size_t depth = 0;
    reader->pending.items[depth++] = slot;
    while (depth) {
        slot = reader->pending.items[depth - 1];
        struct stored_expression *const stored = &reader->stored.items[slot - 1];
        const uint32_t left = stored->operands[0], right = stored->operands[1];
        stored->state = WAITING;
        const uint32_t needed = is_ready(decoding, left) ? right : left;
        if (is_ready(decoding, needed)) {
            stored->state = LISTED;
            reader->expressions.items[reader->expressions.count++] =
                (struct expression){slot, left, right, stored->subtracts};
            depth--;
        } else if (reader->stored.items[needed - 1].state == WAITING) {
            refuse(decoding, "an expression depends on itself");
            return;
        } else {
            reader->pending.items[depth++] = needed;
        }
    }
}

static inline void require_slot(struct decoding *decoding, uint32_t slot)
{
    if (!is_ready(decoding, slot) && !decoding->problem)
        list_expressions(decoding, slot);
}

static struct error *order_expressions(struct decoding *decoding)
{
    struct mapping_reader *const reader = decoding->reader;
    TRY_ALLOC(vector_reserve(&reader->pending, reader->stored.count));
    TRY_ALLOC(vector_reserve(&reader->expressions, reader->stored.count));
    vector_for_each(region, &reader->regions)
        require_slot(decoding, region->slot);
    vector_for_each(branch, &reader->branches) {
        require_slot(decoding, branch->slots[false]);
        require_slot(decoding, branch->slots[true]);
    }
    return check(decoding);
}

#define keep(reader, vector) \
    arena_copy(&(reader)->arena, (vector)->items, (vector)->count * sizeof(*(vector)->items))

struct error *mapping_read(struct mapping_reader *reader, struct span body, uint32_t file_count,
                           struct mapping *mapping)
{
    struct decoding decoding = {reader, mapping, .in = cursor_of(body)};
    *mapping = (struct mapping){.file_count = file_count};
    reader->regions.count = reader->branches.count = reader->expressions.count = 0;
    TRY_ALLOC(vector_reserve(&reader->starts, file_count));
    for (size_t id = 0; id < file_count; id++)
        reader->starts.items[id] = (struct file_start){0};
    TRY_ALLOC(mapping->files = arena_new(&reader->arena, struct mapping_file, file_count));
    TRY(decisions_begin(&reader->decisions, file_count));

    TRY(read_expressions(&decoding));
    for (uint32_t id = 0; id < file_count; id++)
        TRY(read_file_id(&decoding, id));
    TRY(order_expressions(&decoding));

    TRY_ALLOC(mapping->regions = keep(reader, &reader->regions));
    TRY_ALLOC(mapping->branches = keep(reader, &reader->branches));
    TRY_ALLOC(mapping->expressions = keep(reader, &reader->expressions));
    TRY_ALLOC(mapping->decisions = keep(reader, &reader->decisions.finished));
    TRY(link_file_ids(&decoding));
    mapping->region_count = (uint32_t)reader->regions.count;
    mapping->branch_count = (uint32_t)reader->branches.count;
    mapping->expression_count = (uint32_t)reader->expressions.count;
    mapping->decision_count = (uint32_t)reader->decisions.finished.count;
    return NULL;
}

void mapping_reader_destroy(struct mapping_reader *reader)
{
    vector_destroy(&reader->stored);
    vector_destroy(&reader->pending);
    vector_destroy(&reader->starts);
    vector_destroy(&reader->regions);
    vector_destroy(&reader->branches);
    vector_destroy(&reader->expressions);
    decision_builder_destroy(&reader->decisions);
    arena_destroy(&reader->arena);
}
