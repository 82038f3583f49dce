#include "coverage/ops/test_vectors.h"

#include "base/buffer.h"

enum {
    MOST_MASKED_CONDITIONS = 16
};

/* The one condition in which both differ, ignoring those that either skipped; or SIZE_MAX. */
static size_t only_difference(const uint8_t *a, const uint8_t *b, size_t width)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < width; i++) {
        if ((a[i] ^ b[i]) != (CONDITION_FALSE ^ CONDITION_TRUE))
            continue;
        if (found != SIZE_MAX)
            return SIZE_MAX;
        found = i;
    }
    return found;
}

static struct error *find_pairs(struct test_vectors *vectors, size_t width, struct arena *arena)
{
    TRY_ALLOC(vectors->pairs = arena_zalloc(arena, width * sizeof(*vectors->pairs)));
    size_t unpaired = width;
    for (uint32_t yes = vectors->false_count; yes < vectors->count && unpaired; yes++)
        for (uint32_t no = 0; no < vectors->false_count; no++) {
            const size_t condition =
                only_difference(&vectors->rows[yes * width], &vectors->rows[no * width], width);
            if (condition == SIZE_MAX || vectors->pairs[condition][0])
                continue;
            vectors->pairs[condition][0] = no + 1;
            vectors->pairs[condition][1] = yes + 1;
            unpaired--;
        }
    return NULL;
}

/* Vectors of one result are in the order of these numbers. */
static uint32_t path_number(const struct decision *decision, const uint8_t *row)
{
    uint32_t number = 0;
    for (int at = 0; at >= 0; at = decision->conditions[at].next[row[at]])
        number += decision->conditions[at].offsets[row[at]];
    return number;
}

static int compare_vectors(const struct decision *decision, const uint8_t *a, const uint8_t *b)
{
    const uint32_t first = path_number(decision, a), second = path_number(decision, b);
    return COMPARE(first, second);
}

/* Appends to `sum` the union of the vectors of `a` and `b` that have this result. */
static void merge_rows(const struct decision *decision, const struct test_vectors *a,
                       const struct test_vectors *b, bool result, struct test_vectors *sum)
{
    const size_t width = decision->condition_count;
    size_t i = result ? a->false_count : 0, j = result ? b->false_count : 0;
    const size_t a_end = result ? a->count : a->false_count;
    const size_t b_end = result ? b->count : b->false_count;
    while (i < a_end || j < b_end) {
        int order = i < a_end ? -1 : 1;
        if (i < a_end && j < b_end)
            order = compare_vectors(decision, &a->rows[i * width], &b->rows[j * width]);
        memcpy(&sum->rows[sum->count++ * width],
               order <= 0 ? &a->rows[i * width] : &b->rows[j * width], width);
        i += order <= 0;
        j += order >= 0;
    }
}

struct error *test_vectors_unite(const struct decision *decision, struct test_vectors *sum,
                                 const struct test_vectors *addend, struct arena *arena)
{
    if (!addend->count)
        return NULL;
    const size_t width = decision->condition_count;
    struct test_vectors both = {
        .rows = arena_alloc(arena, ((size_t)sum->count + addend->count) * width)};
    TRY_ALLOC(both.rows);
    merge_rows(decision, sum, addend, false, &both);
    both.false_count = both.count;
    merge_rows(decision, sum, addend, true, &both);
    if (both.count == sum->count)
        return NULL;
    *sum = both;
    return find_pairs(sum, width, arena);
}

/* A walk over all paths through a decision, which tries false before true. */
struct path_walk {
    struct coverage_rules rules;
    const struct decision *decision;
    struct span bitmap;
    bool by_mask;       /* a path's bit is the mask of its true conditions, and not its number */
    uint64_t first_bit; /* of the decision */
    struct buffer row;  /* the path so far */
    struct buffer rows; /* of the paths that ran */
    VECTOR(struct found_path) found;
    VECTOR(struct path_step) steps;
};

struct found_path {
    bool result;
    uint64_t rank;
    size_t offset; /* of its row */
};

struct path_step {
    uint64_t bit;
    int condition;
    unsigned next_side;
};

