/* Creating contexts, and everything else that takes their lock. */
#include "heap/contexts.h"

#include "heap/build.h"
#include "heap/records.h"
#include "heap/segments.h"

#include <sys/mman.h>

enum {
    FIRST_TABLE_SIZE = 1024,
    MOST_EXTRA_TALLIES = 32 * 1024, /* beyond each context's first; with their arrays, 26 MB */
};

struct contexts pmh_contexts;

static struct {
    struct lock lock;
    struct arena arena;
    size_t entries_used;
    _Atomic size_t extra_tallies;
    struct heap_tally_record unrecorded; /* takes the counts when memory ran out */
} state;

static size_t table_bytes(size_t size)
{
    return sizeof(struct context_table) + size * sizeof(struct context_entry);
}

static void insert(struct context_table *table, uint64_t hash, struct context *context)
{
    size_t i = hash >> 1;
    while (load_relaxed(&table->entries[i & table->mask].hash) != 0)
        i++;
    store_release(&table->entries[i & table->mask].context, context);
    store_release(&table->entries[i & table->mask].hash, hash);
    state.entries_used++;
}

static void clear(struct context_table *table)
{
    for (size_t i = 0; i <= table->mask; i++)
        store_relaxed(&table->entries[i].hash, 0);
}

/* Keeps one hash per context. The others are only short cuts, and come back when needed. */
static bool rebuild_table(size_t size)
{
    struct context_table *old = load_relaxed(&pmh_contexts.table);
    struct context_table *table = old && old->mask == size - 1 ? old : pmh_map(table_bytes(size));
    if (!table)
        return false;
    if (table == old)
        clear(table);
    table->mask = size - 1;
    state.entries_used = 0;
    for (uint32_t number = 1; number <= context_count(); number++)
        insert(table, context_with_number(number)->hash, context_with_number(number));
    store_release(&pmh_contexts.table, table);
    if (old && old != table) /* late readers find it empty */
        pmh_advise(old, table_bytes(old->mask + 1), MADV_DONTNEED);
    return true;
}

static bool make_room(void)
{
    const size_t size = load_relaxed(&pmh_contexts.table)->mask + 1;
    if (state.entries_used < size / 2)
        return true;
    return rebuild_table(context_count() > size / 8 ? 2 * size : size);
}

bool pmh_contexts_start(void)
{
    pmh_segments_start();
    return rebuild_table(FIRST_TABLE_SIZE);
}

/* Drops our own frames, the allocator's and those that are no code, but never the whole stack. */
static void translate_stack(struct stack *stack)
{
    size_t kept = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        const uintptr_t call = stack->frames[i] - CALL_STEP;
        if (pmh_is_unseen(call) || (kept == 0 && pmh_is_allocator_frame(call, &stack->flags)))
            continue;
        const uint64_t address = pmh_profile_address(call);
        if (address)
            stack->frames[kept++] = address + CALL_STEP;
    }
    stack->depth = kept > 0 ? kept : 1;
    stack_rehash(stack, 0);
}

static struct heap_tally_record *add_tally(const struct context *context)
{
    struct heap_tally_record *tally =
        pmh_record_add(HEAP_RECORD_TALLY, context_number(context), sizeof *tally);
    if (tally)
        tally->min_size = UINT64_MAX;
    return tally;
}

/* `step` leads from each of `frames` back into its call. */
static struct context *create(const uint64_t *frames, size_t depth, uint64_t step, uint32_t flags,
                              uint64_t hash, unsigned shard)
{
    const uint32_t id = load_relaxed(&pmh_contexts.last_id) + 1;
    if (id >> CONTEXT_ID_BITS)
        return NULL;
    struct context **page = &pmh_contexts.pages[id / CONTEXT_PAGE_SIZE];
    if (!*page && !(*page = pmh_map(CONTEXT_PAGE_SIZE * sizeof **page)))
        return NULL;
    struct context *context = context_with_id(id);
    context->id = id;
    struct heap_context_record *record = pmh_record_begin(
        HEAP_RECORD_CONTEXT, context_number(context), sizeof *record + depth * sizeof *frames);
    if (!record)
        return NULL;
    record->kind = context->kind = flags & STACK_OF_MAPPING ? HEAP_MAPPINGS : HEAP_BLOCKS;
    record->flags = (uint16_t)flags;
    record->depth = (uint32_t)depth;
    for (size_t i = 0; i < depth; i++)
        record->frames[i] = frames[i] - step;
    pmh_record_finish();
    context->owner = (uint8_t)shard;
    context->is_of_loader = pmh_is_in_loader(frames[0]);
    context->tally = add_tally(context) ?: &state.unrecorded;
    context->hash = hash;
    context->record = record;
    pmh_count_own_memory(sizeof *context + 4 * sizeof(struct context_entry));
    store_release(&pmh_contexts.last_id, id);
    insert(load_relaxed(&pmh_contexts.table), hash, context);
    return context;
}

