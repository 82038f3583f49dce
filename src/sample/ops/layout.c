#include "sample/ops/layout.h"

#include "format/sample.h"

static uint64_t floored_difference(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static struct error *add_by_name(struct sample_profile *profile, const struct sample_name *name,
                                 const struct sample_body *body)
{
    const struct sample_frame frame = {.name = name};
    return sample_profile_add_body(profile, (struct sample_context){&frame, 1}, body);
}

/* Attributes describe the inlining in one context, and mean nothing for a sum of several. */
static struct error *add_to_tail(struct sample_profile *profile,
                                 const struct sample_function *function, size_t depth)
{
    struct sample_body body = *function->body;
    body.attributes = 0;
    return sample_profile_add_body(profile, sample_context_tail(function->context, depth), &body);
}

/* A callee's offset can be negative. A line's must wrap round as in clang, or no tool reads it. */
static uint64_t wrapped(uint64_t location)
{
    return sample_location(sample_line(location) & SAMPLE_LINE_LIMIT,
                           sample_discriminator(location));
}

/* Each callee leaves a call behind, which weighs as much as the callee's entry. */
static struct error *flatten_body(struct sample_profile *profile, const struct sample_name *name,
                                  const struct sample_body *body, struct sample_entries *lines)
{
    struct sample_body own = *body;
    lines->count = 0;
    vector_for_each(line, &body->lines)
        TRY_ALLOC(vector_push(lines, *line));
    vector_for_each(call, &body->callees) {
        const uint64_t entries = sample_body_entry_estimate(call->callee);
        const uint64_t location = wrapped(call->location);
        TRY_ALLOC(vector_push(lines, (struct sample_entry){location, NULL, {entries}}));
        TRY_ALLOC(vector_push(lines, (struct sample_entry){location, call->name, {entries}}));
        own.total = saturating_add(floored_difference(own.total, call->callee->total), entries);
    }
    own.lines = (struct sample_list){.items = lines->items, .count = (uint32_t)lines->count};
    own.callees.count = 0;
    TRY(add_by_name(profile, name, &own));
    vector_for_each(call, &body->callees)
        TRY(flatten_body(profile, call->name, call->callee, lines));
    return NULL;
}

struct error *sample_flatten(struct sample_profile *profile, const struct warnings *warnings)
{
    const bool had_contexts = TAKE(profile->traits.contexts);
    AUTO_FREE struct sample_functions old = sample_profile_take_functions(profile);
    AUTO_FREE struct sample_entries lines = {0};
    vector_for_each(function, &old) {
        const struct sample_name *const name = sample_context_leaf(function->context);
        TRY(had_contexts ? add_to_tail(profile, function, 1)
                         : flatten_body(profile, name, function->body, &lines));
    }
    TRY(sample_profile_normalize(profile, warnings));
    if (!had_contexts)
        vector_for_each(function, &profile->functions)
            function->body->head = sample_body_entry_estimate(function->body);
    return NULL;
}

/* The call that leads to frame `i`. */
static uint64_t call_site(struct sample_context context, size_t i)
{
    return i ? context.frames[i - 1].location : 0;
}

/*
 * Puts each context right before those that it calls. Among siblings the order is LLVM's, by a
 * hash, because the first context of a function gives it its attributes.
 */
static int compare_in_call_tree(const void *left, const void *right, void *context)
{
    const uint64_t *const md5s = context;
    const struct sample_context a = ((const struct sample_function *)left)->context;
    const struct sample_context b = ((const struct sample_function *)right)->context;
    for (size_t i = 0; i < MIN(a.depth, b.depth); i++) {
        const uint64_t x = call_site(a, i), y = call_site(b, i);
        if (x == y && a.frames[i].name == b.frames[i].name)
            continue;
        const uint64_t x_hash = md5s[a.frames[i].name->index] + 33 * (x << 32 | x >> 32);
        const uint64_t y_hash = md5s[b.frames[i].name->index] + 33 * (y << 32 | y >> 32);
        return COMPARE(x_hash, y_hash) ?: sample_name_compare(a.frames[i].name, b.frames[i].name)
                                       ?: COMPARE(x, y);
    }
    return COMPARE(a.depth, b.depth);
}

static struct error *sort_as_call_tree(const struct sample_functions *functions,
                                       const struct sample_names *names)
{
    AUTO_VECTOR(uint64_t) md5s = {0};
    vector_for_each(name, &names->list)
        TRY_ALLOC(vector_push(&md5s, sample_name_md5(*name)));
    if (functions->count)
        qsort_r(functions->items, functions->count, sizeof(*functions->items), compare_in_call_tree,
                md5s.items);
    return NULL;
}

static bool is_below(struct sample_context inner, struct sample_context outer)
{
    if (inner.depth <= outer.depth)
        return false;
    for (size_t i = 0; i < outer.depth; i++)
        if (inner.frames[i].name != outer.frames[i].name ||
            call_site(inner, i) != call_site(outer, i))
            return false;
    return true;
}

/* A call that becomes inlined takes its samples off its line. */
static struct error *inline_callee(struct sample_body *caller, struct sample_entry call,
                                   struct arena *arena)
{
    TRY(sample_list_append(&caller->callees, &call, 1, arena));
    caller->total = saturating_add(caller->total, call.callee->total);
    struct sample_entry *const line = sample_list_find(&caller->lines, call.location, NULL);
    const struct sample_entry *const target =
        sample_list_find(&caller->lines, call.location, call.name);
    if (target) {
        const uint64_t moved = MIN(line->count, target->count);
        line->count -= moved;
        caller->total = floored_difference(caller->total, moved);
    }
    return NULL;
}

/* Drops the targets in `inlined`, and all of a line of theirs that has no samples left. */
static void drop_inlined_calls(struct sample_list *lines, struct sample_list inlined)
{
    struct sample_entry *kept = lines->items;
    bool is_spent = false;
    vector_for_each(entry, lines) {
        if (!entry->name)
            is_spent = !entry->count && sample_list_at(&inlined, entry->location).count;
        if (!is_spent && !(entry->name && sample_list_find(&inlined, entry->location, entry->name)))
            *kept++ = *entry;
    }
    lines->count = lines->sorted = lines->count ? (uint32_t)(kept - lines->items) : 0;
}

struct nesting {
    struct sample_profile *profile;
    bool copy_into_base;
    const struct sample_function *next, *end; /* in the order of the call tree */
};

static struct error *add_as_base(struct sample_profile *profile,
                                 const struct sample_function *function)
{
    const struct sample_context leaf = sample_context_tail(function->context, 1);
    struct sample_body body = *function->body;
    if (sample_profile_find(profile, leaf))
        body.attributes = 0;
    return sample_profile_add_body(profile, leaf, &body);
}

/* Takes the next context and all below it. It is left to the caller to place that first one. */
static struct error *nest_subtree(struct nesting *nesting)
{
    const struct sample_function *const parent = nesting->next++;
    struct arena *const arena = &nesting->profile->arena;
    struct sample_list *const callees = &parent->body->callees;
    const uint32_t had_callees = callees->count;
    while (nesting->next < nesting->end && is_below(nesting->next->context, parent->context)) {
        const struct sample_function *const child = nesting->next;
        TRY(nest_subtree(nesting));
        const bool is_direct = child->context.depth == parent->context.depth + 1;
        if (!is_direct || nesting->copy_into_base)
            TRY(add_as_base(nesting->profile, child));
        if (!is_direct)
            continue;
        child->body->attributes |= nesting->copy_into_base ? SAMPLE_COPIED_INTO_BASE : 0;
        const struct sample_entry call = {call_site(child->context, parent->context.depth),
                                          sample_context_leaf(child->context),
                                          .callee = child->body};
        TRY(inline_callee(parent->body, call, arena));
    }
    if (callees->count > had_callees) {
        const struct sample_list inlined = {.items = callees->items + had_callees,
                                            .count = callees->count - had_callees};
        qsort(inlined.items, inlined.count, sizeof(*inlined.items), sample_entry_compare);
        drop_inlined_calls(&parent->body->lines, inlined);
    }
    return NULL;
}

static size_t depth_of_callees(const struct sample_body *body)
{
    size_t depth = 0;
    vector_for_each(call, &body->callees) {
        const size_t below = 1 + depth_of_callees(call->callee);
        depth = MAX(depth, below);
    }
    return depth;
}

struct error *sample_nest(struct sample_profile *profile, bool copy_into_base,
                          const struct warnings *warnings)
{
    if (!TAKE(profile->traits.contexts) || !profile->functions.count)
        return NULL;
    vector_for_each(function, &profile->functions)
        if (function->context.depth - 1 + depth_of_callees(function->body) > SAMPLE_DEPTH_LIMIT)
            return sample_too_deep("a context and its inlined calls");
    AUTO_FREE struct sample_functions old = sample_profile_take_functions(profile);
    TRY(sort_as_call_tree(&old, &profile->names));
    struct nesting nesting = {profile, copy_into_base, old.items, old.items + old.count};
    while (nesting.next < nesting.end) {
        const struct sample_function *const root = nesting.next;
        TRY(nest_subtree(&nesting));
        TRY(add_as_base(profile, root));
    }
    return sample_profile_normalize(profile, warnings);
}

static struct error *add_merged_cold(struct sample_profile *profile,
                                     const struct sample_profile *merged,
                                     const struct sample_cold_options *options)
{
    vector_for_each(function, &merged->functions)
        if (!options->trim || function->body->total >= options->count ||
            sample_profile_find(profile, function->context))
            TRY(sample_profile_add_body(profile, function->context, function->body));
    return NULL;
}

struct error *sample_reduce_cold(struct sample_profile *profile,
                                 const struct sample_cold_options *options,
                                 const struct warnings *warnings)
{
    AUTO(sample_profile) merged = {0}; /* borrows the names */
    struct sample_functions *const functions = &profile->functions;
    for (; functions->count; functions->count--) {
        const struct sample_function *const coldest = &functions->items[functions->count - 1];
        if (coldest->body->total >= options->count)
            break;
        if (options->merge)
            TRY(add_to_tail(&merged, coldest, options->depth));
    }
    TRY(sample_profile_index(profile));
    TRY(sample_profile_normalize(&merged, warnings));
    TRY(add_merged_cold(profile, &merged, options));
    return sample_profile_normalize(profile, warnings);
}
