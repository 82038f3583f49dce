/*
 * A symbolized heap profile. Its heart is the list of contexts: a call stack that allocates, with
 * an info block that sums up all that it allocated. Reports need nothing else.
 *
 * Records are clang's index into the contexts. The record of a function lists the contexts that
 * allocate in it, and its calls that lead to any allocation. A context whose allocation is in
 * inlined code is listed by every function up to the first that is not inlined.
 */
#pragma once

#include "format/heap_indexed.h"
#include "heap/model/data_access.h"
#include "heap/model/process.h"
#include "heap/model/stacks.h"

#define HEAP_NO_CONTEXT UINT32_MAX

struct heap_context {
    uint32_t stack;
    uint32_t histogram_size;
    uint64_t *histogram; /* accesses to each 8 bytes of the blocks */
    bool is_inherited;   /* only forked children have it, for their accesses to a parent's blocks */
};

/* What only profmill's own runtime knows about a context. */
struct heap_usage {
    uint64_t peak_bytes; /* live at the peak of the process whose peak was the highest */
    uint64_t live_blocks, live_bytes; /* not freed when the profile was written */
    uint64_t short_lived_blocks;
    uint64_t lost_blocks, lost_bytes; /* live at exit, and no pointer led to them */
    uint64_t unscanned_bytes;         /* live at the end of a process that had no such scan */
    uint64_t mapped_bytes;            /* the most that it had mapped at once, in any one process */
    uint64_t growth;       /* bytes per second, if what it holds keeps rising; or else 0 */
    bool by_new;           /* some form of operator new allocated, so clang can hint it */
    bool is_mapping;       /* it calls mmap() and not an allocator, so it has no blocks */
    bool was_scanned;      /* in some process */
    bool stack_cut;        /* the outermost frames are missing */
    bool accesses_unknown; /* some process that has it was not instrumented */
};

struct heap_call_site {
    uint32_t stack;           /* the frames of one address */
    VECTOR(uint64_t) callees; /* GUIDs; only tools other than the runtimes supply them */
};

struct heap_record {
    uint64_t guid;
    VECTOR(uint32_t) contexts;
    VECTOR(struct heap_call_site) calls;
};

/* Where the data comes from. A run is one process, or one indexed or YAML input. */
struct heap_origin {
    uint64_t runs, raw_runs;
    uint64_t raw_stacks;         /* in the raw runs, those included that had no frame left */
    uint64_t runs_with_usage;    /* written by profmill's runtime; those also fill in: */
    uint64_t runs_with_timeline; /* and so with mappings and growth; early releases had none */
    uint64_t runs_scanned;       /* for lost blocks */
    uint64_t runs_with_gaps;     /* the runtime could not see all that they allocated */
    uint64_t runs_without_access_counts; /* not instrumented, so that no access means unknown */
    uint64_t runs_dumped_early;          /* before exit, so that live blocks need not be leaks */
    uint64_t peak_bytes;                 /* the highest peak of any of them */
    uint64_t peak_run_id;                /* breaks a tie between peaks */
    uint64_t peak_mapped_bytes;          /* the most that any of them had mapped at once */
    uint64_t duration;                   /* of the longest, in milliseconds */
    uint64_t cut_stacks;     /* how many of the raw stacks lack their outermost frames */
    uint64_t stack_limit;    /* the lowest, in frames */
    uint32_t missing_fields; /* of info blocks, in some run: they count as 0 there */
    bool has_estimates;      /* some run had no access densities: see heap_dump_block() */
    unsigned release;        /* the oldest LLVM behind any run; 0 if unknown */
};

/* Zeroed but for `fields`, it is empty. */
struct heap_profile {
    uint32_t fields;  /* the HEAP_FIELD_BIT()s that are kept; the others read as 0 */
    bool keeps_usage; /* otherwise heap_usage_of() gives zeros */
    struct heap_stacks stacks;
    VECTOR(struct heap_context) contexts;
    VECTOR(uint64_t) values; /* the kept fields of each context in turn */
    VECTOR(struct heap_usage) usages;
    VECTOR(struct heap_record) records;
    struct map record_map;
    struct heap_data_access data_access;
    struct heap_origin origin;
    struct heap_processes processes; /* of the raw runs, if it keeps usage */
};

/* Makes room for about this many contexts and frames in stacks, so that nothing is copied later. */
MUST_CHECK struct error *heap_profile_expect(struct heap_profile *profile, size_t contexts,
                                             size_t frames);

/* Appends a context without a histogram. Others may have the same stack. */
MUST_CHECK struct error *heap_context_add(struct heap_profile *profile, uint32_t stack,
                                          const struct heap_block *block, uint32_t *context);

/* Undoes the last heap_context_add(). */
void heap_context_take_back(struct heap_profile *profile);

static inline size_t heap_field_count(uint32_t fields)
{
    return (size_t)__builtin_popcount(fields);
}

/* The index of the first field in a set that is not empty. */
static inline size_t heap_first_field(uint32_t fields)
{
    return (size_t)__builtin_ctz(fields);
}

/* The values of the kept fields, in the order of the fields. */
static inline const uint64_t *heap_values_of(const struct heap_profile *profile, size_t context)
{
    return profile->values.items + context * heap_field_count(profile->fields);
}

struct heap_block heap_block_of(const struct heap_profile *profile, size_t context);
void heap_block_store(struct heap_profile *profile, size_t context, const struct heap_block *block);

static inline struct heap_usage heap_usage_of(const struct heap_profile *profile, size_t context)
{
    return profile->keeps_usage ? profile->usages.items[context] : (struct heap_usage){0};
}

/*
 * A record's contexts lie all over memory. A loop over them calls this with its index, to have the
 * next few fetched meanwhile. It returns the stack of one of those, for the loop's own tables.
 */
static inline uint32_t heap_record_look_ahead(const struct heap_profile *profile,
                                              const struct heap_record *record, size_t index)
{
    const size_t last = record->contexts.count - 1;
    const uint32_t far = record->contexts.items[MIN(index + 8, last)];
    const uint32_t near = record->contexts.items[MIN(index + 4, last)];
    __builtin_prefetch(&profile->contexts.items[far]);
    for (size_t i = 0; i < heap_field_count(profile->fields); i += 8)
        __builtin_prefetch(heap_values_of(profile, far) + i);
    const uint32_t stack = profile->contexts.items[near].stack;
    for (uint32_t back = 1; back <= MIN(stack, 12U); back += 5)
        __builtin_prefetch(&profile->stacks.nodes.items[stack - back]);
    return stack;
}

/* Lengthens the context's histogram with zeros, if it has fewer than `size` entries. */
MUST_CHECK struct error *heap_histogram_reserve(struct heap_context *context, uint32_t size);

/* Finds or appends the record of a function. The pointer holds until the next call. */
MUST_CHECK struct error *heap_record_add(struct heap_profile *profile, uint64_t guid,
                                         struct heap_record **record);

/* An empty profile that keeps what `model` keeps. */
static inline struct heap_profile heap_profile_like(const struct heap_profile *model)
{
    return (struct heap_profile){.fields = model->fields, .keeps_usage = model->keeps_usage};
}

void heap_profile_destroy(struct heap_profile *profile);
