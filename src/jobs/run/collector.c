#include "jobs/run/collector.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/parallel.h"
#include "count/codec/raw_view.h"

#include <unistd.h>

enum {
    MOST_PROBLEMS = 3,
    FILES_WORTH_A_THREAD = 4,
};

static struct error *count_binary(struct collector *collector, struct span contents)
{
    struct cursor in = cursor_of(contents);
    struct raw_view view;
    TRY(raw_view_take(&in, &view));
    const uint64_t fingerprint = raw_view_fingerprint(&view);
    HOLD_LOCK(&collector->lock);
    size_t unused;
    TRY_ALLOC(map_find(&collector->binaries, fingerprint, &unused) ||
              map_add(&collector->binaries, fingerprint, 0));
    return NULL;
}

static struct error *fold_file(void *context, const struct input *input, struct span contents)
{
    struct collector *const collector = context;
    struct error *const error = merge_add_memory(collector->job, contents, 1, input->path);
    if (error && error->code == ERROR_CONFLICT)
        error->code = ERROR_MISMATCH; /* the command cannot be stopped, so go on with the others */
    TRY(error);
    unlink(input->path);
    return count_binary(collector, contents);
}

static struct error *tally_file(struct collector *collector, struct input *input)
{
    if (input->empty) {
        unlink(input->path);
        collector->empty++;
    } else if (!input->error) {
        collector->merged++;
    } else {
        const enum error_code code = input->error->code;
        const bool damaged = code == ERROR_TRUNCATED || code == ERROR_MALFORMED;
        const size_t alike = damaged ? ++collector->damaged : ++collector->refused;
        if (alike <= MOST_PROBLEMS)
            TRY_ALLOC(vector_push(&collector->problems, TAKE(input->error)));
    }
    return NULL;
}

struct error *collector_fold(struct collector *collector, bool last, bool *busy)
{
    AUTO(inputs) inputs = {0};
    TRY(spool_take(&collector->spool, seconds_now(), last, &inputs));
    *busy = inputs.files.count > 0;
    const struct input_reader reader = {
        .read = fold_file,
        .context = collector,
        .threads = parallel_width(0, inputs.files.count / FILES_WORTH_A_THREAD),
    };
    TRY(inputs_read(&inputs, &reader));
    vector_for_each(input, &inputs.files)
        TRY(tally_file(collector, input));
    return NULL;
}

void collector_destroy(struct collector *collector)
{
    spool_destroy(&collector->spool);
    vector_for_each(problem, &collector->problems)
        error_free(*problem);
    vector_destroy(&collector->problems);
    map_destroy(&collector->binaries);
}
