/* Follows the processes that count in the store, and finds the entries that have become final. */
#pragma once

#include "base/number.h"
#include "format/store_counts.h"
#include "jobs/run/child.h"
#include "jobs/run/store.h"
#include "jobs/run/tally.h"

#include <sys/types.h>

/* An entry that is ready to be added. */
struct final_entry {
    uint64_t offset;
    struct stored_counts counts;
    size_t serial, parent;
    bool only_changed; /* see profile_build() */
    bool still_runs;
};

struct final_entries VECTOR_OF(struct final_entry);

/* The caller makes the store, sets `command`, and zeroes the rest. */
struct stored_processes {
    struct store store;
    pid_t command;
    bool has_command; /* the last program that had the command's pid is among them */
    char unfinished_name[PROCESS_NAME_SIZE]; /* of that program, if it never called exit */

    VECTOR(struct stored_process) processes;
    struct map by_id, by_pid; /* to the index of the latest one in `latest` */
    VECTOR(size_t) latest;
    VECTOR(struct watched_entry) watched;
    size_t round;
};

/*
 * Adds the entries that have become final to `entries`, each once; with `last`, all that are left.
 * `all_ended` says that the command has left no process behind.
 */
MUST_CHECK struct error *stored_processes_take(struct stored_processes *stored, bool last,
                                               bool all_ended, struct tally *tally,
                                               struct final_entries *entries);

/* Returns the memory of an entry that was taken, and is not needed any more. */
void stored_processes_release(struct stored_processes *stored, const struct final_entry *entry);

void stored_processes_destroy(struct stored_processes *stored);

static inline struct span final_entry_command(const struct final_entry *entry)
{
    const struct store_process *const process = &entry->counts.entry.process;
    return (struct span){process->command, MIN(process->command_size, STORE_COMMAND_SIZE)};
}
