/* What a run has seen of its processes, and what it knows to be lost. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "jobs/run/sink.h"

enum loss_kind {
    LOSS_NO_FILE,  /* a process that was to write a file ended without one */
    LOSS_RUNNING,  /* a process outlived the run */
    LOSS_OWN_FILE, /* a process counted straight into a file of its own */
    LOSS_LEFT_OUT, /* a forked child could not get memory in the store */
    LOSS_DAMAGED,  /* a profile was cut short or malformed */
    LOSS_REFUSED,  /* a whole profile was of another kind, or lacked its binary */
    LOSS_STRAY,    /* a process that did not know of the run wrote default.profraw */
    LOSS_VALUES,   /* a process left its counts, but not its value profiles */
    LOSS_KINDS,
};

/* The processes with one command that met with one kind of loss. */
struct named_loss {
    enum loss_kind kind;
    struct span command;
    size_t count;
};

struct tally {
    size_t serials; /* the last one that a process was given */
    size_t stored;  /* processes that kept their counters in the store */
    size_t writers; /* processes that wrote files */
    /* A program without counters, such as a crate's empty test, writes a file but can lose none. */
    bool files_had_counters;
    bool may_lack_loops; /* a process with IR instrumentation ended without a normal exit */
    size_t lost[LOSS_KINDS];
    VECTOR(struct named_loss) named;

    struct map by_command;
    struct arena commands;
};

/* `command` has the form that struct run_process gives, and is copied. */
MUST_CHECK struct error *tally_lost_process(struct tally *tally, enum loss_kind kind,
                                            struct span command);

void tally_destroy(struct tally *tally);
