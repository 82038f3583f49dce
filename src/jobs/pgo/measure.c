#include "jobs/pgo/measure.h"

#include "base/clock.h"
#include "jobs/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/inotify.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

struct saved_binary {
    const char *path; /* in the project */
    const char *copy;
};

/* The target keeps its inode, since cargo links it to a second name, and its time, for make. */
static struct error *copy_contents(const char *from, const char *to)
{
    CLEANUP(close_descriptor) const int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return error_system(errno, "%s", from);
    CLEANUP(close_descriptor) const int target = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    struct stat before;
    if (target < 0 || fstat(target, &before) != 0)
        return error_system(errno, "%s", to);
    off_t size = 0;
    ssize_t sent;
    while ((sent = sendfile(target, source, &size, 1 << 30)) > 0) {
    }
    if (sent < 0 || ftruncate(target, size) != 0 ||
        futimens(target, (struct timespec[]){before.st_atim, before.st_mtim}) != 0)
        return error_system(errno, "%s", to);
    return NULL;
}

struct error *saved_build_make(struct saved_build *saved, const struct path_list *binaries,
                               const char *prefix)
{
    vector_for_each(path, binaries) {
        const struct saved_binary binary = {
            arena_printf(&saved->memory, "%s", *path),
            arena_printf(&saved->memory, "%s%zu", prefix, saved->binaries.count)};
        TRY_ALLOC(binary.path && binary.copy && vector_push(&saved->binaries, binary));
        TRY(copy_contents(binary.path, binary.copy));
    }
    return NULL;
}

void saved_build_destroy(struct saved_build *saved)
{
    vector_destroy(&saved->binaries);
    arena_destroy(&saved->memory);
}

static bool has_binary(const struct saved_build *build, const char *path)
{
    vector_for_each(binary, &build->binaries)
        if (strcmp(binary->path, path) == 0)
            return true;
    return false;
}

/* Only binaries that the `optimized` build has too, so that every change can be undone. */
static struct error *put_in_place(const struct saved_build *build,
                                  const struct saved_build *optimized)
{
    vector_for_each(binary, &build->binaries)
        if (has_binary(optimized, binary->path))
            TRY(copy_contents(binary->copy, binary->path));
    return NULL;
}

static struct error *time_once(struct measured_command command, double *seconds)
{
    CLEANUP(close_descriptor) const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    CLEANUP(close_descriptor)
    const int log = open(command.log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (nothing < 0 || log < 0)
        return error_system(errno, "%s", command.log);
    const double start = seconds_now();
    TRY(process_run_shell(command.text, (struct process_streams){nothing, log, log}));
    *seconds = seconds_now() - start;
    return NULL;
}

struct error *measure_check(struct measured_command command, const struct saved_build *build)
{
    CLEANUP(close_descriptor) const int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    vector_for_each(binary, &build->binaries)
        if (watcher < 0 || inotify_add_watch(watcher, binary->path, IN_OPEN) < 0)
            return error_system(errno, "cannot watch %s", binary->path);
    TRY(time_once(command, &(double){0}));
    struct inotify_event event;
    while (read(watcher, &event, sizeof(event)) > 0)
        if (event.mask & IN_OPEN)
            return NULL;
    return error_note(
        error_new(ERROR_USAGE, "'%s' runs no binary that the build linked", command.text),
        "name a binary where the linker wrote it, and not a copy%s%s",
        build->binaries.count ? "; one is " : "",
        build->binaries.count ? build->binaries.items[0].path : "");
}

/* Student's t, for a two-sided 95% interval. Past the table, the formula is within 0.1%. */
static double critical_t(size_t degrees)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
    if (degrees <= ARRAY_SIZE(table))
        return table[degrees - 1];
    const double n = (double)degrees;
    return 1.96 + 2.372 / n + 2.823 / (n * n);
}

/* Each pair of runs gives one ratio, so a machine whose speed drifts slows both sides alike. */
static struct error *time_pairs(struct measured_command command, size_t runs,
                                const struct saved_build *const builds[2], struct speedup *speedup)
{
    double sums[2] = {0}, squares = 0;
    for (size_t run = 0; run < runs; run++) {
        double seconds[2] = {0};
        for (size_t turn = 0; turn < 2; turn++) {
            const size_t side = (run + turn) % 2; /* neither always goes first */
            TRY(put_in_place(builds[side], builds[1]));
            TRY(time_once(command, &seconds[side]));
            sums[side] += log(seconds[side]);
        }
        squares += pow(log(seconds[0] / seconds[1]), 2);
    }
    const double n = (double)runs, mean = (sums[0] - sums[1]) / n;
    const double variance = fmax(0, squares - n * mean * mean) / (n - 1);
    const double margin = critical_t(runs - 1) * sqrt(variance / n);
    *speedup = (struct speedup){runs, exp(sums[0] / n), exp(sums[1] / n), exp(mean - margin),
                                exp(mean + margin)};
    return NULL;
}

struct error *measure_speedup(struct measured_command command, size_t runs,
                              const struct saved_build *plain, const struct saved_build *optimized,
                              struct speedup *speedup)
{
    struct error *const error =
        time_pairs(command, runs, (const struct saved_build *const[]){plain, optimized}, speedup);
    struct error *const stuck = put_in_place(optimized, optimized);
    if (!stuck)
        return error;
    error_free(error);
    return error_note(stuck, "the plain build may be in place of the optimized one; build again");
}
