#include "jobs/run/collector.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/parallel.h"
#include "common/inputs.h"
#include "count/codec/raw_view.h"
#include "jobs/run/stored_profile.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_WARNINGS_OF_A_KIND = 3,
    PROFILES_WORTH_A_THREAD = 4,
};

static struct span first_build_id(const struct raw_view *view)
{
    struct cursor in = raw_view_cursor(view, view->binary_ids);
    const uint64_t size = cursor_left(&in) ? cursor_u64(&in) : 0;
    return cursor_take(&in, size <= cursor_left(&in) ? size : 0);
}

/* Fills in the build id. Any thread may call this. */
static struct error *hand_over(struct collector *collector, struct run_profile profile)
{
    struct cursor in = cursor_of(profile.raw);
    struct raw_view view;
    struct error *const unreadable = raw_view_take(&in, &view);
    if (!unreadable)
        profile.build_id = first_build_id(&view);
    const uint64_t fingerprint = unreadable ? 0 : raw_view_fingerprint(&view);
    error_free(unreadable); /* the sink says it better */

    struct error *const error = collector->sink.add(collector->sink.context, &profile);
    if (error && error->code == ERROR_CONFLICT)
        error->code = ERROR_MISMATCH; /* the command cannot be stopped, so go on with the others */
    TRY(error);
    HOLD_LOCK(&collector->lock);
    collector->profiles++;
    size_t unused;
    TRY_ALLOC(map_find(&collector->binaries, fingerprint, &unused) ||
              map_add(&collector->binaries, fingerprint, 0));
    return NULL;
}

/* It warns at once, since the user may rather stop a long run than go on without these counts. */
static struct error *note_failure(struct collector *collector, const struct error *error,
                                  struct span command)
{
    const bool damaged = error->code == ERROR_TRUNCATED || error->code == ERROR_MALFORMED;
    const enum loss_kind kind = damaged ? LOSS_DAMAGED : LOSS_REFUSED;
    if (collector->tally.lost[kind] < MOST_WARNINGS_OF_A_KIND)
        warning_bad_input(collector->warnings, error, false);
    return tally_lost_process(&collector->tally, kind, command);
}

struct file_batch {
    struct collector *collector;
    struct spool_files files;
    struct inputs inputs; /* in the same order */
};

static void file_batch_destroy(struct file_batch *batch)
{
    vector_destroy(&batch->files);
    inputs_destroy(&batch->inputs);
}

static bool has_counters(struct span raw)
{
    struct cursor in = cursor_of(raw);
    struct raw_view view;
    struct error *const unreadable = raw_view_take(&in, &view);
    const bool is_bare = !unreadable && view.counters.size == 0 && !raw_skip_padding(&in);
    error_free(unreadable);
    return !is_bare;
}

static struct error *hand_over_file(void *context, const struct input *input, struct span contents)
{
    const struct file_batch *const batch = context;
    const struct spool_file *const file = &batch->files.items[input - batch->inputs.files.items];
    TRY(hand_over(batch->collector, (struct run_profile){.raw = contents,
                                                         .source = file->path,
                                                         .process = file->process,
                                                         .module_path = file->program}));
    unlink(file->path);
    if (has_counters(contents)) {
        HOLD_LOCK(&batch->collector->lock);
        batch->collector->tally.files_had_counters = true;
    }
    return NULL;
}

static struct error *collect_files(struct collector *collector, bool last, bool *busy)
{
    AUTO(file_batch) batch = {.collector = collector};
    TRY(spool_take(&collector->spool, seconds_now(), last, &collector->tally, &batch.files));
    *busy |= batch.files.count > 0;
    vector_for_each(file, &batch.files)
        TRY_ALLOC(vector_push(&batch.inputs.files, ((struct input){.path = file->path})));
    const struct input_reader reader = {
        .read = hand_over_file,
        .context = &batch,
        .threads = parallel_width(0, batch.files.count / PROFILES_WORTH_A_THREAD),
    };
    TRY(inputs_read(&batch.inputs, &reader));
    for (size_t i = 0; i < batch.files.count; i++) {
        const struct input *const input = &batch.inputs.files.items[i];
        const struct span command = batch.files.items[i].process.command;
        if (input->empty) {
            unlink(input->path);
            TRY(tally_lost_process(&collector->tally, LOSS_DAMAGED, command));
        } else if (input->error) {
            collector->kept_files++;
            TRY(note_failure(collector, input->error, command));
        }
    }
    return NULL;
}

struct entry_batch {
    struct collector *collector;
    struct final_entries entries;
    struct outcome {
        struct error *error;
        bool lacks_values, may_lack_loops, is_kept;
    } *outcomes; /* in the same order */
};

static void entry_batch_destroy(struct entry_batch *batch)
{
    for (size_t i = 0; batch->outcomes && i < batch->entries.count; i++)
        error_free(batch->outcomes[i].error);
    free(batch->outcomes);
    vector_destroy(&batch->entries);
}