static struct error *add_found(struct path_walk *walk, bool result)
{
    struct found_path path = {result, .offset = walk->rows.size};
    /* Before 22, LLVM lists vectors in the order of the walk. */
    if (walk->rules.as_llvm && walk->rules.release != COVERAGE_RELEASE_22)
        path.rank = walk->found.count;
    else
        path.rank = path_number(walk->decision, (const uint8_t *)walk->row.data);
    buffer_span(&walk->rows, buffer_contents(&walk->row));
    TRY_ALLOC(vector_push(&walk->found, path));
    return buffer_check(&walk->rows);
}

static int by_result_and_rank(const void *left, const void *right)
{
    const struct found_path *const a = left, *const b = right;
    return a->result != b->result ? COMPARE(a->result, b->result) : COMPARE(a->rank, b->rank);
}

static struct error *walk_paths(struct path_walk *walk)
{
    TRY_ALLOC(vector_push(&walk->steps, (struct path_step){.bit = walk->first_bit}));
    while (walk->steps.count) {
        struct path_step *const step = &walk->steps.items[walk->steps.count - 1];
        const struct condition *const condition = &walk->decision->conditions[step->condition];
        const unsigned side = step->next_side++;
        walk->row.data[step->condition] = (char)side;
        if (side == CONDITION_SKIPPED) {
            walk->steps.count--;
            continue;
        }
        const uint64_t bit =
            step->bit + (walk->by_mask ? side << condition->id : condition->offsets[side]);
        if (condition->next[side] >= 0)
            TRY_ALLOC(vector_push(&walk->steps, (struct path_step){bit, condition->next[side], 0}));
        else if (walk->bitmap.data[bit / 8] >> bit % 8 & 1)
            TRY(add_found(walk, side));
    }
    return NULL;
}

/* Returns false if the bitmap does not have all of the decision's bits. */
static bool locate_bits(struct path_walk *walk)
{
    const struct decision *const decision = walk->decision;
    if (!walk->by_mask) {
        walk->first_bit = (uint64_t)decision->bitmap_index - decision->path_count;
        return decision->path_count <= decision->bitmap_index &&
               decision->bitmap_index <= walk->bitmap.size * 8;
    }
    walk->first_bit = (uint64_t)decision->bitmap_index * 8;
    return decision->condition_count <= MOST_MASKED_CONDITIONS &&
           walk->first_bit + (1U << decision->condition_count) <= walk->bitmap.size * 8;
}

static void path_walk_destroy(struct path_walk *walk)
{
    buffer_destroy(&walk->row);
    buffer_destroy(&walk->rows);
    vector_destroy(&walk->found);
    vector_destroy(&walk->steps);
}

static struct error *add_decision(struct path_walk *walk, struct test_vectors *sum,
                                  struct arena *arena)
{
    const size_t width = walk->decision->condition_count;
    if (!locate_bits(walk))
        return NULL;
    walk->row.size = walk->rows.size = walk->found.count = 0;
    buffer_repeat(&walk->row, CONDITION_SKIPPED, width);
    TRY(buffer_check(&walk->row));
    TRY(walk_paths(walk));
    vector_sort(&walk->found, by_result_and_rank);
    struct test_vectors found = {.count = (uint32_t)walk->found.count};
    walk->row.size = 0;
    vector_for_each(path, &walk->found) {
        buffer_bytes(&walk->row, walk->rows.data + path->offset, width);
        found.false_count += !path->result;
    }
    TRY(buffer_check(&walk->row));
    found.rows = (uint8_t *)walk->row.data;
    return test_vectors_unite(walk->decision, sum, &found, arena);
}

struct error *test_vectors_add_bitmap(struct instantiation *function, struct span bitmap,
                                      struct coverage_rules rules, struct arena *arena)
{
    const struct mapping *const mapping = function->mapping;
    if (!mapping->decision_count || !bitmap.size)
        return NULL;
    if (!function->vectors)
        TRY_ALLOC(function->vectors =
                      arena_new(arena, struct test_vectors, mapping->decision_count));
    /*
     * LLVM 18 records the byte where a decision's bits start, and later releases the bit where they
     * end. So only the former has a zero, and a profile that mixes both needs no version.
     */
    AUTO(path_walk) walk = {.rules = rules, .bitmap = bitmap};
    for (size_t i = 0; i < mapping->decision_count; i++)
        walk.by_mask |= mapping->decisions[i].bitmap_index == 0;
    for (size_t i = 0; i < mapping->decision_count; i++) {
        walk.decision = &mapping->decisions[i];
        TRY(add_decision(&walk, &function->vectors[i], arena));
    }
    return NULL;
}
