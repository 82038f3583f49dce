#include "count/model/traces.h"

#include "base/hash.h"
#include "base/number.h"

struct ticket {
    struct trace trace;
    uint64_t hash;
    size_t copy; /* how many equal traces come before this one */
};

struct trace *trace_set_append(struct trace_set *set, uint64_t weight, size_t length)
{
    uint64_t *const functions = reallocarray(NULL, MAX(length, 1), sizeof(*functions));
    if (functions && vector_push(&set->kept, (struct trace){weight, functions, length}))
        return &set->kept.items[set->kept.count - 1];
    free(functions);
    return NULL;
}

static int compare_tickets(const void *left, const void *right)
{
    const struct ticket *const a = left, *const b = right;
    if (a->copy != b->copy)
        return COMPARE(a->copy, b->copy);
    return a->hash != b->hash ? COMPARE(a->hash, b->hash)
                              : COMPARE(b->trace.weight, a->trace.weight);
}

struct error *trace_set_sample(struct trace_set *set, uint64_t reservoir_size)
{
    AUTO_VECTOR(struct ticket) tickets = {0};
    vector_for_each(trace, &set->kept) {
        const uint64_t hash = hash_bytes(trace->functions, trace->length * sizeof(uint64_t));
        TRY_ALLOC(vector_push(&tickets, (struct ticket){*trace, hash, 0}));
    }
    vector_sort(&tickets, compare_tickets);
    for (size_t i = 1; i < tickets.count; i++)
        if (tickets.items[i].hash == tickets.items[i - 1].hash)
            tickets.items[i].copy = tickets.items[i - 1].copy + 1;
    vector_sort(&tickets, compare_tickets);

    set->kept.count = 0;
    vector_for_each(ticket, &tickets) {
        if (set->kept.count < reservoir_size)
            set->kept.items[set->kept.count++] = ticket->trace;
        else
            free(ticket->trace.functions);
    }
    return NULL;
}

struct error *trace_set_merge(struct trace_set *sum, struct trace_set *addend, uint64_t weight,
                              struct trace_limits limits)
{
    TRY_ALLOC(vector_reserve(&sum->kept, sum->kept.count + addend->kept.count));
    uint64_t seen = MAX(addend->seen, addend->kept.count);
    vector_for_each(trace, &addend->kept) {
        trace->length = MIN(trace->length, limits.length);
        trace->weight = saturating_multiply(trace->weight, weight);
        if (trace->length)
            sum->kept.items[sum->kept.count++] = TAKE(*trace);
        else
            seen--;
    }
    sum->seen = saturating_add(sum->seen, seen);
    trace_set_destroy(addend);
    if (sum->kept.count / 2 > limits.reservoir_size)
        return trace_set_sample(sum, limits.reservoir_size);
    return NULL;
}

void trace_set_destroy(struct trace_set *set)
{
    vector_for_each(trace, &set->kept)
        free(trace->functions);
    vector_destroy(&set->kept);
    set->seen = 0;
}
