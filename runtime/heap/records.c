/* Chunks grow in size, and are never given back. */
#include "heap/records.h"

#include "common/files.h"
#include "common/kernel.h"
#include "common/store.h"
#include "heap/clock.h"
#include "heap/exclusions.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define FIRST_CHUNK_SIZE (64 * KIB) /* a multiple of any page size */
#define RESERVE (64 * MIB)

enum {
    DOUBLINGS = 8,
    MOST_CHUNKS = 4096,
};

struct heap_process_record *pmh_process;

static struct {
    struct lock lock;
    bool is_in_store;
    struct pmrt_store store;
    struct store_process identity;
    uint64_t run_id;
    size_t chunk_count, used, capacity; /* the last two are of the newest chunk */
    size_t text_size;
    char text[COMMAND_TEXT_SIZE];
    struct heap_chunk *chunks[MOST_CHUNKS];
} records;

/* The inaccessible pages keep the kernel from joining the chunk to the mapping below it. */
static struct heap_chunk *map_private_chunk(size_t size)
{
    const size_t guard_size = records.chunk_count == 0 ? FIRST_CHUNK_SIZE : 0;
    char *pages = pmh_map(guard_size + size);
    if (!pages)
        return NULL;
    if (guard_size > 0)
        pmrt_syscall(SYS_mprotect, pages, guard_size, PROT_NONE);
    struct heap_chunk *chunk = (void *)(pages + guard_size);
    chunk->position = (uintptr_t)chunk;
    chunk->capacity = size;
    return chunk;
}

static struct heap_chunk *map_stored_chunk(size_t size)
{
    const size_t entry_size = records.chunk_count == 0 ? sizeof(struct store_entry) : 0;
    const uint64_t offset = pmrt_store_allocate(&records.store, size);
    char *pages = offset ? pmrt_store_map(&records.store, offset, size, NULL) : NULL;
    if (!pages)
        return NULL;
    pmh_exclude((uintptr_t)pages, size);
    struct heap_chunk *chunk = (void *)(pages + entry_size);
    chunk->position = offset + entry_size;
    chunk->capacity = size - entry_size;
    return chunk;
}

static bool add_chunk(size_t record_size)
{
    if (records.chunk_count == MOST_CHUNKS)
        return false;
    const size_t size =
        heap_rule_max(FIRST_CHUNK_SIZE << smaller(records.chunk_count, DOUBLINGS),
                      round_up(sizeof(struct heap_chunk) + record_size, FIRST_CHUNK_SIZE));
    struct heap_chunk *chunk =
        records.is_in_store ? map_stored_chunk(size) : map_private_chunk(size);
    if (!chunk)
        return false;
    chunk->magic = HEAP_CHUNK_MAGIC;
    chunk->used = records.used = sizeof *chunk;
    records.capacity = chunk->capacity;
    if (records.chunk_count > 0)
        __atomic_store_n(&records.chunks[records.chunk_count - 1]->next, chunk->position,
                         __ATOMIC_RELEASE);
    records.chunks[records.chunk_count++] = chunk;
    return true;
}

void *pmh_record_begin(enum heap_record_kind kind, uint32_t context, size_t size)
{
    size = round_up(size, HEAP_RECORD_ALIGNMENT);
    lock_acquire(&records.lock);
    if (size > records.capacity - records.used && !add_chunk(size)) {
        lock_release(&records.lock);
        pmh_set_flag(HEAP_OUT_OF_MEMORY);
        return NULL;
    }
    struct heap_record_header *record =
        (void *)((char *)records.chunks[records.chunk_count - 1] + records.used);
    *record = (struct heap_record_header){kind, context, size};
    records.used += size;
    pmh_count_own_memory(size);
    return record;
}

void pmh_record_finish(void)
{
    __atomic_store_n(&records.chunks[records.chunk_count - 1]->used, records.used,
                     __ATOMIC_RELEASE);
    lock_release(&records.lock);
}

