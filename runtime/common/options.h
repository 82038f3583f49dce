/*
 * Option strings in the sanitizers' syntax: NAME=VALUE pairs between colons, commas or white
 * space. A value that holds one of those goes in single or double quotes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pmrt_option_type {
    PMRT_OPTION_FLAG,   /* bool: 1, true, yes, on, or their opposites */
    PMRT_OPTION_NUMBER, /* uint64_t, in decimal */
    PMRT_OPTION_SIGNAL, /* int: a number, or a name such as USR1 or SIGUSR1 */
    PMRT_OPTION_STRING, /* char[capacity] */
};

struct pmrt_option {
    const char *name; /* NULL ends a table */
    enum pmrt_option_type type;
    void *value;
    size_t capacity;
};

/*
 * Stores each pair of `text`, which may be NULL, through its row of `table`. An unknown name or a
 * bad value changes nothing, and gets a warning that starts with `source`, unless that is NULL.
 */
void pmrt_parse_options(const char *source, const char *text, const struct pmrt_option *table);

#define PMRT_OPTIONS_VARIABLE "PROFMILL_OPTIONS"

/* The options of both runtimes stand together, so that neither warns of the other's. */
struct pmrt_options {
    bool write_on_signal;
    int heap_dump_signal;        /* 0 for none */
    uint64_t heap_dump_interval; /* in seconds; 0 for never */
};

/* Parses the value of PMRT_OPTIONS_VARIABLE, which may be NULL. Only the first call warns. */
struct pmrt_options pmrt_read_options(const char *text);
