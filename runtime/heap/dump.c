/* Where dumps go, and how they get there safely. */
#include "heap/dump.h"

#include "common/files.h"
#include "common/text.h"
#include "heap/output.h"
#include "heap/settings.h"
#include "heap/shards.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

enum {
    TO_A_FILE = -1
};

/* The buffers are here because a signal stack has no room for them. */
static struct {
    struct lock lock;
    atomic_uint hurry; /* dumps from signal handlers, whose threads may hold locks */
    pid_t process;
    bool is_forked, has_ended;
    uint64_t run_id, sequence;
    int fd;
    char prefix[PATH_MAX], name[PATH_MAX], temporary_name[PATH_MAX];
    struct output output;
} dumps;

static bool is_last(enum occasion occasion)
{
    return occasion != ON_REQUEST && occasion != IN_BACKGROUND;
}

static void begin_run(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    dumps.process = getpid();
    dumps.run_id = hash_frame(dumps.run_id ^ (uint64_t)dumps.process, (uintptr_t)&now);
    dumps.run_id =
        hash_frame(hash_frame(dumps.run_id, (uint64_t)now.tv_sec), (uint64_t)now.tv_nsec);
    dumps.sequence = 0;
}

void pmh_dump_start(void)
{
    begin_run();
    pmh_dump_to_path(pmh_settings.log_path);
}

void pmh_dump_after_fork(void)
{
    begin_run();
    dumps.is_forked = true;
    store_relaxed(&dumps.hurry, 0);
    lock_release(&dumps.lock);
}

void pmh_dump_to_fd(int fd)
{
    dumps.fd = fd;
}

void pmh_dump_to_path(const char *path)
{
    const struct pmrt_shield shield = pmrt_raise_shield();
    pmh_wait_for_lock(&dumps.lock, NULL);
    dumps.fd = TO_A_FILE;
    if (strcmp(path, "stdout") == 0) {
        dumps.fd = STDOUT_FILENO;
    } else if (strcmp(path, "stderr") == 0 || *path == '\0') {
        dumps.fd = STDERR_FILENO;
    } else if (pmrt_absolute_path(path, dumps.prefix, sizeof dumps.prefix) < 0) {
        struct pmrt_text prefix = pmrt_text_in(dumps.prefix, sizeof dumps.prefix);
        pmrt_append(&prefix, "%s", path);
    }
    lock_release(&dumps.lock);
    pmrt_lower_shield(shield);
}

/* The temporary name starts with a dot, so that a pattern for finished files does not match it. */
static bool make_names(void)
{
    struct pmrt_text name = pmrt_text_in(dumps.name, sizeof dumps.name);
    pmrt_append(&name, "%s", dumps.prefix);
    if (pmh_settings.log_exe_name)
        pmrt_append(&name, ".%s", basename((const char *)getauxval(AT_EXECFN)));
    pmrt_append(&name, ".%d%s", dumps.process, pmh_settings.log_suffix);

    const char *base = basename(dumps.name);
    struct pmrt_text temporary = pmrt_text_in(dumps.temporary_name, sizeof dumps.temporary_name);
    pmrt_append(&temporary, "%.*s.profmill-%" PRIx64, (int)(base - dumps.name), dumps.name,
                dumps.run_id);
    return !name.overflowed && !temporary.overflowed;
}

const char *pmh_dump_file_name(void)
{
    const struct pmrt_shield shield = pmrt_raise_shield();
    pmh_wait_for_lock(&dumps.lock, NULL);
    const char *name = dumps.fd == TO_A_FILE && make_names() ? dumps.name : "";
    lock_release(&dumps.lock);
    pmrt_lower_shield(shield);
    return name;
}

static int write_to_fd(int fd, const struct snapshot *snapshot, enum occasion occasion)
{
    struct output *output = &dumps.output;
    output->fd = fd;
    output->error = 0;
    const bool is_exit = occasion == AT_EXIT || occasion == AT_QUICK_EXIT;
    const struct heap_extension extension = {
        .run_id = dumps.run_id,
        .sequence = ++dumps.sequence,
        .flags = (INSTRUMENTED ? 0U : HEAP_NO_ACCESS_COUNTS) | (is_exit ? HEAP_DUMPED_AT_EXIT : 0U),
    };
    if (pmh_settings.print_text)
        pmh_write_text(output, snapshot, pmh_settings.symbolize && !atomic_load(&dumps.hurry));
    else
        pmh_write_raw(output, snapshot, extension);
    pmh_output_flush(output);
    return output->error;
}

