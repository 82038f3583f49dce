#include "jobs/run/stored_processes.h"

#include <stdio.h>
#include <unistd.h>

struct stored_process {
    size_t serial, parent;
    pid_t pid;            /* 0 if we cannot watch it */
    uint32_t first_image; /* of a forked child: the one in its first entry */
    size_t checked_in;    /* the last round that asked whether it has ended */
    bool has_ended, called_fork, called_exec;
};

/* An entry stays until its process ends, which may still read the data beside its counters. */
struct watched_entry {
    uint64_t offset, size;
    size_t process;
    bool is_taken;
};

static struct stored_process *find(struct stored_processes *stored, const struct map *map,
                                   uint64_t key)
{
    size_t index;
    return map_find(map, key, &index) ? &stored->processes.items[stored->latest.items[index]]
                                      : NULL;
}

static bool remember(struct stored_processes *stored, struct map *map, uint64_t key, size_t process)
{
    size_t index = stored->latest.count;
    if (!map_find(map, key, &index) &&
        !(vector_push(&stored->latest, 0) && map_add(map, key, index)))
        return false;
    stored->latest.items[index] = process;
    return true;
}

/* After an exec, that is the process that had the pid until then. */
static size_t find_parent(struct stored_processes *stored, const struct store_process *process)
{
    const struct stored_process *parent = NULL;
    if (process->parent_id) {
        parent = find(stored, &stored->by_id, process->parent_id);
    } else if (store_can_watch(&stored->store, process)) {
        parent = find(stored, &stored->by_pid, (uint64_t)process->pid);
        if (!parent || (parent->has_ended && parent->checked_in < stored->round))
            parent = find(stored, &stored->by_pid, (uint64_t)process->parent_pid);
    }
    return parent ? parent->serial : 0;
}

static struct error *add_process(struct stored_processes *stored,
                                 const struct stored_counts *counts, struct tally *tally)
{
    const struct store_process *const described = &counts->entry.process;
    const struct stored_process process = {
        .serial = ++tally->serials,
        .parent = find_parent(stored, described),
        .pid = store_can_watch(&stored->store, described) ? described->pid : 0,
        .first_image = described->parent_id ? counts->image : 0,
    };
    const size_t index = stored->processes.count;
    TRY_ALLOC(vector_push(&stored->processes, process) &&
              remember(stored, &stored->by_id, described->id, index) &&
              (!process.pid || remember(stored, &stored->by_pid, (uint64_t)process.pid, index)));
    tally->stored++;
    stored->has_command |= process.pid == stored->command;
    return NULL;
}

static struct error *watch_new_entries(struct stored_processes *stored, struct tally *tally)
{
    AUTO_FREE struct store_offsets offsets = {0};
    TRY(store_take_new(&stored->store, &offsets));
    vector_for_each(offset, &offsets) {
        struct stored_counts counts;
        TRY(store_read(&stored->store, *offset, &counts, sizeof(counts)));
        const struct store_process *const described = &counts.entry.process;
        const struct stored_process *const known = find(stored, &stored->by_id, described->id);
        /* Children of one program that get the same pid also get the same id. */
        if (!known ||
            (described->parent_id && !counts.is_checkpoint && known->first_image == counts.image))
            TRY(add_process(stored, &counts, tally));
        const size_t process =
            (size_t)(find(stored, &stored->by_id, described->id) - stored->processes.items);
        TRY_ALLOC(vector_push(&stored->watched,
                              ((struct watched_entry){*offset, counts.size, process, false})));
    }
    return NULL;
}

static void find_ended_processes(struct stored_processes *stored, bool all_ended)
{
    vector_for_each(entry, &stored->watched) {
        struct stored_process *const process = &stored->processes.items[entry->process];
        if (process->has_ended || process->checked_in == stored->round)
            continue;
        process->checked_in = stored->round;
        process->has_ended = process->pid ? process_has_ended(process->pid) : all_ended;
    }
}

