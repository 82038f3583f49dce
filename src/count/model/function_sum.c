#include "count/model/function_sum.h"

#include "base/simd.h"

static uint64_t shape_rank(const struct function *function)
{
    if (function->counter_count == 0)
        return 0;
    return (uint64_t)!function_is_pseudo(function) << 32 | function->counter_count;
}

static struct error *restart(struct function *sum, const struct function *addend,
                             struct addition *addition)
{
    *sum = (struct function){
        .name = sum->name,
        .name_md5 = sum->name_md5,
        .hash = sum->hash,
        .counters =
            arena_copy(addition->arena, addend->counters, 8 * (size_t)addend->counter_count),
        .counter_count = addend->counter_count,
    };
    TRY_ALLOC(sum->counters);
    if (addition->weight != 1 && !function_is_pseudo(sum))
        for (uint32_t i = 0; i < sum->counter_count; i++)
            sum->counters[i] =
                count_add(0, sum->counters[i], addition->weight, COUNT_LIMIT, &addition->saturated);
    return NULL;
}

static void add_counters(const struct function *sum, const struct function *addend,
                         struct addition *addition)
{
    uint64_t *const counters = sum->counters;
    if (function_is_pseudo(sum)) {
        for (uint32_t i = 0; i < sum->counter_count; i++)
            counters[i] = MAX(counters[i], addend->counters[i]);
        return;
    }
    for (uint32_t i = 0; i < sum->counter_count; i++)
        counters[i] = count_add(counters[i], addend->counters[i], addition->weight, COUNT_LIMIT,
                                &addition->saturated);
}

static struct error *add_bitmap(struct function *sum, const struct function *addend,
                                struct arena *arena)
{
    if (addend->bitmap_size > sum->bitmap_size) {
        sum->bitmap = arena_copy(arena, addend->bitmap, addend->bitmap_size);
        TRY_ALLOC(sum->bitmap);
        sum->bitmap_size = addend->bitmap_size;
    } else if (addend->bitmap_size == sum->bitmap_size) {
        simd_or_bytes(sum->bitmap, addend->bitmap, sum->bitmap_size);
    }
    return NULL;
}

/* Starts afresh each kind of which `addend` has more sites. */
static struct error *widen_sites(struct function *sum, const struct function *addend,
                                 struct arena *arena)
{
    struct function wide = *sum;
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        wide.site_counts[kind] = MAX(sum->site_counts[kind], addend->site_counts[kind]);
    if (function_site_count(&wide) == function_site_count(sum))
        return NULL;
    wide.sites = arena_new(arena, struct value_site, function_site_count(&wide));
    TRY_ALLOC(wide.sites);
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (sum->site_counts[kind] == wide.site_counts[kind])
            for (size_t i = 0; i < sum->site_counts[kind]; i++)
                *function_site(&wide, kind, i) = *function_site(sum, kind, i);
    *sum = wide;
    return NULL;
}

static struct error *add_sites(struct function *sum, const struct function *addend,
                               struct addition *addition)
{
    TRY(widen_sites(sum, addend, addition->arena));
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        if (addend->site_counts[kind] != sum->site_counts[kind])
            continue;
        for (size_t i = 0; i < addend->site_counts[kind]; i++) {
            const struct value_site *const site = function_site(addend, kind, i);
            value_site_sort_by_value(site);
            TRY(value_site_add(function_site(sum, kind, i), site, addition->weight, addition->arena,
                               &addition->saturated));
        }
    }
    return NULL;
}

static const char *find_mismatch(const struct function *sum, const struct function *addend)
{
    if (sum->counter_count == 0)
        return NULL;
    if (shape_rank(sum) != shape_rank(addend))
        return "counters";
    if (sum->bitmap_size != addend->bitmap_size)
        return "MC/DC bitmap bytes";
    return memcmp(sum->site_counts, addend->site_counts, sizeof(sum->site_counts)) != 0
               ? "value sites"
               : NULL;
}

/* Most functions of a run were never called. */
static bool adds_nothing(const struct function *sum, const struct function *addend)
{
    if (sum->counter_count != addend->counter_count || sum->bitmap_size || addend->bitmap_size ||
        function_site_count(sum) || function_site_count(addend))
        return false;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < addend->counter_count; i++)
        bits |= addend->counters[i];
    return bits == 0 && !function_is_pseudo(sum);
}

struct error *function_add(struct function *sum, const struct function *addend,
                           struct addition *addition)
{
    addition->mismatch = NULL;
    if (adds_nothing(sum, addend))
        return NULL;
    addition->mismatch = find_mismatch(sum, addend);
    const uint64_t ours = shape_rank(sum), theirs = shape_rank(addend);
    if (theirs < ours)
        return NULL;
    if (theirs > ours)
        TRY(restart(sum, addend, addition));
    else
        add_counters(sum, addend, addition);
    if (addend->bitmap_size)
        TRY(add_bitmap(sum, addend, addition->arena));
    return function_site_count(addend) ? add_sites(sum, addend, addition) : NULL;
}
