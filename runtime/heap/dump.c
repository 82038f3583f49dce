/* Where dumps go, and how they get there safely. */
#include "heap/dump.h"

#include "common/files.h"
#include "common/text.h"
#include "heap/census.h"
#include "heap/output.h"
#include "heap/process.h"
#include "heap/scan.h"
#include "heap/shards.h"
#include "heap/timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    TO_A_FILE = -1
};

struct request {
    enum occasion occasion;
    int status;        /* of an exit */
    const void *stack; /* if it is an exit */
    bool is_urgent;    /* it comes from a signal handler, whose thread may hold locks */
};

/* The buffers are here because a signal stack has no room for them. */
static struct {
    struct lock lock;
    atomic_uint urgent; /* requests */
    bool has_ended, has_own_file, has_exec_file;
    int fd;
    char prefix[PATH_MAX], name[PATH_MAX], temporary_name[PATH_MAX];
    struct output output;
    struct heap_snapshot snapshot;
} dumps;

static bool is_ending(enum occasion occasion)
{
    return occasion >= BEFORE_EXEC;
}

static bool is_exit(enum occasion occasion)
{
    return occasion == AT_EXIT || occasion == AT_QUICK_EXIT;
}

static bool is_forked(void)
{
    return pmh_process->flags & HEAP_FORKED;
}

void pmh_dump_start(void)
{
    pmh_dump_to_path(pmh_settings.log_path);
}

void pmh_dump_after_fork(void)
{
    dumps.has_ended = dumps.has_own_file = dumps.has_exec_file = false;
    store_relaxed(&dumps.urgent, 0);
    lock_release(&dumps.lock);
}

void pmh_dump_to_fd(int fd)
{
    dumps.fd = fd;
}

void pmh_dump_to_path(const char *path)
{
    const struct pmrt_saved_state saved = pmrt_block_signals();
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
    pmrt_restore_state(saved);
}

/*
 * The program after an exec has the same PID, so the one before it gets a name of its own. The
 * temporary name starts with a dot, so that a pattern for finished files does not match it.
 */
static bool make_names(bool is_before_exec)
{
    struct pmrt_text name = pmrt_text_in(dumps.name, sizeof dumps.name);
    pmrt_append(&name, "%s", dumps.prefix);
    if (pmh_settings.log_exe_name)
        pmrt_append(&name, ".%s", basename((const char *)getauxval(AT_EXECFN)));
    pmrt_append(&name, ".%" PRIu32, pmh_process->pid);
    if (is_before_exec)
        pmrt_append(&name, "-%08" PRIx32, (uint32_t)pmh_process->run_id);
    pmrt_append(&name, "%s", pmh_settings.log_suffix);

    const char *base = basename(dumps.name);
    struct pmrt_text temporary = pmrt_text_in(dumps.temporary_name, sizeof dumps.temporary_name);
    pmrt_append(&temporary, "%.*s.profmill-%" PRIx64, (int)(base - dumps.name), dumps.name,
                pmh_process->run_id);
    return !name.overflowed && !temporary.overflowed;
}

const char *pmh_dump_file_name(void)
{
    const struct pmrt_saved_state saved = pmrt_block_signals();
    pmh_wait_for_lock(&dumps.lock, NULL);
    const char *name = dumps.fd == TO_A_FILE && pmh_process && make_names(false) ? dumps.name : "";
    lock_release(&dumps.lock);
    pmrt_restore_state(saved);
    return name;
}

static int write_to_fd(int fd)
{
    struct output *output = &dumps.output;
    output->fd = fd;
    output->error = 0;
    if (pmh_settings.print_text)
        pmh_write_text(output, &dumps.snapshot,
                       pmh_settings.symbolize && !atomic_load(&dumps.urgent));
    else
        heap_snapshot_write(&dumps.snapshot, (struct heap_snapshot_sink){pmh_output_write, output});
    pmh_output_flush(output);
    return output->error;
}

