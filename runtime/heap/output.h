/* Buffered output of a dump, and the text format. */
#pragma once

#include "heap/records.h"

/* The first failure sticks, and later writes do nothing. */
struct output {
    int fd;
    int error; /* a negated errno value */
    size_t used;
    char buffer[64 * KIB];
};

/* It takes a struct output, and serves as a heap_snapshot_sink. */
void pmh_output_write(void *destination, const void *bytes, size_t size);
/* Cuts the text at half the buffer's size. */
void pmh_output_print(struct output *output, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void pmh_output_flush(struct output *output);

void pmh_write_text(struct output *output, const struct heap_snapshot *snapshot, bool symbolize);

/* These two print to standard error. The thread must be inside the runtime. */
void pmh_print_stack(const struct heap_context_record *context);
void pmh_print_module_map(void);
