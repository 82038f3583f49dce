/* Reading /proc without stdio. A descriptor is open only during a call, and errno stays. */
#pragma once

#include "heap/base.h"

/* Lines are cut at 511 bytes. Returns false if the file cannot be read, or must not be. */
bool pmh_read_lines(const char *path, void (*visit)(const char *line, void *), void *argument);

/* What follows `label` at the start of `line`, without leading blanks, or NULL. */
const char *pmh_after_label(const char *line, const char *label);

struct memory_area {
    uintptr_t start, end;
    bool is_readable, is_writable, is_anonymous;
    const char *path;
};

/* Visits the process's mappings in rising order. */
bool pmh_read_maps(void (*visit)(const struct memory_area *, void *), void *argument);

struct resident_memory {
    uint64_t now, most; /* bytes, or 0 if unknown */
};

struct resident_memory pmh_resident_memory(void);
