#include "sample/model/body.h"

struct error *sample_too_deep(const char *what)
{
    return error_new(ERROR_UNSUPPORTED, "%s nest deeper than the limit of %d", what,
                     SAMPLE_DEPTH_LIMIT);
}

void sample_print_location(struct buffer *out, uint64_t location)
{
    buffer_decimal(out, sample_line(location));
    if (sample_discriminator(location)) {
        buffer_char(out, '.');
        buffer_decimal(out, sample_discriminator(location));
    }
}

void sample_print_count(struct buffer *out, const struct sample_name *name, uint64_t count)
{
    buffer_span(out, name->text);
    buffer_char(out, ':');
    buffer_decimal(out, count);
}

struct error *sample_list_reserve(struct sample_list *list, size_t more, struct arena *arena)
{
    if (more <= list->capacity - list->count)
        return NULL;
    /* Most lists are filled once, and fit exactly. Doubling bounds what the rest leave behind. */
    const uint64_t capacity = MAX(saturating_add(list->count, more), 2 * (uint64_t)list->count);
    TRY_ALLOC(capacity <= UINT32_MAX);
    struct sample_entry *const items = arena_alloc(arena, capacity * sizeof(*items));
    TRY_ALLOC(items);
    if (list->count)
        memcpy(items, list->items, list->count * sizeof(*items));
    list->items = items;
    list->capacity = (uint32_t)capacity;
    return NULL;
}

struct error *sample_list_append(struct sample_list *list, const struct sample_entry *entries,
                                 size_t count, struct arena *arena)
{
    if (count == 0)
        return NULL;
    TRY(sample_list_reserve(list, count, arena));
    memcpy(list->items + list->count, entries, count * sizeof(*entries));
    list->count += (uint32_t)count;
    return NULL;
}

struct error *sample_list_append_callee(struct sample_list *list, uint64_t location,
                                        const struct sample_name *name, struct arena *arena,
                                        struct sample_body **callee)
{
    TRY(sample_list_reserve(list, 1, arena));
    TRY_ALLOC(*callee = arena_alloc(arena, sizeof(**callee)));
    **callee = (struct sample_body){0};
    list->items[list->count++] = (struct sample_entry){location, name, .callee = *callee};
    return NULL;
}

/* The index of the first entry that does not come before the location and name. */
static size_t lower_bound(const struct sample_list *list, uint64_t location,
                          const struct sample_name *name)
{
    const struct sample_entry key = {.location = location, .name = name};
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (sample_entry_compare(&list->items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct sample_entry *sample_list_find(const struct sample_list *list, uint64_t location,
                                      const struct sample_name *name)
{
    const size_t i = lower_bound(list, location, name);
    const bool found = i < list->count && list->items[i].location == location &&
                       sample_name_compare(list->items[i].name, name) == 0;
    return found ? &list->items[i] : NULL;
}

struct sample_list sample_list_at(const struct sample_list *list, uint64_t location)
{
    const size_t i = lower_bound(list, location, NULL);
    const bool found = i < list->count && list->items[i].location == location;
    return found ? sample_list_run(list, i) : (struct sample_list){0};
}

static int compare_targets(const void *left, const void *right)
{
    const struct sample_entry *const a = left, *const b = right;
    return COMPARE(b->count, a->count) ?: sample_name_compare(a->name, b->name);
}

struct error *sample_rank_targets(struct sample_list run, struct sample_entries *targets)
{
    targets->count = 0;
    for (size_t i = 1; i < run.count; i++)
        TRY_ALLOC(vector_push(targets, run.items[i]));
    vector_sort(targets, compare_targets);
    return NULL;
}

size_t sample_body_line_count(const struct sample_body *body)
{
    size_t count = 0;
    vector_for_each(line, &body->lines)
        count += !line->name;
    return count;
}

uint64_t sample_body_entry_estimate(const struct sample_body *body)
{
    const struct sample_list *const lines = &body->lines, *const callees = &body->callees;
    uint64_t estimate = 0;
    if (lines->count && (!callees->count || lines->items->location < callees->items->location)) {
        estimate = lines->items->count;
    } else if (callees->count) {
        /* An indirect call can have been inlined once for each of its targets. */
        const struct sample_list first = sample_list_run(callees, 0);
        vector_for_each(call, &first)
            estimate = saturating_add(estimate, sample_body_entry_estimate(call->callee));
    }
    return estimate ? estimate : body->total > 0;
}

static void gather_statistics(struct sample_statistics *statistics, const struct sample_body *body,
                              uint64_t hot_count)
{
    vector_for_each(line, &body->lines) {
        if (line->name)
            continue;
        statistics->sum = saturating_add(statistics->sum, line->count);
        statistics->max = MAX(statistics->max, line->count);
        statistics->hot_lines += line->count >= hot_count;
    }
    vector_for_each(call, &body->callees)
        gather_statistics(statistics, call->callee, hot_count);
}

struct sample_statistics sample_body_statistics(const struct sample_body *body, uint64_t hot_count)
{
    struct sample_statistics statistics = {0};
    gather_statistics(&statistics, body, hot_count);
    return statistics;
}
