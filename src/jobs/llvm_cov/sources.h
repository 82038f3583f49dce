/* Which files an llvm-cov command reports on, and where their text is on this machine. */
#pragma once

#include "base/warn.h"
#include "coverage/model/coverage.h"
#include "jobs/llvm_cov/patterns.h"

/* Zeroed, it chooses every file. */
struct source_choice {
    struct pattern_list ignored;
    VECTOR(struct path_equivalence) equivalences;
    VECTOR(struct span) paths; /* of the source arguments: absolute, and files, not folders */
    struct arena arena;
};

/* "FROM,TO": sources that were recorded below FROM are now below TO. The first that fits counts. */
MUST_CHECK struct error *source_choice_add_equivalence(struct source_choice *choice,
                                                       const char *argument);

/*
 * Adds a file, or all below a folder: by name or, as LLVM does, in the order of the disk. Call it
 * after the ignored patterns and the equivalences are set.
 */
MUST_CHECK struct error *source_choice_add(struct source_choice *choice, const char *argument,
                                           bool by_name, const struct warnings *warnings);

/* Sets the local path of every file, and lists those that the source arguments name. */
MUST_CHECK struct error *source_choice_apply(const struct source_choice *choice,
                                             struct coverage *coverage,
                                             struct covered_file_list *named);

/* Lists all files that are not ignored. */
MUST_CHECK struct error *source_choice_list_all(const struct source_choice *choice,
                                                const struct coverage *coverage,
                                                struct covered_file_list *files);

void source_choice_destroy(struct source_choice *choice);
