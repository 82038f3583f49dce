#include "sample/model/profile.h"

#include "base/hash.h"
#include "common/symbols.h"

#include <inttypes.h>

void sample_profile_destroy(struct sample_profile *profile)
{
    vector_destroy(&profile->functions);
    map_destroy(&profile->by_context);
    sample_names_destroy(&profile->names);
    sample_names_destroy(&profile->symbols);
    arena_destroy(&profile->arena);
}

int sample_context_compare(struct sample_context a, struct sample_context b)
{
    for (size_t i = 0; i < MIN(a.depth, b.depth); i++) {
        const int order = sample_name_compare(a.frames[i].name, b.frames[i].name)
                              ?: COMPARE(a.frames[i].location, b.frames[i].location);
        if (order)
            return order;
    }
    return COMPARE(a.depth, b.depth);
}

void sample_print_context(struct buffer *out, struct sample_context context)
{
    for (size_t i = 0; i + 1 < context.depth; i++) {
        buffer_span(out, context.frames[i].name->text);
        buffer_char(out, ':');
        sample_print_location(out, context.frames[i].location);
        buffer_text(out, " @ ");
    }
    buffer_span(out, sample_context_leaf(context)->text);
}

static uint64_t hash_context(struct sample_context context)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < context.depth; i++)
        hash = hash_pair(hash, hash_pair(context.frames[i].location, context.frames[i].name->key));
    return hash;
}

static struct sample_function *find(const struct sample_profile *profile,
                                    struct sample_context context, uint64_t hash)
{
    struct map_search search = map_search(&profile->by_context, hash);
    for (size_t i; map_next(&search, &i);)
        if (sample_context_compare(profile->functions.items[i].context, context) == 0)
            return &profile->functions.items[i];
    return NULL;
}

struct sample_function *sample_profile_find(const struct sample_profile *profile,
                                            struct sample_context context)
{
    return find(profile, context, hash_context(context));
}

struct error *sample_profile_function(struct sample_profile *profile, struct sample_context context,
                                      struct sample_function **function)
{
    const uint64_t hash = hash_context(context);
    if ((*function = find(profile, context, hash)))
        return NULL;
    struct sample_function added = {.context = context};
    TRY_ALLOC(added.context.frames = arena_copy(&profile->arena, context.frames,
                                                context.depth * sizeof(*context.frames)));
    TRY_ALLOC(added.body = arena_new(&profile->arena, struct sample_body, 1));
    TRY_ALLOC(vector_push(&profile->functions, added));
    TRY_ALLOC(map_add(&profile->by_context, hash, profile->functions.count - 1));
    *function = &profile->functions.items[profile->functions.count - 1];
    return NULL;
}

static struct error *add_body(struct sample_profile *profile, struct sample_context context,
                              const struct sample_body *body,
                              const struct sample_addition *addition)
{
    const size_t count_before = profile->functions.count;
    struct sample_function *function;
    TRY(sample_profile_function(profile, context, &function));
    struct sample_body *sum = function->body;
    if (profile->functions.count > count_before)
        sum->checksum = body->checksum;
    if (sum->checksum != body->checksum) {
        const struct sample_entry key = {.name = sample_context_leaf(context)};
        TRY(sample_list_callee(&function->alternatives, key, body->checksum, &profile->arena,
                               &sum));
    }
    return sample_body_add(sum, body, addition);
}

struct error *sample_profile_add_body(struct sample_profile *profile, struct sample_context context,
                                      const struct sample_body *body)
{
    const struct sample_addition plain = {.weight = 1, .arena = &profile->arena};
    return add_body(profile, context, body, &plain);
}

static struct error *add_function(struct sample_profile *sum,
                                  const struct sample_function *function,
                                  const struct sample_addition *addition)
{
    struct sample_frame frames[SAMPLE_DEPTH_LIMIT];
    const struct sample_context context = {frames, function->context.depth};
    for (size_t i = 0; i < context.depth; i++) {
        frames[i] = function->context.frames[i];
        frames[i].name = addition->names[frames[i].name->index];
    }
    TRY(add_body(sum, context, function->body, addition));
    vector_for_each(alternative, &function->alternatives)
        TRY(add_body(sum, context, alternative->callee, addition));
    return NULL;
}

static void add_traits(struct sample_traits *sum, struct sample_traits addend)
{
    sum->contexts |= addend.contexts;
    sum->probes |= addend.probes;
    sum->preinlined |= addend.preinlined;
    sum->flow_sensitive |= addend.flow_sensitive;
    sum->unique_names |= addend.unique_names;
}

struct error *sample_profile_add(struct sample_profile *sum, const struct sample_profile *addend,
                                 uint64_t weight)
{
    add_traits(&sum->traits, addend->traits);
    vector_for_each(symbol, &addend->symbols.list)
        TRY_ALLOC(sample_name_import(&sum->symbols, *symbol));

    AUTO_FREE struct sample_name_list names = {0};
    vector_for_each(name, &addend->names.list) {
        const struct sample_name *const own = sample_name_import(&sum->names, *name);
        TRY_ALLOC(own && vector_push(&names, own));
    }
    const struct sample_addition addition = {weight, names.items, &sum->arena};
    vector_for_each(function, &addend->functions)
        TRY(add_function(sum, function, &addition));
    return NULL;
}

