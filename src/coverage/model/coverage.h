/*
 * Coverage: the mappings of some objects, joined with counts. It is made in three steps,
 *
 *     coverage_load()        ops/load.h    decodes each distinct function record once
 *     coverage_add_counts()  ops/count.h   once for each profile, with the objects that wrote it
 *     coverage_finish()      ops/select.h  decides which records count, and lists them by file
 *
 * and is then only read, from any number of threads, through the views of ops/view.h.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "coverage/model/line_set.h"
#include "coverage/model/mapping.h"

/* Zeroed, these are profmill's own rules, with the output of the latest release. */
struct coverage_rules {
    bool as_llvm; /* count exactly as that release of llvm-cov does, faults included */
    enum coverage_release {
        COVERAGE_RELEASE_22,
        COVERAGE_RELEASE_19,
        COVERAGE_RELEASE_14,
    } release;
};

/* The combinations of values with which a decision was evaluated. */
struct test_vectors {
    uint32_t count;
    uint32_t false_count; /* those with a false result, which come first */
    uint8_t *rows;        /* for each vector, an enum condition_value for each condition */
    /* For each condition, a false and a true vector that differ in it alone, from 1; or zeros. */
    uint32_t (*pairs)[2];
};

enum condition_value {
    CONDITION_FALSE,
    CONDITION_TRUE,
    CONDITION_SKIPPED,
};

/* A function as it was compiled once: a template has several, and so may any other function. */
struct instantiation {
    struct span name;         /* mangled, without the path that local functions have before it */
    struct span display_name; /* the same, until the caller puts a demangled one here */
    uint64_t name_md5, hash;  /* its key in profiles */
    const struct mapping *mapping;
    struct covered_file **files;  /* by file id */
    uint64_t *counts;             /* by slot; NULL if it never ran */
    struct test_vectors *vectors; /* by decision; NULL if none was reached */
    bool is_filtered_out;         /* for the caller to set: `show` leaves it out */
};

struct instantiation_list VECTOR_OF(struct instantiation *);

struct covered_file {
    struct span path;       /* as recorded or renamed; ends in a NUL */
    const char *local_path; /* where its text is: `path`, until the caller puts another here */
    bool is_dropped;        /* by the path hook */
    struct instantiation_list instantiations; /* with any region in it, in the coverage's order */

    /*
     * For the caller to set, under profmill's rules; either may be NULL. What starts on an excluded
     * line is left out of the file's view and summary.
     */
    const struct line_set *excluded, *excluded_branches;
};

struct covered_file_list VECTOR_OF(struct covered_file *);

/* By path, byte by byte. */
void covered_files_sort(struct covered_file_list *files);

/* An object file, or a member of an archive. */
struct covered_object {
    const char *path;
    size_t input;             /* its place among the inputs of coverage_load() */
    struct span build_id;     /* may be empty */
    VECTOR(uint32_t) records; /* places in the coverage's list, each once */
};

/* A distinct function record of the objects, with what the profiles said of it. */
struct function_record {
    struct instantiation instantiation; /* its mapping is NULL if no object lists the record */
    uint32_t last_profile; /* the number of the last profile that was looked at, from 1 */
    bool shares_counts;    /* another record took the same counters from a profile */
    bool has_other_hash;   /* a profile has its name, but not its hash */
    bool lacks_counters;   /* a profile has its name and hash, but too few counters */
    bool is_stale;         /* either of those, and no other record explains it */
    bool was_entered;      /* the first counter is positive */
    bool is_inconsistent;  /* a difference of its counters was negative */
};

/* Zeroed but for the rules, it is empty. */
struct coverage {
    struct coverage_rules rules;
    unsigned threads; /* 0 for one on each CPU */

    VECTOR(struct covered_object) objects; /* those with mappings */
    VECTOR(struct function_record) records;
    uint32_t profile_count;
    bool is_single_byte; /* the counters only tell whether code ran */

    /* From coverage_finish(). */
    struct instantiation_list instantiations; /* those that count */
    struct covered_file_list files;           /* not dropped, with regions; sorted by path */
    struct instantiation_list mismatched;     /* stale; LLVM's rules drop them */

    struct covered_file_list all_files;
    struct map files_by_path;
    struct arena arena;
};

void coverage_destroy(struct coverage *coverage);

/* NULL if no mapping names this path. */
struct covered_file *coverage_find_file(const struct coverage *coverage, struct span path);

/* The same, but adds the file if it is new. NULL when memory runs out. */
struct covered_file *coverage_intern_file(struct coverage *coverage, struct span path);

static inline uint64_t slot_count(const struct instantiation *function, uint32_t slot)
{
    return function->counts ? function->counts[slot] : 0;
}

/* How often it was entered. */
static inline uint64_t instantiation_count(const struct instantiation *function)
{
    return slot_count(function, function->mapping->regions[0].slot);
}

static inline struct covered_file *instantiation_file(const struct instantiation *function)
{
    return function->files[function->mapping->main_id];
}

static inline struct position instantiation_start(const struct instantiation *function)
{
    const struct mapping *const mapping = function->mapping;
    return mapping->regions[mapping->files[mapping->main_id].first_region].extent.start;
}

/* Never NULL. `pairs` is NULL if there are no vectors. */
const struct test_vectors *decision_vectors(const struct instantiation *function,
                                            const struct decision *decision);

static inline bool condition_is_covered(const struct test_vectors *vectors, size_t condition)
{
    return vectors->pairs && vectors->pairs[condition][0];
}

/* Whether it is a constant, which no total includes. */
static inline bool condition_is_folded(const struct mapping *mapping,
                                       const struct condition *condition)
{
    const struct branch *const branch = &mapping->branches[condition->branch];
    return !branch->slots[false] || !branch->slots[true];
}

/* Whether a side can never be taken. Before 22, LLVM sees that only when it is so of both. */
static inline bool branch_side_is_folded(struct coverage_rules rules, const struct branch *branch,
                                         bool side)
{
    const bool needs_both = rules.as_llvm && rules.release != COVERAGE_RELEASE_22;
    return !branch->slots[side] && !(needs_both && branch->slots[!side]);
}

/* condition_is_folded(), under any rules. */
static inline bool condition_is_folded_by(struct coverage_rules rules,
                                          const struct mapping *mapping,
                                          const struct condition *condition)
{
    const struct branch *const branch = &mapping->branches[condition->branch];
    return branch_side_is_folded(rules, branch, false) ||
           branch_side_is_folded(rules, branch, true);
}
