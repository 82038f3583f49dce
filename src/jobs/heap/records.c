#include "jobs/heap/records.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CHUNK_LIMIT = 1 << 30, /* bytes; a larger size is damage */
    MOST_COPIES = 16,
};

static bool read_at(int memory, uint64_t position, void *bytes, size_t size)
{
    return position <= INT64_MAX && pread(memory, bytes, size, (off_t)position) == (ssize_t)size;
}

static bool is_chunk(const struct heap_chunk *chunk, uint64_t position)
{
    return chunk->magic == HEAP_CHUNK_MAGIC && chunk->position == position &&
           sizeof(*chunk) <= chunk->used && chunk->used <= chunk->capacity &&
           chunk->capacity <= CHUNK_LIMIT;
}

bool heap_records_peek(int memory, uint64_t position, struct heap_records_start *start)
{
    return read_at(memory, position, start, sizeof(*start)) && is_chunk(&start->chunk, position) &&
           start->process.record.kind == HEAP_RECORD_PROCESS;
}

static struct error *damaged(void)
{
    return error_new(ERROR_MALFORMED, "the profiler's records in it were overwritten");
}

static struct error *copy_chunks(struct heap_records *records, int memory, uint64_t position)
{
    AUTO(map) seen = {0};
    for (struct heap_chunk header; position; position = header.next) {
        size_t unused;
        if (map_find(&seen, position, &unused) ||
            !read_at(memory, position, &header, sizeof(header)) || !is_chunk(&header, position))
            return damaged();
        TRY_ALLOC(map_add(&seen, position, 0));
        struct heap_chunk *const copy = arena_alloc(&records->arena, header.used);
        TRY_ALLOC(copy && vector_push(&records->chunks, copy));
        if (!read_at(memory, position, copy, header.used))
            return damaged();
        *copy = header; /* a running process may have added records since */
    }
    return NULL;
}

static void *allocate(void *arena, size_t size)
{
    return arena_zalloc(arena, size);
}

static struct error *read_once(struct heap_records *records, int memory, uint64_t position,
                               double alive_at, const struct heap_process_record *process)
{
    TRY(copy_chunks(records, memory, position));
    const double alive_ms = alive_at * 1e3 - (double)process->clock_origin / 1e6;
    const struct heap_snapshot_source source = {
        .chunks = records->chunks.items,
        .chunk_count = records->chunks.count,
        .now_ms = alive_ms > 0 ? (uint64_t)alive_ms : 0,
        .cut = process->cut,
        .allocate = allocate,
        .allocator = &records->arena,
    };
    const enum heap_snapshot_result result = heap_snapshot_take(&records->snapshot, &source);
    TRY_ALLOC(result != HEAP_SNAPSHOT_NO_MEMORY);
    return result == HEAP_SNAPSHOT_TAKEN ? NULL : damaged();
}

/* The shares of a maximum stand still for as long as its epoch lasts. */
static bool has_same_epochs(const struct heap_process_record *a,
                            const struct heap_process_record *b)
{
    for (unsigned kind = 0; kind < HEAP_MEMORY_KINDS; kind++)
        if (a->peaks[kind].epoch != b->peaks[kind].epoch)
            return false;
    return true;
}

/*
 * A copy that spans two maxima can mix their shares, and show a peak that never was. If each of
 * them does, as in a heap that keeps rising, the lowest is kept.
 */
struct error *heap_records_read(struct heap_records *records, int memory, uint64_t position,
                                double alive_at)
{
    struct heap_records_start now;
    if (!heap_records_peek(memory, position, &now))
        return damaged();
    now.process.cut = (uint64_t)(seconds_now() * 1e9);
    const uint64_t place = position + offsetof(struct heap_records_start, process.cut);
    if (pwrite(memory, &now.process.cut, sizeof(now.process.cut), (off_t)place) < 0)
        return error_system(errno, "cannot write to the profiler's records");
    for (unsigned i = 0; i < MOST_COPIES; i++) {
        AUTO(heap_records) copy = {0};
        const uint64_t cut = now.process.cut;
        TRY(read_once(&copy, memory, position, alive_at, &now.process));
        if (!heap_records_peek(memory, position, &now))
            return damaged();
        if (now.process.cut != cut)
            continue; /* with the cut of the reader that came between, which serves as well */
        const bool is_exact = has_same_epochs(&now.process, copy.snapshot.process);
        if (is_exact || !records->snapshot.process ||
            copy.snapshot.extension.peak_bytes < records->snapshot.extension.peak_bytes) {
            heap_records_destroy(records);
            *records = TAKE(copy);
        }
        if (is_exact)
            break;
    }
    return records->snapshot.process
               ? NULL
               : error_new(ERROR_USAGE, "other snapshots of it are under way; try again");
}

uint64_t process_status_number(int pid, const char *name)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/status", pid);
    AUTO(file) status = {0};
    error_free(file_load(&status, path));
    uint64_t last = 0;
    for (struct span rest = status.contents, line, word; rest.size;) {
        span_cut(&rest, '\n', &line);
        if (!span_cut(&line, ':', &word) || !span_equal(word, span_of(name)))
            continue;
        for (uint64_t number; line.size;) {
            span_cut(&line, '\t', &word);
            word = span_trim(word);
            struct span digits;
            span_cut(&word, ' ', &digits);
            if (span_to_u64(digits, 10, &number))
                last = number;
        }
    }
    return last;
}

uint64_t process_max_rss(int pid)
{
    return process_status_number(pid, "VmHWM") * 1024;
}

void heap_records_destroy(struct heap_records *records)
{
    vector_destroy(&records->chunks);
    arena_destroy(&records->arena);
}
