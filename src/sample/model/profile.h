/*
 * The sample profile: how often a profiler caught each source line running, for AutoFDO. It holds a
 * body for each function or, if it is context-sensitive, for each chain of calls that led to one.
 *
 * Like its bodies, a profile is built in any order and then normalized.
 */
#pragma once

#include "base/warn.h"
#include "common/summary.h"
#include "sample/model/sum.h"

struct sample_frame {
    const struct sample_name *name;
    uint64_t location; /* of the call of the next frame; 0 in the last */
};

/* The outermost caller comes first. A plain function is a context of one frame. */
struct sample_context {
    const struct sample_frame *frames;
    size_t depth;
};

struct sample_function {
    struct sample_context context;
    struct sample_body *body;
    struct sample_list alternatives; /* bodies whose checksums may differ, until it is normalized */
};

struct sample_functions VECTOR_OF(struct sample_function);

struct sample_traits {
    bool contexts;       /* context-sensitive (CSSPGO) */
    bool probes;         /* locations are pseudo probes, and functions have checksums */
    bool preinlined;     /* attributes say which callees to inline */
    bool flow_sensitive; /* discriminators include those of the back end's passes */
    bool unique_names;   /* a bare MD5 may hide a name with SAMPLE_UNIQUE_SUFFIX */
};

/* NULL if profiles with these traits go together; else the adjective that only one deserves. */
static inline const char *sample_traits_conflict(struct sample_traits a, struct sample_traits b)
{
    if (a.probes != b.probes)
        return "probe-based";
    return a.contexts != b.contexts ? "context-sensitive" : NULL;
}

struct sample_profile {
    struct sample_traits traits;
    struct sample_functions functions; /* when normalized: by falling total, then by context */
    struct map by_context;
    struct sample_names names;   /* may hold some that nothing refers to */
    struct sample_names symbols; /* all functions of the profiled binary, sampled or not */
    struct arena arena;
};

void sample_profile_destroy(struct sample_profile *profile);

static inline const struct sample_name *sample_context_leaf(struct sample_context context)
{
    return context.frames[context.depth - 1].name;
}

/* The innermost `depth` frames, or all if there are fewer. */
static inline struct sample_context sample_context_tail(struct sample_context context, size_t depth)
{
    depth = MIN(depth, context.depth);
    return (struct sample_context){context.frames + context.depth - depth, depth};
}

/* Whether the context is one function, known only by this MD5. */
static inline bool sample_context_is_md5(struct sample_context context, uint64_t md5)
{
    return context.depth == 1 && context.frames->name->is_md5 && context.frames->name->key == md5;
}

/* The contexts may be from two profiles. */
int sample_context_compare(struct sample_context a, struct sample_context b);

/* "main:3 @ parse:1.2 @ next", or just the name. */
void sample_print_context(struct buffer *out, struct sample_context context);

/* NULL if there is none. The context may be another profile's. */
struct sample_function *sample_profile_find(const struct sample_profile *profile,
                                            struct sample_context context);

/*
 * Finds the function, or adds it with an empty body. The names are the profile's own; the frames
 * are copied. The pointer holds until the next function is added.
 */
MUST_CHECK struct error *sample_profile_function(struct sample_profile *profile,
                                                 struct sample_context context,
                                                 struct sample_function **function);

/* Adds a body, whose names are the profile's own, to the function with that context. */
MUST_CHECK struct error *sample_profile_add_body(struct sample_profile *profile,
                                                 struct sample_context context,
                                                 const struct sample_body *body);

/* Adds `weight` times the functions of `addend`, and its traits and symbols. */
MUST_CHECK struct error *sample_profile_add(struct sample_profile *sum,
                                            const struct sample_profile *addend, uint64_t weight);

/* Hands the functions to the caller and leaves none. Their memory stays with the profile. */
struct sample_functions sample_profile_take_functions(struct sample_profile *profile);

/* Whoever removes or reorders functions calls this before anything is looked up or added. */
MUST_CHECK struct error *sample_profile_index(struct sample_profile *profile);

/* Warns of overflows, and of alternatives that were dropped. `warnings` may be NULL. */
MUST_CHECK struct error *sample_profile_normalize(struct sample_profile *profile,
                                                  const struct warnings *warnings);

/* Gives `name` itself, or its replacement from `names`. NULL means that memory ran out. */
typedef const struct sample_name *sample_renamer(const void *context, struct sample_names *names,
                                                 const struct sample_name *name);

/* Functions that end up with one name are added up. The profile needs normalizing afterwards. */
MUST_CHECK struct error *sample_profile_rename(struct sample_profile *profile,
                                               sample_renamer *rename, const void *context);

bool sample_profile_has_md5_names(const struct sample_profile *profile);

/* Gives each bare MD5 its text, if `known` has it. That may be the profile's own table. */
MUST_CHECK struct error *sample_profile_reveal_names(struct sample_profile *profile,
                                                     const struct sample_names *known);

/* How often a top-level function was entered. */
uint64_t sample_profile_entry_estimate(const struct sample_profile *profile,
                                       const struct sample_body *body);

/* Fills a zeroed summary for the default cutoffs. Contexts count as the function they lead to. */
MUST_CHECK struct error *sample_profile_summarize(const struct sample_profile *profile,
                                                  struct summary *summary);