struct context *pmh_context_intern(struct stack *stack, unsigned shard)
{
    const uint64_t seen_hash = stack->hash;
    struct context *context = NULL;
    lock_acquire(&state.lock);
    if (make_room()) {
        translate_stack(stack);
        context = context_find(stack->hash);
        if (!context)
            context =
                create(stack->frames, stack->depth, CALL_STEP, stack->flags, stack->hash, shard);
        if (context && !context_find(seen_hash))
            insert(load_relaxed(&pmh_contexts.table), seen_hash, context);
    }
    lock_release(&state.lock);
    if (!context)
        pmh_set_flag(HEAP_OUT_OF_MEMORY);
    return context;
}

struct context *pmh_context_inherit(const struct context *inherited, unsigned shard)
{
    const uint64_t hash = hash_finish(inherited->hash, HEAP_INHERITED);
    struct context *context = context_find(hash);
    if (context)
        return context;
    const struct heap_context_record *record = inherited->record;
    const size_t depth = smaller(record->depth, STACK_CAPACITY);
    lock_acquire(&state.lock);
    context = context_find(hash);
    if (!context && depth > 0 && make_room())
        context = create(record->frames, depth, 0, record->flags | HEAP_INHERITED, hash, shard);
    lock_release(&state.lock);
    return context;
}

static void add_other_tally(struct context *context, unsigned shard)
{
    lock_acquire(&state.lock);
    struct heap_tally_record *_Atomic *others = load_relaxed(&context->others);
    if (!others)
        others = pmh_arena_allocate(&state.arena, SHARD_COUNT * sizeof *others, CACHE_LINE);
    store_release(&context->others, others);
    lock_release(&state.lock);
    atomic_fetch_add(&state.extra_tallies, 1);
    if (others)
        store_release(&others[shard], add_tally(context));
}

struct held_tally pmh_tally_acquire_slowly(struct context *context, unsigned shard)
{
    if (load_relaxed(&state.extra_tallies) < MOST_EXTRA_TALLIES) {
        add_other_tally(context, shard);
        struct heap_tally_record *_Atomic *others = load_acquire(&context->others);
        if (others && load_relaxed(&others[shard]))
            return (struct held_tally){load_relaxed(&others[shard]), NULL};
    }
    lock_acquire(&context->shared_lock);
    if (!load_relaxed(&context->shared))
        store_release(&context->shared, add_tally(context));
    return (struct held_tally){load_relaxed(&context->shared) ?: &state.unrecorded,
                               &context->shared_lock};
}

size_t pmh_context_tallies(const struct context *context,
                           const struct heap_tally_record *tallies[SHARD_COUNT + 1])
{
    size_t count = 0;
    if (context->tally != &state.unrecorded)
        tallies[count++] = context->tally;
    struct heap_tally_record *_Atomic *others = load_acquire(&context->others);
    for (size_t shard = 0; others && shard < SHARD_COUNT; shard++)
        count += (tallies[count] = load_acquire(&others[shard])) != NULL;
    return count + ((tallies[count] = load_acquire(&context->shared)) != NULL);
}

#ifndef PROFMILL_PRELOAD
void pmh_context_add_histogram(struct context *context, const void *block, size_t size)
{
    lock_acquire(&state.lock);
    pmh_histogram_add(context, OF_FREED_BLOCKS, block, size);
    lock_release(&state.lock);
}
#endif

bool pmh_contexts_are_locked(void)
{
    return load_relaxed(&state.lock.held);
}

void pmh_contexts_note_code(uintptr_t address)
{
    lock_acquire(&state.lock);
    pmh_profile_address(address);
    lock_release(&state.lock);
}

/* No earlier hash or trace then leads to a context. */
static void change_seed(void)
{
    store_relaxed(&pmh_contexts.seed, hash_frame(load_relaxed(&pmh_contexts.seed), 1));
}

void pmh_contexts_after_unload(void)
{
    lock_acquire(&state.lock);
    pmh_segments_forget();
    change_seed();
    lock_release(&state.lock);
}

void pmh_contexts_after_fork(void)
{
    pmh_segments_after_fork();
    change_seed();
    pmh_contexts.last_inherited = load_relaxed(&pmh_contexts.last_id);
    store_relaxed(&state.extra_tallies, 0);
    state.entries_used = 0;
    if (!rebuild_table(FIRST_TABLE_SIZE))
        clear(load_relaxed(&pmh_contexts.table));
}
