/* Creating contexts, and everything else that takes their lock. */
#include "heap/contexts.h"

#include "heap/segments.h"

#include <sys/mman.h>

enum {
    FIRST_TABLE_SIZE = 1024
};

extern const char __start_profmill_heap_unseen[], __stop_profmill_heap_unseen[];

struct contexts pmh_contexts;

static struct {
    struct lock lock;
    struct arena arena;
    struct context *last;
    uint32_t last_id;
    size_t entries_used;
} store;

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
    store.entries_used++;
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
    store.entries_used = 0;
    for (struct context *context = pmh_contexts.first; context; context = context->next)
        insert(table, context->hash, context);
    store_release(&pmh_contexts.table, table);
    if (old && old != table) /* late readers find it empty */
        pmh_advise(old, table_bytes(old->mask + 1), MADV_DONTNEED);
    return true;
}

static bool make_room(void)
{
    const size_t size = load_relaxed(&pmh_contexts.table)->mask + 1;
    if (store.entries_used < size / 2)
        return true;
    const size_t context_count = store.last_id - pmh_contexts.last_inherited;
    return rebuild_table(context_count > size / 8 ? 2 * size : size);
}

bool pmh_contexts_start(void)
{
    pmh_segments_start();
    return rebuild_table(FIRST_TABLE_SIZE);
}

static bool is_unseen(uintptr_t address)
{
    return address >= (uintptr_t)__start_profmill_heap_unseen &&
           address < (uintptr_t)__stop_profmill_heap_unseen;
}

/* Drops our own frames and those that are no code, but never the whole stack. */
static void translate_stack(struct stack *stack)
{
    size_t kept = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        const uintptr_t call = stack->frames[i] - CALL_STEP;
        const uint64_t address = is_unseen(call) ? 0 : pmh_profile_address(call);
        if (address)
            stack->frames[kept++] = address + CALL_STEP;
    }
    stack->depth = kept > 0 ? kept : 1;
    stack_rehash(stack, 0);
}

static struct context *create(const struct stack *stack, unsigned shard)
{
    const size_t size = sizeof(struct context) + stack->depth * sizeof(uint64_t);
    struct context *context = pmh_arena_allocate(&store.arena, size, CACHE_LINE);
    if (!context)
        return NULL;
    context->id = ++store.last_id;
    context->depth = (uint16_t)stack->depth;
    context->owner = (uint8_t)shard;
    context->cut = stack->cut;
    context->hash = stack->hash;
    for (size_t i = 0; i < stack->depth; i++)
        context->frames[i] = stack->frames[i] - CALL_STEP;
    atomic_signal_fence(memory_order_release); /* a fatal signal's dump may read the list */
    *(store.last ? &store.last->next : &pmh_contexts.first) = context;
    store.last = context;
    insert(load_relaxed(&pmh_contexts.table), context->hash, context);
    return context;
}

struct context *pmh_context_intern(struct stack *stack, unsigned shard)
{
    const uint64_t seen_hash = stack->hash;
    struct context *context = NULL;
    lock_acquire(&store.lock);
    if (make_room()) {
        translate_stack(stack);
        context = context_find(stack->hash);
        if (!context)
            context = create(stack, shard);
        if (context && !context_find(seen_hash))
            insert(load_relaxed(&pmh_contexts.table), seen_hash, context);
    }
    lock_release(&store.lock);
    return context;
}

void pmh_context_add_histogram(struct context *context, const void *block, size_t size)
{
    lock_acquire(&store.lock);
    if (!pmh_histogram_add(&context->histogram, block, size, &store.arena))
        pmh_contexts.lost_counts = true;
    lock_release(&store.lock);
}

void pmh_guest_spill(struct guest *guest)
{
    struct context *context = guest->context;
    lock_acquire(&store.lock);
    if (!context->spilled)
        context->spilled = pmh_arena_allocate(&store.arena, sizeof(struct tally), sizeof(uint64_t));
    if (context->spilled)
        pmh_tally_merge(context->spilled, &guest->tally);
    else
        pmh_contexts.lost_counts = true;
    lock_release(&store.lock);
    guest->tally.share = (struct share){0};
    guest->tally.sum.alloc_count = 0;
}

void pmh_contexts_note_code(uintptr_t address)
{
    lock_acquire(&store.lock);
    pmh_profile_address(address);
    lock_release(&store.lock);
}

void pmh_contexts_after_unload(void)
{
    lock_acquire(&store.lock);
    pmh_segments_forget();
    store_relaxed(&pmh_contexts.seed, hash_frame(load_relaxed(&pmh_contexts.seed), 1));
    lock_release(&store.lock);
}

void pmh_contexts_after_fork(void)
{
    pmh_contexts.last_inherited = store.last_id;
    pmh_contexts.first = store.last = NULL;
    pmh_contexts.lost_counts = false;
    store.entries_used = 0;
    if (!rebuild_table(FIRST_TABLE_SIZE))
        clear(load_relaxed(&pmh_contexts.table));
}
