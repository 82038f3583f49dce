/*
 * How alike two sample profiles are, by LLVM's measures. Overlap is the sum of the smaller counts
 * over the sum of the larger ones. Similarity compares shares instead of counts, and so does not
 * depend on how long each profiler ran.
 */
#pragma once

#include "sample/codec/codec.h"

enum {
    SAMPLE_BASE,
    SAMPLE_TEST,
    SAMPLE_SIDES,
};

/* Of things that each profile has some of. */
struct sample_tally {
    uint64_t shared;
    uint64_t unique[SAMPLE_SIDES];
};

/* Of one function, or of the whole program. */
struct sample_agreement {
    uint64_t samples[SAMPLE_SIDES];
    uint64_t unique[SAMPLE_SIDES]; /* the samples on lines that the other side lacks */
    uint64_t smaller, larger;      /* the two sums of the overlap */
    double similarity;
};

struct sample_function_overlap {
    struct sample_context context;
    struct sample_agreement agreement;
};

struct sample_overlap {
    struct sample_agreement program; /* only its `samples` if one of them is 0 */
    struct sample_tally functions, hot_functions, hot_lines;
    VECTOR(struct sample_function_overlap) details; /* by falling samples in the base */
};

/* A function of the test profile that meets any of these gets details. */
struct sample_overlap_options {
    uint64_t value_cutoff;      /* its hottest line has at least this many samples */
    uint64_t similarity_cutoff; /* its similarity, in millionths, is lower */
    const char *function;       /* its context contains this; may be NULL */
};

/* Fills a zeroed `overlap`, which borrows from the files. Bare MD5s in them may gain names. */
MUST_CHECK struct error *sample_overlap_measure(struct sample_file *const files[SAMPLE_SIDES],
                                                const struct sample_overlap_options *options,
                                                struct sample_overlap *overlap);

void sample_overlap_destroy(struct sample_overlap *overlap);