/* A profile that the sink does not take becomes a file, so that the user can still merge it. */
static struct error *hand_over_entry(void *context, size_t index, unsigned worker)
{
    const struct entry_batch *const batch = context;
    struct collector *const collector = batch->collector;
    const struct final_entry *const entry = &batch->entries.items[index];
    struct outcome *const outcome = &batch->outcomes[index];
    if (entry->counts.state == STORED_DUMPED || entry->counts.state == STORED_OWN_FILE)
        return NULL;
    struct built_profile built;
    outcome->error = profile_build(&collector->builders.items[worker], &collector->stored.store,
                                   entry->offset, &entry->counts, entry->only_changed, &built);
    if (!outcome->error && built.raw.size > 0) {
        char path[PATH_MAX + 64];
        snprintf(path, sizeof(path), "%s/%d-at-%" PRIx64 ".profraw", collector->spool.folder,
                 entry->counts.entry.process.pid, entry->offset / STORE_ALIGNMENT);
        const struct run_profile profile = {
            .raw = built.raw,
            .source = built.path ? built.path : path,
            .process = {entry->serial, entry->parent, final_entry_command(entry)},
            .module_path = built.path};
        outcome->error = hand_over(collector, profile);
        outcome->lacks_values = built.lacks_values;
        outcome->may_lack_loops = built.may_lack_loops;
        struct error *const unwritten = outcome->error ? file_replace(path, built.raw) : NULL;
        outcome->is_kept = outcome->error && !unwritten;
        error_free(unwritten);
    }
    return outcome->error && outcome->error->code == ERROR_NO_MEMORY ? TAKE(outcome->error) : NULL;
}

/* A process has an entry for each module, but its loss counts once. */
static struct error *note_loss_once(struct collector *collector, struct map *noted,
                                    const struct final_entry *entry, enum loss_kind kind)
{
    const uint64_t key = entry->serial * LOSS_KINDS + kind;
    size_t unused;
    if (map_find(noted, key, &unused))
        return NULL;
    TRY_ALLOC(map_add(noted, key, 0));
    return tally_lost_process(&collector->tally, kind, final_entry_command(entry));
}

static struct error *note_outcomes(struct collector *collector, const struct entry_batch *batch)
{
    AUTO(map) noted = {0};
    for (size_t i = 0; i < batch->entries.count; i++) {
        const struct final_entry *const entry = &batch->entries.items[i];
        const struct outcome *const outcome = &batch->outcomes[i];
        collector->kept_files += outcome->is_kept;
        collector->tally.may_lack_loops |= outcome->may_lack_loops && !entry->still_runs;
        if (outcome->error)
            TRY(note_failure(collector, outcome->error, final_entry_command(entry)));
        else if (entry->counts.state == STORED_OWN_FILE)
            TRY(note_loss_once(collector, &noted, entry, LOSS_OWN_FILE));
        else if (entry->still_runs)
            TRY(note_loss_once(collector, &noted, entry, LOSS_RUNNING));
        else if (outcome->lacks_values)
            TRY(note_loss_once(collector, &noted, entry, LOSS_VALUES));
    }
    return NULL;
}

static struct error *collect_entries(struct collector *collector, enum collection what, bool *busy)
{
    AUTO(entry_batch) batch = {.collector = collector};
    TRY(stored_processes_take(&collector->stored, what != COLLECT_FINAL, what == COLLECT_ALL,
                              &collector->tally, &batch.entries));
    const size_t count = batch.entries.count;
    *busy |= count > 0;
    const unsigned width = parallel_width(0, count / PROFILES_WORTH_A_THREAD);
    while (collector->builders.count < width)
        TRY_ALLOC(vector_push(&collector->builders, (struct profile_builder){0}));
    batch.outcomes = calloc(count + 1, sizeof(*batch.outcomes));
    TRY_ALLOC(batch.outcomes);
    TRY(parallel_for(count, width, hand_over_entry, &batch));
    /* At the end, a process that still runs needs its counters for the file that it will write. */
    if (what == COLLECT_FINAL)
        vector_for_each(entry, &batch.entries)
            stored_processes_release(&collector->stored, entry);
    else
        collector->tally.lost[LOSS_LEFT_OUT] = collector->stored.store.header->children_left_out;
    return note_outcomes(collector, &batch);
}

struct error *collector_collect(struct collector *collector, enum collection what, bool *busy)
{
    *busy = false;
    TRY(collect_entries(collector, what, busy));
    return collect_files(collector, what != COLLECT_FINAL, busy);
}

void collector_destroy(struct collector *collector)
{
    vector_for_each(builder, &collector->builders)
        profile_builder_destroy(builder);
    vector_destroy(&collector->builders);
    stored_processes_destroy(&collector->stored);
    spool_destroy(&collector->spool);
    tally_destroy(&collector->tally);
    map_destroy(&collector->binaries);
}