static void note_end_of_command(struct stored_processes *stored, const struct stored_counts *counts)
{
    stored->has_command &= !counts->called_exec;
    if (counts->state == STORED_EXITING || counts->state == STORED_FINISHED)
        return;
    const char *const program = counts->entry.process.command;
    const char *const slash = memrchr(program, '/', strnlen(program, STORE_COMMAND_SIZE));
    snprintf(stored->unfinished_name, PROCESS_NAME_SIZE, "%.*s", PROCESS_NAME_SIZE - 1,
             slash ? slash + 1 : program);
}

static struct error *take_if_final(struct stored_processes *stored, struct watched_entry *watched,
                                   bool last, struct final_entries *entries)
{
    struct stored_process *const process = &stored->processes.items[watched->process];
    uint32_t state;
    TRY(store_read(&stored->store, watched->offset + offsetof(struct stored_counts, state), &state,
                   sizeof(state)));
    if (!last && !process->has_ended && state != STORED_FINISHED)
        return NULL;
    struct final_entry entry = {.offset = watched->offset,
                                .serial = process->serial,
                                .parent = process->parent,
                                .still_runs = !process->has_ended && state == STORED_COUNTING};
    TRY(store_read(&stored->store, watched->offset, &entry.counts, sizeof(entry.counts)));
    entry.still_runs &= !entry.counts.called_exec; /* its pid is now another program's */
    process->called_fork |= entry.counts.fork_caller != 0;
    process->called_exec |= entry.counts.called_exec;
    if (process == find(stored, &stored->by_pid, (uint64_t)stored->command))
        note_end_of_command(stored, &entry.counts);
    watched->is_taken = true;
    TRY_ALLOC(vector_push(entries, entry));
    return NULL;
}

/*
 * A child that only starts a command must not add its parent's counts again. Any other adds them,
 * as with LLVM's runtime: it may have run lines that no counter of its own shows, in the functions
 * that it was forked in. A library that forks is taken to start a command, as nearly all do.
 */
static void choose_what_children_add(struct stored_processes *stored, struct final_entries *entries)
{
    vector_for_each(entry, entries) {
        const struct stored_process *const process =
            find(stored, &stored->by_id, entry->counts.entry.process.id);
        entry->only_changed = process && entry->counts.state == STORED_COUNTING &&
                              (process->called_exec || !process->called_fork);
    }
}

/* The entries of the last round have been read by now. */
static void forget_ended_entries(struct stored_processes *stored)
{
    size_t kept = 0;
    vector_for_each(entry, &stored->watched) {
        if (entry->is_taken && stored->processes.items[entry->process].has_ended)
            store_release(&stored->store, entry->offset, entry->size);
        else
            stored->watched.items[kept++] = *entry;
    }
    stored->watched.count = kept;
}

struct error *stored_processes_take(struct stored_processes *stored, bool last, bool all_ended,
                                    struct tally *tally, struct final_entries *entries)
{
    stored->round++;
    forget_ended_entries(stored);
    if (last)
        store_close(&stored->store);
    TRY(watch_new_entries(stored, tally));
    find_ended_processes(stored, all_ended);
    TRY(watch_new_entries(stored,
                          tally)); /* so that all entries of an ended process come at once */
    vector_for_each(watched, &stored->watched)
        if (!watched->is_taken)
            TRY(take_if_final(stored, watched, last, entries));
    choose_what_children_add(stored, entries);
    return NULL;
}

void stored_processes_release(struct stored_processes *stored, const struct final_entry *entry)
{
    struct store *const store = &stored->store;
    const struct stored_counts *const counts = &entry->counts;
    const uint64_t page = (uint64_t)getpagesize();
    if (counts->bitmap > counts->counters + page)
        store_release(store, entry->offset + counts->counters,
                      counts->bitmap - counts->counters - page);
    uint64_t size = 0;
    if (counts->values) {
        error_free(store_read(store, counts->values, &size, sizeof(size)));
        store_release(store, counts->values, align_up(sizeof(size) + size, STORE_ALIGNMENT));
    }
    store_drop_block(store, counts->image);
    store_drop_block(store, counts->base);
}

void stored_processes_destroy(struct stored_processes *stored)
{
    store_destroy(&stored->store);
    vector_destroy(&stored->processes);
    map_destroy(&stored->by_id);
    map_destroy(&stored->by_pid);
    vector_destroy(&stored->latest);
    vector_destroy(&stored->watched);
}
