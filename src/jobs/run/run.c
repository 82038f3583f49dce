#include "jobs/run/run.h"

#include "base/file.h"
#include "jobs/run/continuous.h"
#include "jobs/run/report.h"

#include <sys/stat.h>

/* Where a runtime writes if LLVM_PROFILE_FILE does not reach it. */
#define DEFAULT_NAME "default.profraw"

/* Between two looks for profiles: short while they come, and longer while none do. */
enum {
    SHORTEST_PAUSE_MS = 4,
    LONGEST_PAUSE_MS = 64,
};

static struct error *add_to_merge(void *merge, const struct run_profile *profile)
{
    return merge_add_memory(merge, profile->raw, 1, profile->source);
}

struct run_sink run_sink_into(struct merge_job *merge)
{
    return (struct run_sink){add_to_merge, merge};
}

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *const value = getenv(name);
    return value && *value ? value : otherwise;
}

static struct error *start(struct run_job *job, const struct run_options *options)
{
    struct spool *const spool = &job->collector.spool;
    TRY(error_note(spool_create(spool, variable_or("TMPDIR", "/tmp")),
                   "set TMPDIR to another folder"));

    struct store *const store = &job->collector.stored.store;
    TRY(store_create(store, STORE_COUNTS_VARIABLE, spool->folder));

    /* %m keeps a program apart from its libraries, and makes forked writers take a lock. */
    const bool continuous =
        strstr(variable_or("LLVM_PROFILE_FILE", ""), "%c") || names_continuous_mode(options->argv);
    AUTO(buffer) name = {0};
    buffer_printf(&name, "LLVM_PROFILE_FILE=%s/%%p/%%m%s.profraw%c", spool->folder,
                  continuous ? "%c" : "", '\0');
    TRY(buffer_check(&name));

    AUTO_VECTOR(const char *) environment = {0};
    TRY_ALLOC(vector_push(&environment, name.data));
    TRY_ALLOC(vector_push(&environment, store->variable.data));
    /* An instrumented parent sets this to say that it has made its own file. */
    TRY_ALLOC(vector_push(&environment, "__LLVM_PROFILE_RT_INIT_ONCE"));
    for (const char *const *change = options->environment; change && *change; change++)
        TRY_ALLOC(vector_push(&environment, *change));
    TRY_ALLOC(vector_push(&environment, NULL));
    return child_start(&job->child, options->argv, environment.items);
}

static struct error *collect(struct run_job *job, const char *const *argv)
{
    struct collector *const collector = &job->collector;
    struct error *error = spool_expect(&collector->spool, job->child.pid, argv);
    collector->stored.command = job->child.pid;
    bool busy = false;
    int pause = SHORTEST_PAUSE_MS;
    while (!error && child_poll(&job->child, pause, collector->spool.watch)) {
        error = collector_collect(collector, COLLECT_FINAL, &busy);
        pause = busy ? SHORTEST_PAUSE_MS : MIN(2 * pause, LONGEST_PAUSE_MS);
    }
    if (!error)
        return collector_collect(collector,
                                 job->child.left_behind ? COLLECT_ALL_SO_FAR : COLLECT_ALL, &busy);
    child_wait(&job->child);
    return error;
}

static struct timespec last_change(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0 ? status.st_mtim : (struct timespec){0};
}

struct error *run_job_execute(struct run_job *job, const struct run_options *options)
{
    job->collector.sink = options->sink;
    job->collector.warnings = options->warnings;
    const struct timespec before = last_change(DEFAULT_NAME);
    TRY(start(job, options));
    TRY(error_note(collect(job, options->argv), "the raw files that were not merged are in %s",
                   job->collector.spool.folder));
    const struct timespec after = last_change(DEFAULT_NAME);
    job->collector.tally.lost[LOSS_STRAY] =
        !job->collector.stored.store.header->wrote_own_files && after.tv_sec &&
        (after.tv_sec != before.tv_sec || after.tv_nsec != before.tv_nsec);
    job->collector.spool.is_needed = job->child.left_behind;
    run_warn_of_losses(job, options->warnings);
    return NULL;
}

struct error *run_job_write(const struct run_job *job, const char *path, const struct buffer *bytes)
{
    struct error *const error = file_replace_with_buffer(path, bytes);
    if (!error)
        return NULL;
    AUTO(buffer) spare = {0};
    buffer_printf(&spare, "%s/merged.profdata%c", job->collector.spool.folder, '\0');
    struct error *const again = buffer_check(&spare) ?: file_replace_with_buffer(spare.data, bytes);
    if (!again)
        return error_note(error, "the profile is in %s instead", spare.data);
    error_free(again);
    return error;
}

void run_job_destroy(struct run_job *job)
{
    collector_destroy(&job->collector);
    child_destroy(&job->child);
}
