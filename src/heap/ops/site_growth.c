#include "heap/ops/site_growth.h"

#include "base/hash.h"
#include "heap/codec/raw_extension.h"
#include "heap/ops/labels.h"

/* A context whose memory changes, but does not keep rising by itself. */
struct member {
    uint64_t site;   /* a hash of the site's frames */
    uint64_t series; /* its number in the dump */
    struct heap_usage *usage;
    uint32_t stack;
};

static uint64_t site_of(const struct heap_stacks *stacks, const struct heap_labels *labels,
                        uint32_t stack)
{
    uint64_t key = 0;
    for (stack = heap_labels_leave_library(labels, stacks, stack); stack != HEAP_EMPTY_STACK;
         stack = heap_stack_caller(stacks, stack)) {
        key = hash_pair(key + 1, heap_stack_top_index(stacks, stack));
        if (!heap_stack_top(stacks, stack)->is_inline)
            break;
    }
    return key;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *const a = left, *const b = right;
    return COMPARE(a->site, b->site) ?: COMPARE(a->series, b->series);
}

static uint64_t added_by(const struct heap_dump *dump, const struct member *member,
                         struct heap_rise rise)
{
    const struct heap_series series = heap_dump_series(dump, member->series);
    return series.bytes[rise.end] - MIN(series.bytes[rise.start], series.bytes[rise.end]);
}

static void judge_site(const struct heap_dump *dump, const struct member *members, size_t count)
{
    struct heap_series sum = heap_dump_series(dump, members[0].series);
    uint64_t lost_bytes = members[0].usage->lost_bytes;
    for (size_t i = 1; i < count; i++) {
        const struct heap_series series = heap_dump_series(dump, members[i].series);
        for (size_t sample = 0; sample < sum.count; sample++)
            sum.bytes[sample] = saturating_add(sum.bytes[sample], series.bytes[sample]);
        lost_bytes = saturating_add(lost_bytes, members[i].usage->lost_bytes);
    }
    const struct heap_rise rise = heap_series_rise(&sum, lost_bytes);
    unsigned __int128 added = 0;
    for (size_t i = 0; rise.rate && i < count; i++)
        added += added_by(dump, &members[i], rise);
    uint64_t rate = rise.rate;
    for (size_t i = 0; added && i < count; i++) {
        const uint64_t own = added_by(dump, &members[i], rise);
        members[i].usage->growth = (uint64_t)((unsigned __int128)rate * own / added);
        rate -= members[i].usage->growth;
        added -= own;
    }
}

static uint64_t series_of(const struct heap_dump *dump, size_t index)
{
    if (index < dump->contexts.count)
        return heap_dump_extension_of(dump, index).series;
    return dump->mappings.items[index - dump->contexts.count].record.series;
}

struct error *heap_find_growth(struct heap_profile *profile, const struct heap_dump *dump,
                               const uint32_t *contexts)
{
    AUTO_VECTOR(struct member) members = {0};
    for (size_t i = 0; i < dump->contexts.count + dump->mappings.count; i++) {
        const uint64_t number = series_of(dump, i);
        if (!number || contexts[i] == HEAP_NO_CONTEXT)
            continue;
        const struct member member = {.series = number,
                                      .usage = &profile->usages.items[contexts[i]],
                                      .stack = profile->contexts.items[contexts[i]].stack};
        const struct heap_series series = heap_dump_series(dump, number);
        member.usage->growth = heap_series_rise(&series, member.usage->lost_bytes).rate;
        if (!member.usage->growth)
            TRY_ALLOC(vector_push(&members, member));
    }
    if (members.count < 2)
        return NULL;
    AUTO(heap_labels) labels = {0};
    TRY(heap_labels_make(&labels, &profile->stacks));
    vector_for_each(member, &members)
        member->site = site_of(&profile->stacks, &labels, member->stack);
    vector_sort(&members, compare_members);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && members.items[end].site == members.items[first].site)
            end++;
        judge_site(dump, &members.items[first], end - first);
    }
    return NULL;
}
