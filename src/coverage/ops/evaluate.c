#include "coverage/ops/evaluate.h"

#include "base/number.h"
#include "base/vector.h"

/* Returns the OR of all counts. */
static uint64_t evaluate(const struct mapping *mapping, const uint64_t *counters, uint64_t *counts)
{
    uint64_t bits = 0;
    memset(counts, 0, mapping->first_counter_slot * sizeof(*counts));
    for (size_t i = 0; i < mapping->counter_count; i++)
        bits |= counts[mapping->first_counter_slot + i] = counters[i];
    for (size_t i = 0; i < mapping->expression_count; i++) {
        const struct expression *const expression = &mapping->expressions[i];
        const uint64_t left = counts[expression->left], right = counts[expression->right];
        bits |= counts[expression->slot] = expression->subtracts ? left - right : left + right;
    }
    return bits;
}

void mapping_evaluate_wrapping(const struct mapping *mapping, const uint64_t *counters,
                               uint64_t *counts)
{
    evaluate(mapping, counters, counts);
}

/* Evaluates again with room for a sign, which tells a negative count from a very large one. */
static struct error *clamp(const struct mapping *mapping, uint64_t *counts, bool *is_negative)
{
    const __int128 limit = (__int128)1 << 100;
    AUTO_FREE __int128 *exact = calloc(mapping_slot_count(mapping), sizeof(*exact));
    TRY_ALLOC(exact);
    for (size_t slot = mapping->first_counter_slot; slot < mapping_slot_count(mapping); slot++)
        exact[slot] = counts[slot];
    for (size_t i = 0; i < mapping->expression_count; i++) {
        const struct expression *const expression = &mapping->expressions[i];
        const __int128 left = exact[expression->left], right = exact[expression->right];
        const __int128 value = expression->subtracts ? left - right : left + right;
        exact[expression->slot] = MIN(MAX(value, -limit), limit);
        counts[expression->slot] = (uint64_t)MIN(MAX(value, 0), UINT64_MAX);
    }
    /* A step on the way to a count may well be negative. */
    for (size_t i = 0; i < mapping->region_count; i++)
        *is_negative |= exact[mapping->regions[i].slot] < 0;
    for (size_t i = 0; i < mapping->branch_count; i++)
        *is_negative |=
            exact[mapping->branches[i].slots[0]] < 0 || exact[mapping->branches[i].slots[1]] < 0;
    return NULL;
}

static void raise_count(const struct mapping *mapping, uint64_t *counts, uint32_t slot,
                        uint64_t proven)
{
    if (slot && slot < mapping->first_counter_slot)
        counts[slot] = MAX(counts[slot], proven);
}

/* How often a branch's own counters say that it was evaluated. */
static uint64_t counted_outcomes(const struct mapping *mapping, const uint64_t *counts,
                                 const struct branch *branch)
{
    uint64_t sum = 0;
    for (size_t side = 0; side < 2; side++)
        if (branch->slots[side] >= mapping->first_counter_slot)
            sum = saturating_add(sum, counts[branch->slots[side]]);
    return sum;
}

/*
 * A condition ran as often as its outcomes were counted, and the code that it stands in ran at
 * least once. Other regions prove nothing of those around them, since a label can be jumped to.
 */
static struct error *raise_around_branches(const struct mapping *mapping, uint32_t file_id,
                                           uint64_t *counts)
{
    const struct mapping_file *const file = &mapping->files[file_id];
    const struct region *next = &mapping->regions[file->first_region];
    const struct region *const end = next + file->region_count;
    AUTO_VECTOR(const struct region *) open = {0};
    for (size_t i = 0; i < file->branch_count; i++) {
        const struct branch *const branch = &mapping->branches[file->first_branch + i];
        const uint64_t start = position_key(branch->extent.start);
        for (; next < end && position_key(next->extent.start) <= start; next++)
            if (next->kind == REGION_CODE)
                TRY_ALLOC(vector_push(&open, next));
        while (open.count && position_key(open.items[open.count - 1]->extent.end) <= start)
            open.count--;
        const uint64_t proven = counted_outcomes(mapping, counts, branch);
        bool is_condition = false;
        for (size_t depth = open.count; proven && depth--;) {
            const struct region *const region = open.items[depth];
            if (extent_equal(region->extent, branch->extent)) {
                raise_count(mapping, counts, region->slot, proven);
                is_condition = true;
            } else if (position_key(region->extent.start) < start &&
                       extent_contains(region->extent, branch->extent)) {
                raise_count(mapping, counts, region->slot, is_condition);
                break;
            }
        }
    }
    return NULL;
}

struct error *mapping_evaluate(const struct mapping *mapping, const uint64_t *counters,
                               uint64_t *counts, bool *is_inconsistent)
{
    bool is_negative = false;
    if (evaluate(mapping, counters, counts) >> 63)
        TRY(clamp(mapping, counts, &is_negative));
    for (uint32_t id = 0; is_negative && id < mapping->file_count; id++)
        TRY(raise_around_branches(mapping, id, counts));
    *is_inconsistent |= is_negative;
    return NULL;
}
