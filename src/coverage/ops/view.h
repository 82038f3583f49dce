/*
 * A view is what a report shows of a file, of one function, or of one use of a macro. It is worked
 * out on demand, so that a report needs memory for only one file on each thread:
 *
 *     AUTO(view) view = {0};
 *     vector_for_each(file, &coverage->files) {
 *         TRY(view_file(&view, coverage, *file));
 *         ...
 *     }
 *
 * Each call replaces the view's contents and reuses its memory. Under profmill's rules a file's
 * view shows each function once, as the union of its instantiations, and its summary is the count
 * of what it lists. That union lives in the file's view, which must outlast views of it.
 */
#pragma once

#include "coverage/model/coverage.h"
#include "coverage/model/segments.h"
#include "coverage/model/summary.h"
#include "coverage/ops/groups.h"

/* A use of a macro. */
struct view_expansion {
    const struct instantiation *function;
    const struct region *region;
};

struct view_branch {
    const struct instantiation *function;
    const struct branch *branch;
    uint32_t line; /* of the viewed file: where it starts, or where its outermost macro is used */
};

struct view_branch_vector VECTOR_OF(struct view_branch);

struct view_decision {
    const struct instantiation *function;
    const struct decision *decision;
    struct extent extent; /* in the viewed file: its own, or that of its outermost macro's use */
};

/* The lists go function by function, and are not sorted by line. */
struct view {
    const struct covered_file *file;
    struct segment_vector segments;
    struct line_run_vector lines;
    VECTOR(struct view_expansion) expansions; /* the outermost */
    struct view_branch_vector branches;       /* in the viewed text itself */
    VECTOR(struct view_decision) decisions;
    struct coverage_summary summary; /* not for an expansion */

    /* Only for a file. */
    struct function_group_vector groups;      /* by start */
    struct view_branch_vector macro_branches; /* reached through the expansions, at any depth */

    struct view_scratch *scratch;
    struct arena arena;
};

MUST_CHECK struct error *view_file(struct view *view, const struct coverage *coverage,
                                   const struct covered_file *file);

/* Cheaper, but only the summary and the groups are sure to be filled. */
MUST_CHECK struct error *view_file_summary(struct view *view, const struct coverage *coverage,
                                           const struct covered_file *file);

MUST_CHECK struct error *view_function(struct view *view, const struct coverage *coverage,
                                       const struct instantiation *function);

/* `view` is not the one that lists the expansion. */
MUST_CHECK struct error *view_expansion(struct view *view, const struct coverage *coverage,
                                        struct view_expansion expansion);

void view_destroy(struct view *view);

static inline uint64_t view_branch_count(const struct view_branch *branch, bool side)
{
    return slot_count(branch->function, branch->branch->slots[side]);
}

/* Appends the branches in and below an expansion, those of inner macros first. */
MUST_CHECK struct error *expansion_list_branches(struct view_expansion expansion,
                                                 struct view_branch_vector *list);

/* Fills `summaries`, one for each file, on the coverage's threads. */
MUST_CHECK struct error *summarize_files(const struct coverage *coverage,
                                         const struct covered_file_list *files,
                                         struct coverage_summary *summaries);