struct sample_functions sample_profile_take_functions(struct sample_profile *profile)
{
    map_destroy(&profile->by_context);
    return TAKE(profile->functions);
}

static struct error *normalize_function(struct sample_function *function, struct arena *arena,
                                        struct sample_losses *losses)
{
    if (!function->alternatives.count)
        return sample_body_normalize(function->body, arena, losses);
    struct sample_list alternatives = TAKE(function->alternatives);
    const struct sample_entry first = {0, alternatives.items->name, .callee = function->body};
    TRY(sample_list_append(&alternatives, &first, 1, arena));
    TRY(sample_callees_normalize(&alternatives, arena, losses));
    function->body = alternatives.items->callee;
    return NULL;
}

struct complaint {
    struct sample_context context;
    struct sample_losses losses;
};

static int compare_complaints(const void *left, const void *right)
{
    const struct complaint *const a = left, *const b = right;
    return sample_context_compare(a->context, b->context);
}

static struct error *complain(const struct complaint *complaint, const struct warnings *warnings)
{
    AUTO(buffer) context = {0};
    sample_print_context(&context, complaint->context);
    TRY(buffer_check(&context));
    const struct span name = buffer_contents(&context);
    const struct sample_losses *const losses = &complaint->losses;
    if (losses->saturated)
        warning(warnings, "%.*s: counter overflow: counts stop at %" PRIu64, SPAN_ARGS(name),
                UINT64_MAX);
    if (losses->conflicting)
        warning(warnings,
                "%.*s: function hash mismatch: %.*s has several CFG checksums; kept the one with "
                "the most samples, and dropped %" PRIu64 " sample%s",
                SPAN_ARGS(name), SPAN_ARGS(losses->conflicting->text), losses->dropped,
                plural(losses->dropped));
    return NULL;
}

static int compare_functions(const void *left, const void *right)
{
    const struct sample_function *const a = left, *const b = right;
    return COMPARE(b->body->total, a->body->total)
               ?: sample_context_compare(a->context, b->context);
}

struct error *sample_profile_index(struct sample_profile *profile)
{
    map_destroy(&profile->by_context);
    TRY_ALLOC(map_reserve(&profile->by_context, profile->functions.count));
    for (size_t i = 0; i < profile->functions.count; i++)
        TRY_ALLOC(
            map_add(&profile->by_context, hash_context(profile->functions.items[i].context), i));
    return NULL;
}

struct error *sample_profile_normalize(struct sample_profile *profile,
                                       const struct warnings *warnings)
{
    AUTO_VECTOR(struct complaint) complaints = {0};
    vector_for_each(function, &profile->functions) {
        struct sample_losses losses = {0};
        TRY(normalize_function(function, &profile->arena, &losses));
        if (warnings && (losses.saturated || losses.conflicting))
            TRY_ALLOC(vector_push(&complaints, (struct complaint){function->context, losses}));
    }
    vector_sort(&complaints, compare_complaints);
    vector_for_each(complaint, &complaints)
        TRY(complain(complaint, warnings));
    vector_sort(&profile->functions, compare_functions);
    return sample_profile_index(profile);
}

struct error *sample_profile_rename(struct sample_profile *profile, sample_renamer *rename,
                                    const void *context)
{
    AUTO_FREE struct sample_name_list names = {0};
    bool changed = false;
    for (size_t i = 0, count = profile->names.list.count; i < count; i++) {
        const struct sample_name *const name = profile->names.list.items[i];
        const struct sample_name *const renamed = rename(context, &profile->names, name);
        TRY_ALLOC(renamed && vector_push(&names, renamed));
        changed |= renamed != name;
    }
    if (!changed)
        return NULL;
    AUTO(arena) old_memory = TAKE(profile->arena);
    AUTO_FREE struct sample_functions old = sample_profile_take_functions(profile);
    const struct sample_addition addition = {1, names.items, &profile->arena};
    vector_for_each(function, &old)
        TRY(add_function(profile, function, &addition));
    return NULL;
}

bool sample_profile_has_md5_names(const struct sample_profile *profile)
{
    vector_for_each(name, &profile->names.list)
        if ((*name)->is_md5)
            return true;
    return false;
}

static const struct sample_name *reveal(const void *known, struct sample_names *names,
                                        const struct sample_name *name)
{
    const struct symbol *const symbol = name->is_md5 ? symbols_find(known, name->key) : NULL;
    return symbol ? sample_name_of_text(names, symbol->name) : name;
}

struct error *sample_profile_reveal_names(struct sample_profile *profile,
                                          const struct sample_names *known)
{
    if (!sample_profile_has_md5_names(profile))
        return NULL;
    AUTO(symbols) texts = {0};
    vector_for_each(name, &known->list)
        if (!(*name)->is_md5)
            TRY(symbols_add(&texts, (struct symbol){(*name)->text, name_md5((*name)->text)}));
    return sample_profile_rename(profile, reveal, &texts);
}

uint64_t sample_profile_entry_estimate(const struct sample_profile *profile,
                                       const struct sample_body *body)
{
    /* A context's head is counted at the one call that it names, which beats any estimate. */
    return profile->traits.contexts && body->head ? body->head : sample_body_entry_estimate(body);
}
