/* Buffered output of a dump, and the two formats. */
#pragma once

#include "heap/snapshot.h"

/* The first failure sticks, and later writes do nothing. */
struct output {
    int fd;
    int error; /* a negated errno value */
    size_t used;
    char buffer[64 * KIB];
};

void pmh_output_write(struct output *output, const void *bytes, size_t size);
/* Cuts the text at half the buffer's size. */
void pmh_output_print(struct output *output, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void pmh_output_flush(struct output *output);

/* The caller sets the extension's run_id, sequence and flags. */
void pmh_write_raw(struct output *output, const struct snapshot *snapshot,
                   struct heap_extension extension);
void pmh_write_text(struct output *output, const struct snapshot *snapshot, bool symbolize);