void *pmh_record_add(enum heap_record_kind kind, uint32_t context, size_t size)
{
    void *record = pmh_record_begin(kind, context, size);
    if (record)
        pmh_record_finish();
    return record;
}

void pmh_records_reserve(void)
{
    lock_acquire(&records.lock);
    if (records.is_in_store && records.capacity - records.used < RESERVE / 2)
        add_chunk(RESERVE);
    lock_release(&records.lock);
}

bool pmh_records_are_locked(void)
{
    return load_relaxed(&records.lock.held);
}

void pmh_set_flag(enum heap_extension_flag flag)
{
    if (pmh_process)
        __atomic_fetch_or(&pmh_process->flags, flag, __ATOMIC_RELAXED);
}

static size_t append_word(char *text, size_t size, const char *word)
{
    for (; size < COMMAND_TEXT_SIZE - 1 && *word; word++, size++)
        if (text)
            text[size] = *word;
    if (text)
        text[size] = '\0';
    return size + 1;
}

size_t pmh_command_text(char *text, const char *path, char *const *arguments)
{
    size_t size = append_word(text, 0, path);
    for (; arguments && *arguments && size < COMMAND_TEXT_SIZE; arguments++)
        size = append_word(text, size, *arguments);
    return size;
}

static bool begin_process(uint64_t flags)
{
    pmh_process = NULL;
    records.chunk_count = records.used = records.capacity = 0;
    struct heap_process_record *process =
        pmh_record_begin(HEAP_RECORD_PROCESS, 0, sizeof *process + records.text_size);
    if (!process)
        return false;
    process->flags = flags;
    process->parent_run_id = records.run_id;
    process->run_id = records.run_id = pmrt_unique_number();
    process->pid = (uint32_t)pmrt_pid();
    process->parent_pid = (uint32_t)pmrt_syscall(SYS_getppid);
    process->clock_origin = pmh_clock_origin();
    process->start_ms = process->last_ms = flags & HEAP_FORKED ? pmh_clock_read_ms() : 0;
    process->text_size = records.text_size;
    memcpy(process->text, records.text, records.text_size);
    pmh_record_finish();
    pmh_process = process;
    if (records.is_in_store) {
        struct store_entry *entry = (struct store_entry *)records.chunks[0] - 1;
        pmrt_describe_process(&entry->process, flags & HEAP_FORKED ? &records.identity : NULL);
        records.identity = entry->process;
        pmrt_store_publish(&records.store, entry, records.chunks[0]->position - sizeof *entry);
    }
    return true;
}

bool pmh_records_start(const char *store, char *const *arguments)
{
    static char absolute[PATH_MAX];
    const char *path = (const char *)getauxval(AT_EXECFN);
    if (pmrt_absolute_path(path, absolute, sizeof absolute) == 0)
        path = absolute;
    records.text_size = pmh_command_text(records.text, path, arguments);
    records.is_in_store = store && pmrt_store_open(&records.store, store);
    return begin_process(0);
}

bool pmh_records_after_fork(void)
{
    if (!records.is_in_store)
        records.chunks[0]->magic = 0; /* or a reader would find the copy of the parent's */
    if (begin_process(HEAP_FORKED))
        return true;
    if (records.is_in_store)
        __atomic_fetch_add(&records.store.header->children_left_out, 1, __ATOMIC_RELAXED);
    return false;
}

bool pmh_records_are_in_store(void)
{
    return records.is_in_store;
}

static void *allocate_in_arena(void *arena, size_t size)
{
    return pmh_arena_allocate(arena, size, HEAP_RECORD_ALIGNMENT);
}

bool pmh_records_snapshot(struct heap_snapshot *snapshot, struct arena *arena)
{
    const struct heap_snapshot_source source = {
        .chunks = (const struct heap_chunk *const *)records.chunks,
        .chunk_count = records.chunk_count,
        .allocate = allocate_in_arena,
        .allocator = arena,
    };
    return heap_snapshot_take(snapshot, &source) == HEAP_SNAPSHOT_TAKEN;
}
