#include "sample/model/sum.h"

#include "format/counts.h"

enum {
    FEW_ENTRIES = 32, /* inserting this many one by one beats sorting the whole list */
    SORT_RATIO = 8,   /* sort a list once new and arriving entries are this share of it */
};

typedef int entry_order(const void *left, const void *right);

static inline int compare_callees(const void *left, const void *right)
{
    const struct sample_entry *const a = left, *const b = right;
    return sample_entry_compare(a, b) ?: COMPARE(a->callee->checksum, b->callee->checksum);
}

/* Returns false if the list was in order and has no repeats. */
static inline bool sort_entries(struct sample_list *list, entry_order *order)
{
    struct sample_entry *const items = list->items;
    size_t sorted = MAX(list->sorted, 1);
    while (sorted < list->count && order(&items[sorted - 1], &items[sorted]) < 0)
        sorted++;
    list->sorted = list->count;
    if (sorted >= list->count)
        return false;
    if (list->count - sorted > FEW_ENTRIES) {
        qsort(items, list->count, sizeof(*items), order);
        return true;
    }
    for (; sorted < list->count; sorted++) {
        const struct sample_entry entry = items[sorted];
        size_t place = sorted;
        for (; place && order(&items[place - 1], &entry) > 0; place--)
            items[place] = items[place - 1];
        items[place] = entry;
    }
    return true;
}

static void tidy_counts(struct sample_list *list, bool *saturated)
{
    if (!sort_entries(list, sample_entry_compare))
        return;
    struct sample_entry *last = list->items;
    for (const struct sample_entry *next = last + 1; next < list->items + list->count; next++) {
        if (last->location == next->location && last->name == next->name)
            last->count = count_add(last->count, next->count, 1, UINT64_MAX, saturated);
        else
            *++last = *next;
    }
    list->count = list->sorted = (uint32_t)(last - list->items + 1);
}

static struct error *tidy_callees(struct sample_list *list, struct arena *arena)
{
    if (!sort_entries(list, compare_callees))
        return NULL;
    const struct sample_addition plain = {.weight = 1, .arena = arena};
    struct sample_entry *last = list->items;
    for (const struct sample_entry *next = last + 1; next < list->items + list->count; next++) {
        if (compare_callees(last, next) == 0)
            TRY(sample_body_add(last->callee, next->callee, &plain));
        else
            *++last = *next;
    }
    list->count = list->sorted = (uint32_t)(last - list->items + 1);
    return NULL;
}

static bool is_due_for_sorting(const struct sample_list *list, size_t arriving)
{
    const size_t unsorted = list->count - list->sorted;
    return unsorted && (unsorted + arriving) * SORT_RATIO >= list->sorted;
}

/* Addends mostly come in order, so `*next` guesses where the match is, and moves past it. */
static inline struct sample_entry *search(const struct sample_list *list,
                                          const struct sample_entry *key, size_t *next,
                                          entry_order *order)
{
    size_t low = 0, high = list->sorted;
    for (size_t probe = *next < high ? *next : high - 1; low < high; probe = (low + high) / 2) {
        const int side = order(&list->items[probe], key);
        if (side == 0) {
            *next = probe + 1;
            return &list->items[probe];
        }
        if (side < 0)
            low = probe + 1;
        else
            high = probe;
    }
    *next = low;
    return NULL;
}

static inline struct sample_entry key_in_sum(const struct sample_entry *entry,
                                             const struct sample_addition *addition)
{
    const bool is_foreign = entry->name && addition->names;
    return (struct sample_entry){
        .location = entry->location,
        .name = is_foreign ? addition->names[entry->name->index] : entry->name,
    };
}

static struct error *add_counts(struct sample_list *sum, const struct sample_list *addend,
                                const struct sample_addition *addition, bool *saturated)
{
    if (is_due_for_sorting(sum, addend->count))
        tidy_counts(sum, saturated);
    if (!sum->count)
        TRY(sample_list_reserve(sum, addend->count, addition->arena));
    size_t next = 0;
    vector_for_each(entry, addend) {
        const struct sample_entry key = key_in_sum(entry, addition);
        struct sample_entry *match = search(sum, &key, &next, sample_entry_compare);
        if (!match) {
            if (sum->count == sum->capacity)
                TRY(sample_list_reserve(sum, 1, addition->arena));
            match = &sum->items[sum->count++];
            *match = key;
        }
        match->count =
            count_add(match->count, entry->count, addition->weight, UINT64_MAX, saturated);
    }
    return NULL;
}

