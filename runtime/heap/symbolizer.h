/* A conversation with llvm-symbolizer, which names the frames of the text format. */
#pragma once

#include "heap/base.h"

#include <sys/types.h>

struct symbolizer {
    pid_t process; /* 0 if it is not running */
    int socket;
    char buffer[64 * KIB];
};

/* If the program cannot be run, the symbolizer just knows nothing. */
void pmh_symbolizer_start(struct symbolizer *symbolizer, const char *program);
void pmh_symbolizer_stop(struct symbolizer *symbolizer);

/*
 * Returns two lines, function and FILE:LINE:COLUMN, for each frame at this address from the
 * innermost inlined one outwards. What is unknown starts with "??". The text may also be empty.
 */
char *pmh_symbolize(struct symbolizer *symbolizer, const char *path, uint64_t address);
