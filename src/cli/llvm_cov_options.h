/* The command line that `llvm-cov export`, `report` and `show` share, and what it is turned into.
 */
#pragma once

#include "cli/debug_options.h"
#include "coverage/report/listing_options.h"
#include "jobs/llvm_cov/function_filter.h"
#include "jobs/llvm_cov/sources.h"

enum llvm_cov_format {
    FORMAT_TEXT,
    FORMAT_HTML,
    FORMAT_LCOV,
};

enum llvm_cov_group {
    GROUP_OWN,
    GROUP_INPUTS,
    GROUP_SOURCES,
    GROUP_OUTPUT,
    GROUP_SUMMARY_ONLY,
    GROUP_COLUMNS,
    GROUP_DEMANGLER,
    GROUP_FUNCTIONS,
    GROUP_DEBUG_FILES,
    GROUP_COUNT
};

struct llvm_cov_command {
    struct option_group groups[GROUP_COUNT];
    struct string_list objects, architectures, profiles, sources;
    struct string_list equivalences, ignored, demangler;
    struct string_list names, name_patterns, allowlists;
    double thresholds[4];
    const char *compilation_dir;
    uint64_t threads;
    enum llvm_cov_format format;
    bool empty_profile, check_binary_ids, summary_only, use_colour;
    bool dump, dump_objects, dump_paths;
    struct debug_options debug;
    struct listing_options listing;

    struct source_choice choice;
    struct function_filter filter;
    struct coverage coverage;
    struct covered_file_list files;
    bool is_done; /* an option has asked only for something to be printed */
};

/* Parses the arguments into the zeroed `command`, and the command's own options into `own`. */
MUST_CHECK struct error *llvm_cov_parse(struct llvm_cov_command *command, struct option_group own,
                                        const char *usage, const char *description, int argc,
                                        char **argv);

bool llvm_cov_was_given(const struct llvm_cov_command *command, enum llvm_cov_group group,
                        const char *name);

/* Warns of each option in the group that was given: "--NAME has no effect <where>". */
void llvm_cov_warn_unused(const struct option_group *group, const char *where);

struct llvm_cov_needs {
    bool all_functions; /* even those in ignored files */
    bool names;         /* as the demangler gives them */
    bool named_files;   /* where source arguments match nothing, no files and not all */
};

/* Fills the command's coverage and files. */
MUST_CHECK struct error *llvm_cov_prepare(struct llvm_cov_command *command,
                                          struct llvm_cov_needs needs);

void llvm_cov_command_destroy(struct llvm_cov_command *command);