static int write_to_file(const struct snapshot *snapshot, enum occasion occasion)
{
    if (!make_names())
        return -ENAMETOOLONG;
    const int fd = pmrt_open(dumps.temporary_name, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return fd;
    int result = write_to_fd(fd, snapshot, occasion);
    const int closed = pmrt_close(fd);
    if (result == 0)
        result = closed < 0 ? closed : pmrt_rename(dumps.temporary_name, dumps.name);
    if (result < 0)
        pmrt_unlink(dumps.temporary_name);
    return result;
}

static void report(int result, const struct snapshot *snapshot, enum occasion occasion)
{
    if (result < 0)
        pmrt_message(ERROR,
                     "cannot write the heap profile to %s: %s; choose another place with "
                     "MEMPROF_OPTIONS=log_path=PATH",
                     dumps.fd == TO_A_FILE ? dumps.name : "its stream", strerrordesc_np(-result));
    else if (pmh_contexts.lost_counts || !snapshot->is_complete)
        pmrt_message(WARNING, "memory ran out, so the heap profile lacks some counts");
    /* A preloaded program's stderr is often compared or parsed: there the tool does the telling. */
    if (INSTRUMENTED && is_last(occasion) && snapshot->cut_count > 0)
        pmrt_message(WARNING,
                     "%" PRIu64 " of %" PRIu64 " allocation stacks were cut; raise "
                     "MEMPROF_OPTIONS=malloc_context_size=%" PRIu64 " or, if the program uses "
                     "coroutines, set fast_unwind_on_malloc=0",
                     snapshot->cut_count, snapshot->context_count,
                     pmh_settings.malloc_context_size);
}

static bool write_snapshot(enum occasion occasion)
{
    const struct stopped_world stopped = pmh_stop_world(&dumps.hurry);
    struct snapshot snapshot;
    pmh_snapshot_take(&snapshot);
    int result = 0;
    /* A child that allocated nothing would only litter the folder. */
    if (snapshot.context_count > 0 || !dumps.is_forked || !is_last(occasion))
        result = dumps.fd == TO_A_FILE ? write_to_file(&snapshot, occasion)
                                       : write_to_fd(dumps.fd, &snapshot, occasion);
    pmh_snapshot_release(&snapshot);
    pmh_resume_world(stopped);
    report(result, &snapshot, occasion);
    return result == 0;
}

static int note_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    struct shard *shard = shard_enter();
    if (shard) {
        pmh_contexts_note_code((uintptr_t)library->dlpi_phdr);
        shard_leave();
    }
    return 0;
}

bool pmh_dump(enum occasion occasion)
{
    if (getpid() != dumps.process) /* a child of vfork, with its parent's blocks */
        return true;
    const struct pmrt_shield shield = pmrt_raise_shield();
    const bool in_a_hurry = occasion == AT_DEATH || pmh_thread.is_inside;
    /*
     * This adds the libraries that are in no stack. It takes a lock of the loader that fork does
     * not reset: a child may find it held, and our own thread must never leave it so.
     */
    if ((occasion == AT_EXIT || occasion == ON_REQUEST) && !in_a_hurry && !dumps.is_forked)
        dl_iterate_phdr(note_library, NULL);

    const bool was_inside = set_inside(true);
    atomic_fetch_add(&dumps.hurry, in_a_hurry);
    pmh_wait_for_lock(&dumps.lock, NULL);
    const bool is_wanted = !is_last(occasion) || occasion == AT_DEATH || pmh_settings.dump_at_exit;
    const bool succeeded = dumps.has_ended || !is_wanted || write_snapshot(occasion);
    dumps.has_ended |= is_last(occasion);
    lock_release(&dumps.lock);
    atomic_fetch_sub(&dumps.hurry, in_a_hurry);
    set_inside(was_inside);
    pmrt_lower_shield(shield);
    return succeeded;
}

void pmh_print_statistics(void)
{
    const struct shard_totals totals = pmh_shard_totals();
    const struct span_totals spans = pmh_span_totals();
    pmrt_message("Stats", "%" PRIu64 "M malloced by %" PRIu64 " calls",
                 totals.bytes_allocated / MIB, totals.allocations);
    pmrt_message("Stats", "%" PRIu64 "M freed by %" PRIu64 " calls", totals.bytes_freed / MIB,
                 totals.frees);
    pmrt_message("Stats", "%zuM mmaped, %zuM of it idle", (spans.in_use + spans.idle) / MIB,
                 spans.idle / MIB);
}
