/*
 * What a file is, and whether it is whole. Each kind goes through the reader that a merge would
 * use, so whatever passes here can be merged.
 */
#pragma once

#include "base/buffer.h"
#include "format/readers.h"
#include "jobs/merge/merge.h"

enum verdict {
    VERDICT_WHOLE,
    VERDICT_IMPLAUSIBLE, /* it can be read, but no program counts like that */
    VERDICT_DAMAGED,
    VERDICT_UNUSABLE, /* no profile that we know, unreadable, or not from the binary given */
    VERDICT_COUNT,
};

/* As much as is known, also of a damaged file. */
struct finding {
    enum verdict verdict;
    struct error *problem; /* without the path; NULL if it is whole */
    struct buffer nature;  /* "raw count profile, version 10, ..." */
    struct release_range readers;
    struct buffer build_ids; /* in hexadecimal, each followed by a space */
};

struct checker {
    struct merge_job *job; /* checks the raw count profiles, each binary only once */
    bool has_binaries;     /* for lightweight profiles, which are otherwise checked on their own */
    bool sums;             /* the job must end up with all count profiles that are readable */
};

/* Fills the zeroed `finding`, from any thread. What is wrong with the file is no error here. */
MUST_CHECK struct error *check_file(const struct checker *checker, struct span contents,
                                    const char *path, struct finding *finding);

/* Makes `problem`, which may be NULL, the finding's. Returns it if checking cannot go on. */
MUST_CHECK struct error *finding_conclude(struct finding *finding, const char *path,
                                          struct error *problem);

void finding_destroy(struct finding *finding);

/* A look at the start alone. */
bool is_sample_profile(struct span contents);

/* For the files that check one kind each. */

void finding_add_id(struct finding *finding, struct span id);
void finding_add_count(struct finding *finding, uint64_t count, const char *noun);

MUST_CHECK struct error *check_raw(const struct checker *checker, struct span contents,
                                   const char *path, struct finding *finding);
MUST_CHECK struct error *check_indexed(const struct checker *checker, struct span contents,
                                       const char *path, struct finding *finding);
MUST_CHECK struct error *check_count_text(const struct checker *checker, struct span contents,
                                          const char *path, struct finding *finding);
MUST_CHECK struct error *check_heap_section(struct span contents, struct finding *finding);
