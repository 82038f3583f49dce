#include "jobs/heap/run.h"

#include "base/folder.h"
#include "base/installation.h"
#include "heap/report/notes.h"
#include "jobs/heap/collector.h"

#include <errno.h>
#include <inttypes.h>

#define LIBRARY "libprofmill_heap_preload.so"

enum {
    POLL_MS = 100
};

/* The changes to the command's environment, as child_start() takes them. */
struct environment {
    VECTOR(const char *) changes;
    struct arena arena;
};

static void environment_destroy(struct environment *environment)
{
    vector_destroy(&environment->changes);
    arena_destroy(&environment->arena);
}

static const char *value_of(const struct environment *environment, const char *name)
{
    const char *value = getenv(name);
    const size_t length = strlen(name);
    vector_for_each(change, &environment->changes)
        if (*change && strcspn(*change, "=") == length && strncmp(*change, name, length) == 0)
            value = (*change)[length] ? *change + length + 1 : NULL;
    return value ?: "";
}

/* Joins `ours` to the variable's list, before or after what the user has there. */
static struct error *extend(struct environment *environment, const char *name, const char *ours,
                            bool first)
{
    const char *const theirs = value_of(environment, name);
    const char *const change =
        arena_printf(&environment->arena, "%s=%s%s%s", name, first ? ours : theirs,
                     *theirs ? ":" : "", first ? theirs : ours);
    TRY_ALLOC(change && vector_push(&environment->changes, change));
    return NULL;
}

/* LD_PRELOAD splits at spaces and colons, and LD_LIBRARY_PATH only at colons. */
static struct error *preload_runtime(struct environment *environment)
{
    AUTO_FREE char *path = NULL;
    TRY(installed_runtime(LIBRARY, &path));
    if (strchr(path, ':'))
        return error_note(error_new(ERROR_UNSUPPORTED, "cannot preload %s", path),
                          "install profmill under a path without a colon");
    if (!strchr(path, ' '))
        return extend(environment, "LD_PRELOAD", path, true);
    *strrchr(path, '/') = '\0';
    TRY(extend(environment, "LD_LIBRARY_PATH", path, false));
    return extend(environment, "LD_PRELOAD", LIBRARY, true);
}

/* The last of two settings wins. */
static struct error *set_runtime_options(struct environment *environment, const char *folder)
{
    const char quote = strchr(folder, '\'') ? '"' : '\'';
    if (strchr(folder, quote))
        return error_new(ERROR_UNSUPPORTED, "%s: the runtimes take no path with both ' and \"",
                         folder);
    const char *const options =
        arena_printf(&environment->arena, "print_text=0:log_path=%c%s/" HEAP_OWN_FILE_NAME "%c",
                     quote, folder, quote);
    TRY_ALLOC(options);
    TRY(extend(environment, "MEMPROF_OPTIONS", options, false));
    /* ASan's shared runtime would otherwise refuse to come second in the list of libraries. */
    return extend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0", true);
}

static struct error *make_environment(struct environment *environment,
                                      const struct heap_run_options *options, const char *folder,
                                      const struct store *store)
{
    for (const char *const *change = options->environment; change && *change; change++)
        TRY_ALLOC(vector_push(&environment->changes, *change));
    TRY(preload_runtime(environment));
    TRY(set_runtime_options(environment, folder));
    TRY_ALLOC(vector_push(&environment->changes, store->variable.data));
    TRY_ALLOC(vector_push(&environment->changes, NULL));
    return NULL;
}

static struct error *make_folders(struct heap_run_job *job, const char *keep)
{
    TRY(folder_make_temporary("profmill-heap", &job->temporary_folder));
    if (keep)
        return heap_dumps_keep_in(&job->dumps, keep);
    TRY_ALLOC(job->dumps.folder = strdup(job->temporary_folder));
    return NULL;
}

/* After a failure of ours the command still runs to its end, since it may be doing real work. */
static struct error *supervise(struct child *child, struct heap_collector *collector)
{
    struct error *error = NULL;
    while (child_poll(child, POLL_MS, -1))
        error = error ?: heap_collector_poll(collector);
    return error ?: heap_collector_finish(collector, child);
}

static struct error *explain_nothing(const struct heap_launches *all)
{
    const struct heap_launch *const command = all->launches.items;
    return error_note(error_new(ERROR_USAGE, "the command left no heap profile"), "%s %s",
                      command->path.data, heap_gap_words(command->cause));
}

static void warn_of_losses(const struct heap_run_job *job, const struct store *store,
                           const struct warnings *warnings)
{
    if (job->child.left_behind)
        warning(warnings,
                "processes of the command still run; the report has them as they are now");
    const uint64_t left_out = store->header->children_left_out;
    if (left_out)
        warning(warnings,
                "%" PRIu64
                " forked process%s could map no memory for the profiler's records, and %s left out",
                left_out, left_out == 1 ? "" : "es", left_out == 1 ? "is" : "are");
}

struct error *heap_run_execute(struct heap_run_job *job, const struct heap_run_options *options)
{
    TRY(make_folders(job, options->keep));
    AUTO(store) store = {0};
    TRY(store_create(&store, HEAP_STORE_VARIABLE, job->temporary_folder));
    AUTO(environment) environment = {0};
    TRY(make_environment(&environment, options, job->dumps.folder, &store));
    AUTO(heap_collector)
    collector = {.store = &store, .dumps = &job->dumps, .warnings = options->warnings};
    TRY(child_start(&job->child, options->argv, environment.changes.items));
    TRY(supervise(&job->child, &collector));
    warn_of_losses(job, &store, options->warnings);

    size_t own_files;
    TRY(heap_dumps_drop_superseded(&job->dumps, &own_files));
    TRY(heap_launches_note_command(&collector.launches, options->argv,
                                   value_of(&environment, "PATH"), (uint32_t)job->child.pid));
    TRY(heap_launches_finish(&collector.launches, own_files, &job->dumps));
    if (!collector.dump_count && !own_files)
        return explain_nothing(&collector.launches);
    return heap_dumps_list(&job->dumps, &job->inputs);
}

void heap_run_job_destroy(struct heap_run_job *job)
{
    if (job->temporary_folder && (job->dumps.is_kept || !job->spares_files))
        folder_remove(job->temporary_folder);
    free(job->temporary_folder);
    inputs_destroy(&job->inputs);
    heap_dumps_destroy(&job->dumps);
    child_destroy(&job->child);
}