static inline struct error *find_callee(struct sample_list *callees, struct sample_entry key,
                                        uint64_t checksum, size_t *next, struct arena *arena,
                                        struct sample_body **callee)
{
    struct sample_body wanted;
    wanted.checksum = checksum;
    key.callee = &wanted;
    const struct sample_entry *const match = search(callees, &key, next, compare_callees);
    if (match) {
        *callee = match->callee;
        return NULL;
    }
    TRY(sample_list_append_callee(callees, key.location, key.name, arena, callee));
    (*callee)->checksum = checksum;
    return NULL;
}

struct error *sample_list_callee(struct sample_list *callees, struct sample_entry key,
                                 uint64_t checksum, struct arena *arena,
                                 struct sample_body **callee)
{
    if (is_due_for_sorting(callees, 1))
        TRY(tidy_callees(callees, arena));
    return find_callee(callees, key, checksum, &(size_t){0}, arena, callee);
}

static struct error *add_callees(struct sample_list *sum, const struct sample_list *addend,
                                 const struct sample_addition *addition)
{
    if (is_due_for_sorting(sum, addend->count))
        TRY(tidy_callees(sum, addition->arena));
    if (!sum->count)
        TRY(sample_list_reserve(sum, addend->count, addition->arena));
    size_t next = 0;
    vector_for_each(call, addend) {
        struct sample_body *callee;
        TRY(find_callee(sum, key_in_sum(call, addition), call->callee->checksum, &next,
                        addition->arena, &callee));
        TRY(sample_body_add(callee, call->callee, addition));
    }
    return NULL;
}

struct error *sample_body_add(struct sample_body *sum, const struct sample_body *addend,
                              const struct sample_addition *addition)
{
    sum->saturated |= addend->saturated;
    sum->total =
        count_add(sum->total, addend->total, addition->weight, UINT64_MAX, &sum->saturated);
    sum->head = count_add(sum->head, addend->head, addition->weight, UINT64_MAX, &sum->saturated);
    sum->attributes |= addend->attributes;
    if (addend->lines.count)
        TRY(add_counts(&sum->lines, &addend->lines, addition, &sum->saturated));
    if (addend->vtables.count)
        TRY(add_counts(&sum->vtables, &addend->vtables, addition, &sum->saturated));
    return addend->callees.count ? add_callees(&sum->callees, &addend->callees, addition) : NULL;
}

/*
 * Leaves the winner in `alternatives[0]`. They come by rising checksum, so only the first can be
 * without one: it contradicts nobody, and joins the winner.
 */
static struct error *choose_alternative(struct sample_entry *alternatives, size_t count,
                                        struct arena *arena, struct sample_losses *losses)
{
    const size_t first = alternatives->callee->checksum == 0;
    struct sample_body *winner = alternatives[first].callee;
    for (size_t i = first + 1; i < count; i++) {
        struct sample_body *const alternative = alternatives[i].callee;
        losses->conflicting = losses->conflicting ?: alternatives->name;
        losses->dropped = saturating_add(losses->dropped, MIN(winner->total, alternative->total));
        if (alternative->total > winner->total)
            winner = alternative;
    }
    if (first)
        TRY(sample_body_add(winner, alternatives->callee,
                            &(struct sample_addition){.weight = 1, .arena = arena}));
    alternatives->callee = winner;
    return NULL;
}

struct error *sample_callees_normalize(struct sample_list *callees, struct arena *arena,
                                       struct sample_losses *losses)
{
    TRY(tidy_callees(callees, arena));
    uint32_t kept = 0;
    for (size_t first = 0, end; first < callees->count; first = end) {
        struct sample_entry *const call = &callees->items[first];
        end = first + 1;
        while (end < callees->count && sample_entry_compare(call, &callees->items[end]) == 0)
            end++;
        if (end - first > 1)
            TRY(choose_alternative(call, end - first, arena, losses));
        TRY(sample_body_normalize(call->callee, arena, losses));
        callees->items[kept++] = *call;
    }
    callees->count = callees->sorted = kept;
    return NULL;
}

struct error *sample_body_normalize(struct sample_body *body, struct arena *arena,
                                    struct sample_losses *losses)
{
    tidy_counts(&body->lines, &body->saturated);
    tidy_counts(&body->vtables, &body->saturated);
    losses->saturated |= TAKE(body->saturated);
    return body->callees.count ? sample_callees_normalize(&body->callees, arena, losses) : NULL;
}