static int write_to_file(bool is_before_exec)
{
    if (!make_names(is_before_exec))
        return -ENAMETOOLONG;
    const int fd = pmrt_open(dumps.temporary_name, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return fd;
    int result = write_to_fd(fd);
    const int closed = pmrt_close(fd);
    if (result == 0)
        result = closed < 0 ? closed : pmrt_rename(dumps.temporary_name, dumps.name);
    if (result < 0) {
        pmrt_unlink(dumps.temporary_name);
        return result;
    }
    /* LLVM's reader would add the process's earlier file to this one. */
    if ((is_before_exec ? dumps.has_own_file : dumps.has_exec_file) && make_names(!is_before_exec))
        pmrt_unlink(dumps.name);
    dumps.has_exec_file = is_before_exec;
    dumps.has_own_file = !is_before_exec;
    return 0;
}

/* A preloaded program's stderr is often compared or parsed, so there the tool does the telling. */
static void warn_of_cut_stacks(const struct heap_snapshot *snapshot)
{
    size_t count = 0;
    for (size_t i = 0; INSTRUMENTED && i < snapshot->context_counts[HEAP_BLOCKS]; i++)
        count += (snapshot->contexts[HEAP_BLOCKS][i]->extension.flags & HEAP_STACK_CUT) != 0;
    if (count > 0)
        pmrt_message(WARNING,
                     "%zu of %zu allocation stacks were cut; raise "
                     "MEMPROF_OPTIONS=malloc_context_size=%" PRIu64,
                     count, snapshot->context_counts[HEAP_BLOCKS],
                     pmh_settings.malloc_context_size);
}

static bool write_snapshot(enum occasion occasion)
{
    const struct heap_snapshot *snapshot = &dumps.snapshot;
    /* A child that allocated nothing would only litter the folder. */
    if (snapshot->context_counts[HEAP_BLOCKS] + snapshot->context_counts[HEAP_MAPPINGS] == 0 &&
        is_ending(occasion) && (is_forked() || occasion == BEFORE_EXEC))
        return true;
    const int result =
        dumps.fd == TO_A_FILE ? write_to_file(occasion == BEFORE_EXEC) : write_to_fd(dumps.fd);
    if (result < 0)
        pmrt_message(ERROR,
                     "cannot write the heap profile to %s: %s; choose another place with "
                     "MEMPROF_OPTIONS=log_path=PATH",
                     dumps.fd == TO_A_FILE ? dumps.name : "its stream", strerrordesc_np(-result));
    else if (pmh_process->flags & HEAP_OUT_OF_MEMORY)
        pmrt_message(WARNING, "memory ran out, so the heap profile lacks some counts");
    if (is_ending(occasion))
        warn_of_cut_stacks(snapshot);
    return result == 0;
}

/* A signal leaves the ending open: the handler does not learn which one it is. */
static void note_ending(const struct request *request)
{
    if (is_exit(request->occasion))
        pmh_set_flag(HEAP_DUMPED_AT_EXIT);
    pmh_process->ending_code = (uint8_t)request->status;
    enum heap_ending ending = HEAP_ENDING_UNKNOWN;
    if (is_exit(request->occasion) || request->occasion == BEFORE_DAEMON)
        ending = HEAP_ENDING_EXIT;
    else if (request->occasion == BEFORE_EXEC)
        ending = HEAP_ENDING_EXEC;
    __atomic_store_n(&pmh_process->ending, ending, __ATOMIC_RELEASE);
}

/* Requires a stopped world. A census takes long, so only accesses and an exit are worth one. */
static void complete_records(const struct request *request, bool can_scan)
{
    const uint64_t ms = pmh_clock_read_ms();
    if (!request->is_urgent)
        pmh_timeline_update(ms);
    const bool can_add_records = !pmh_records_are_locked() && !pmh_contexts_are_locked();
    if (can_add_records && (INSTRUMENTED || is_exit(request->occasion))) {
        const bool is_scanned = can_scan && pmh_scan(request->stack);
        pmh_take_census(pmh_thread.shard ? pmh_thread.shard->index : 0, is_scanned);
        if (is_scanned)
            pmh_set_flag(HEAP_SCANNED);
    }
    pmh_process->last_ms = heap_rule_max(pmh_process->last_ms, ms);
    note_ending(request);
}

static bool is_file_wanted(enum occasion occasion)
{
    return !is_ending(occasion) ||
           (!pmh_records_are_in_store() && (pmh_settings.dump_at_exit || occasion == AT_DEATH));
}

/* The program's threads wait only until the snapshot is taken, and not for the writing. */
static bool serve(const struct request *request)
{
    const bool wants_file = is_file_wanted(request->occasion);
    if (!wants_file && !pmh_records_are_in_store())
        return true;
    const bool wants_scan = request->stack && !request->is_urgent && pmh_settings.detect_leaks;
    const struct stopped_world stopped =
        wants_scan ? pmh_stop_world_between_moves(&dumps.urgent) : pmh_stop_world(&dumps.urgent);
    complete_records(request, wants_scan && pmh_shard_totals().moving_blocks == 0);
    struct arena arena = {0};
    const bool has_snapshot = wants_file && pmh_records_snapshot(&dumps.snapshot, &arena);
    pmh_process->sequence += has_snapshot;
    if (!is_ending(request->occasion))
        pmh_process->census = 0;
    pmh_timeline_freeze();
    pmh_resume_world(stopped);

    if (wants_file && !has_snapshot)
        pmrt_message(ERROR, "out of memory, so the heap profile cannot be written");
    const bool succeeded = has_snapshot ? write_snapshot(request->occasion) : !wants_file;
    if (request->occasion < AT_EXIT)
        pmh_timeline_thaw();
    pmh_arena_release(&arena);
    return succeeded;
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

static bool dump(struct request request)
{
    if (!pmh_is_own_process())
        return true;
    const enum occasion occasion = request.occasion;
    const struct pmrt_saved_state saved = pmrt_block_signals();
    request.is_urgent = occasion == AT_DEATH || pmh_thread.is_inside;
    /*
     * This adds the libraries that are in no stack. It takes a lock of the loader that fork does
     * not reset: a child may find it held, and our own thread must never leave it so.
     */
    if ((occasion == AT_EXIT || occasion == ON_REQUEST) && !request.is_urgent && !is_forked())
        dl_iterate_phdr(note_library, NULL);

    const bool was_inside = set_inside(true);
    atomic_fetch_add(&dumps.urgent, request.is_urgent);
    pmh_wait_for_lock(&dumps.lock, NULL);
    const bool succeeded = dumps.has_ended || serve(&request);
    if (occasion >= AT_EXIT && !dumps.has_ended && pmh_settings.print_module_map &&
        !pmh_settings.print_text)
        pmh_print_module_map();
    dumps.has_ended |= occasion >= AT_EXIT;
    lock_release(&dumps.lock);
    atomic_fetch_sub(&dumps.urgent, request.is_urgent);
    set_inside(was_inside);
    pmrt_restore_state(saved);
    return succeeded;
}

bool pmh_dump(enum occasion occasion)
{
    return dump((struct request){.occasion = occasion});
}

void pmh_dump_at_exit(enum occasion occasion, int status, const void *stack)
{
    dump((struct request){.occasion = occasion, .status = status, .stack = stack});
}

/* A file from before a failed exec stays until the next dump replaces it. */
void pmh_dump_withdraw(void)
{
    if (!pmh_is_own_process() || dumps.has_ended)
        return;
    pmh_process->ending = HEAP_ENDING_UNKNOWN;
    pmh_process->census = 0;
}

void pmh_print_statistics(void)
{
    const struct shard_totals totals = pmh_shard_totals();
    pmrt_message("Stats", "%" PRIu64 "M malloced by %" PRIu64 " calls",
                 totals.bytes_allocated / MIB, totals.allocations);
    pmrt_message("Stats", "%" PRIu64 "M freed by %" PRIu64 " calls", totals.bytes_freed / MIB,
                 totals.frees);
#ifndef PROFMILL_PRELOAD
    const struct span_totals spans = pmh_span_totals();
    pmrt_message("Stats", "%zuM mmaped, %zuM of it idle", (spans.in_use + spans.idle) / MIB,
                 spans.idle / MIB);
#endif
}
