/* Growing the table of blocks, and searching it. */
#include "heap/preload/table.h"

#include <sched.h>

enum {
    FINEST_ORDER = TABLE_PAGE_BITS - 2, /* a bucket then has a place for each of its addresses */
    PAGES_PER_GROUP = 512,              /* whose entries fill a page of the directory */
    GROUPS_PER_LEAF = DIRECTORY_SIZE / PAGES_PER_GROUP,
};

/* It notes the parts that are in use, so that a visit does not read the others into memory. */
struct leaf {
    page_entry pages[DIRECTORY_SIZE];
    bool uses_group[GROUPS_PER_LEAF];
    uintptr_t first_address;
    struct leaf *older;
};

page_entry *_Atomic pmh_directory[DIRECTORY_SIZE];

static struct {
    struct lock lock;
    struct arena arena;
    struct leaf *newest_leaf;
    void *spare[FINEST_ORDER + 1]; /* tables by order, linked through their first words */
} tables;

page_entry *pmh_table_add_leaf(uintptr_t address)
{
    const uintptr_t index = address >> TABLE_PAGE_BITS >> DIRECTORY_BITS;
    lock_acquire(&tables.lock);
    struct leaf *leaf = page_of(address) ? NULL : pmh_map(sizeof *leaf);
    if (leaf) {
        leaf->first_address = index << TABLE_PAGE_BITS << DIRECTORY_BITS;
        leaf->older = tables.newest_leaf;
        tables.newest_leaf = leaf;
        store_release(&pmh_directory[index % DIRECTORY_SIZE], leaf->pages);
    }
    lock_release(&tables.lock);
    return page_of(address);
}

uintptr_t pmh_table_wait_for_page(page_entry *page)
{
    for (uint64_t attempt = 0;; attempt++) {
        if (load_relaxed(page) != PAGE_LOCKED) {
            const uintptr_t entry = atomic_exchange(page, PAGE_LOCKED);
            if (entry != PAGE_LOCKED)
                return entry;
        }
        pmh_back_off(attempt);
    }
}

static size_t place_count(uintptr_t entry)
{
    return buckets_of(entry) ? (size_t)BUCKET_SIZE << (entry & ORDER_MASK) : 0;
}

/* The coarsest order at which the address no longer shares its bucket with all four in it. */
static unsigned order_with_room(uintptr_t entry, uintptr_t address)
{
    if (!entry)
        return 0;
    const struct block *bucket = bucket_for(entry, address);
    unsigned differences = 0;
    for (size_t i = 0; i < BUCKET_SIZE; i++)
        differences |= ((unsigned)bucket[i].key - 1) ^ (unsigned)(address % TABLE_PAGE_SIZE);
    return TABLE_PAGE_BITS - (31 - (unsigned)__builtin_clz(differences));
}

static uintptr_t take_table(unsigned order)
{
    const size_t size = (size_t)CACHE_LINE << order;
    lock_acquire(&tables.lock);
    void **table = tables.spare[order];
    if (table) {
        tables.spare[order] = *table;
        *table = NULL;
    } else {
        table = pmh_arena_allocate(&tables.arena, size, CACHE_LINE);
        pmh_count_own_memory(size);
    }
    lock_release(&tables.lock);
    return table ? (uintptr_t)table | order : 0;
}

static void give_back(uintptr_t entry)
{
    void **table = (void **)buckets_of(entry);
    lock_acquire(&tables.lock);
    *table = tables.spare[entry & ORDER_MASK];
    tables.spare[entry & ORDER_MASK] = table;
    lock_release(&tables.lock);
}

uintptr_t pmh_table_refine(uintptr_t entry, uintptr_t address)
{
    const uintptr_t finer = take_table(order_with_room(entry, address));
    if (!finer)
        return entry;
    if (!entry) {
        const size_t page = (address >> TABLE_PAGE_BITS) % DIRECTORY_SIZE;
        ((struct leaf *)(page_of(address) - page))->uses_group[page / PAGES_PER_GROUP] = true;
        return finer;
    }
    struct block *blocks = buckets_of(entry);
    for (size_t i = 0; i < place_count(entry); i++) {
        if (blocks[i].key) {
            *place_for(finer, (uintptr_t)blocks[i].key - 1) = blocks[i];
            blocks[i] = (struct block){0};
        }
    }
    give_back(entry);
    return finer;
}

static struct live_block live_block_in(uintptr_t page_start, struct block *block)
{
    return (struct live_block){(const char *)(page_start + (uintptr_t)block->key - 1), block};
}

static void visit_group(const struct leaf *leaf, size_t group,
                        void (*visit)(struct live_block, void *), void *argument)
{
    for (size_t page = group * PAGES_PER_GROUP; page < (group + 1) * PAGES_PER_GROUP; page++) {
        const uintptr_t entry = load_relaxed(&leaf->pages[page]);
        struct block *blocks = buckets_of(entry);
        for (size_t i = 0, count = place_count(entry); i < count; i++)
            if (blocks[i].key)
                visit(live_block_in(leaf->first_address + page * TABLE_PAGE_SIZE, &blocks[i]),
                      argument);
    }
}

void pmh_blocks_visit(void (*visit)(struct live_block, void *), void *argument)
{
    for (const struct leaf *leaf = tables.newest_leaf; leaf; leaf = leaf->older)
        for (size_t group = 0; group < GROUPS_PER_LEAF; group++)
            if (leaf->uses_group[group])
                visit_group(leaf, group, visit, argument);
}

/* The block that starts last in the page of the address, but not after it. */
static struct live_block last_block_until(uintptr_t address)
{
    const page_entry *page = page_of(address);
    const uintptr_t entry = page ? load_relaxed(page) : 0;
    if (!buckets_of(entry))
        return (struct live_block){0};
    const unsigned key = key_of(address);
    for (struct block *bucket = bucket_for(entry, address);; bucket -= BUCKET_SIZE) {
        unsigned best = 0; /* a key and then its place */
        for (unsigned i = 0; i < BUCKET_SIZE; i++) {
            const unsigned rank =
                bucket[i].key <= key ? (unsigned)bucket[i].key * BUCKET_SIZE + i : 0;
            best = rank > best ? rank : best;
        }
        if (best >= BUCKET_SIZE)
            return live_block_in(address - address % TABLE_PAGE_SIZE, &bucket[best % BUCKET_SIZE]);
        if (bucket == buckets_of(entry))
            return (struct live_block){0};
    }
}

struct live_block pmh_small_block_around(uintptr_t address)
{
    _Static_assert((int)LARGEST_SMALL_BLOCK <= (int)TABLE_PAGE_SIZE,
                   "it starts a page back at most");
    struct live_block live = last_block_until(address);
    if (!live.address)
        live = last_block_until(address - address % TABLE_PAGE_SIZE - 1);
    return live.address && block_holds(live, address) ? live : (struct live_block){0};
}
