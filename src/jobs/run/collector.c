#include "jobs/run/collector.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/parallel.h"
#include "common/inputs.h"
#include "count/codec/raw_view.h"

#include <unistd.h>

enum {
    MOST_WARNINGS_OF_A_KIND = 3,
    FILES_WORTH_A_THREAD = 4,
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
    collector->kept_files++;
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

static struct error *hand_over_file(void *context, const struct input *input, struct span contents)
{
    const struct file_batch *const batch = context;
    const struct spool_file *const file = &batch->files.items[input - batch->inputs.files.items];
    TRY(hand_over(batch->collector, (struct run_profile){.raw = contents,
                                                         .source = file->path,
                                                         .process = file->process,
                                                         .module_path = file->program}));
    unlink(file->path);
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
        .threads = parallel_width(0, batch.files.count / FILES_WORTH_A_THREAD),
    };
    TRY(inputs_read(&batch.inputs, &reader));
    for (size_t i = 0; i < batch.files.count; i++) {
        const struct input *const input = &batch.inputs.files.items[i];
        const struct span command = batch.files.items[i].process.command;
        if (input->empty) {
            unlink(input->path);
            TRY(tally_lost_process(&collector->tally, LOSS_DAMAGED, command));
        } else if (input->error) {
            TRY(note_failure(collector, input->error, command));
        }
    }
    return NULL;
}

struct error *collector_collect(struct collector *collector, bool last, bool *busy)
{
    *busy = false;
    return collect_files(collector, last, busy);
}

void collector_destroy(struct collector *collector)
{
    spool_destroy(&collector->spool);
    tally_destroy(&collector->tally);
    map_destroy(&collector->binaries);
}
