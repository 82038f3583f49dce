/*
 * Times a command on two builds in turns. The command names its programs by their place in the
 * project, so before each run the files there get the contents of one build or the other.
 */
#pragma once

#include "jobs/build/build.h"

/* Copies of the binaries of a build. */
struct saved_build {
    VECTOR(struct saved_binary) binaries;
    struct arena memory;
};

/* Copies the `binaries` to files whose names start with `prefix`. `saved` is zeroed. */
MUST_CHECK struct error *saved_build_make(struct saved_build *saved,
                                          const struct path_list *binaries, const char *prefix);

void saved_build_destroy(struct saved_build *saved);

struct measured_command {
    const char *text; /* for sh */
    const char *log;  /* gets the output of the last run */
};

/* Runs it once, and fails if it uses none of the build's binaries: both timings would be alike. */
MUST_CHECK struct error *measure_check(struct measured_command command,
                                       const struct saved_build *build);

struct speedup {
    size_t runs;                             /* of each build */
    double plain_seconds, optimized_seconds; /* geometric means of the elapsed time */
    double low, high;                        /* the 95% confidence interval of their ratio */
};

/* `runs` is at least 2. Whatever happens, it leaves the optimized build in place if it can. */
MUST_CHECK struct error *measure_speedup(struct measured_command command, size_t runs,
                                         const struct saved_build *plain,
                                         const struct saved_build *optimized,
                                         struct speedup *speedup);
