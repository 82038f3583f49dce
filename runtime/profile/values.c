/*
 * The hooks that instrumented code calls with each value. The compiler reserves about one node for
 * each site, too few for real programs, so nodes come from blocks of our own, without limit.
 */
#include "profile/values.h"

#include "common/files.h"
#include "profile/value_list.h"

enum {
    BLOCK_SIZE = 256 * 1024,
    DEFAULT_VALUES_PER_SITE = 24,
    LARGEST_EXACT_SIZE = 8,
    LARGEST_SIZE_CLASS = 513,
};

struct block {
    size_t used; /* may pass the end */
    struct block *older;
    struct value_node nodes[BLOCK_SIZE / sizeof(struct value_node) - 1];
};

#define NODES_PER_BLOCK (sizeof(pmrt_first_block.nodes) / sizeof(struct value_node))

PMRT_LARGE struct block pmrt_first_block;
static struct block *newest_block;
static uint32_t values_per_site; /* 0 for the default */
static struct section static_sites;

static struct value_node *new_node(void)
{
    for (;;) {
        struct block *block = __atomic_load_n(&newest_block, __ATOMIC_ACQUIRE);
        if (!block) {
            __sync_bool_compare_and_swap(&newest_block, NULL, &pmrt_first_block);
            continue;
        }
        const size_t index = __atomic_fetch_add(&block->used, 1, __ATOMIC_RELAXED);
        if (index < NODES_PER_BLOCK)
            return &block->nodes[index];
        struct block *fresh = pmrt_allocate(sizeof(*fresh));
        if (!fresh)
            return NULL;
        fresh->older = block;
        if (!__sync_bool_compare_and_swap(&newest_block, block, fresh))
            pmrt_release(fresh, sizeof(*fresh));
    }
}

static size_t used_nodes(const struct block *block)
{
    return block->used < NODES_PER_BLOCK ? block->used : NODES_PER_BLOCK;
}

size_t pmrt_value_node_count(void)
{
    size_t count = 0;
    for (const struct block *block = newest_block; block; block = block->older)
        count += used_nodes(block);
    return count;
}

void pmrt_mark_records_with_values(const struct module *module, uint64_t *bits)
{
    for (const struct block *block = newest_block; block; block = block->older) {
        for (size_t i = 0; i < used_nodes(block); i++) {
            const uintptr_t offset =
                (uintptr_t)block->nodes[i].record - (uintptr_t)module->records.start;
            const size_t index = offset / sizeof(struct record);
            if (index < record_count(module))
                bits[index / 64] |= UINT64_C(1) << index % 64;
        }
    }
}

void pmrt_reset_values(void)
{
    for (struct block *block = newest_block; block; block = block->older)
        for (size_t i = 0; i < used_nodes(block); i++)
            if (block->nodes[i].count)
                block->nodes[i].count = 0;
}

void lprofSetMaxValsPerSite(uint32_t limit)
{
    values_per_site = limit < VALUES_PER_SITE_LIMIT ? limit : VALUES_PER_SITE_LIMIT;
}

/* For -vp-static-alloc=false: room for all sites of the module, or NULL if it is not sound. */
static struct value_node **reserve_dynamic_sites(void)
{
    const struct module module = pmrt_own_module();
    if (!pmrt_module_is_sound(&module))
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < record_count(&module); i++)
        count += total_site_count(record_at(&module, i));
    /* Racing threads waste some, and __llvm_profile_set_num_value_sites can ask for more. */
    return pmrt_allocate((count * 4 + BLOCK_SIZE * 16) * sizeof(struct value_node *));
}

static struct value_node **dynamic_sites_of(struct record *record)
{
    static struct value_node **unused;
    static bool unsound;
    if (!unused && !unsound) {
        struct value_node **room = reserve_dynamic_sites();
        unsound = !room;
        __sync_bool_compare_and_swap(&unused, NULL, room);
    }
    if (unsound)
        return NULL;
    if (!sites_of(record)) {
        if (!values_per_site)
            values_per_site = VALUES_PER_SITE_LIMIT; /* as LLVM does in this mode */
        const size_t size = total_site_count(record) * sizeof(*unused);
        const uintptr_t sites = __sync_fetch_and_add((uintptr_t *)&unused, size);
        __sync_bool_compare_and_swap((uintptr_t *)record->values, 0, sites);
    }
    return sites_of(record);
}

static bool has_static_sites(const struct record *record)
{
    return FIELD(record, values) - (uintptr_t)static_sites.start < static_sites.size;
}

/* `link` ended the list when it was read; other threads may have added nodes since. */
__attribute__((noinline)) static void append(uint64_t value, const struct record *record,
                                             struct value_node **link, uint64_t count)
{
    struct value_node *node = new_node();
    if (!node)
        return;
    *node = (struct value_node){.value = value, .count = count, .record = record};
    while (!__sync_bool_compare_and_swap(link, NULL, node)) {
        if ((*link)->value == value) {
            (*link)->count += count;
            return;
        }
        link = &(*link)->next;
    }
}

/* In a full site, new values wear down the rarest one and then replace it. */
static void wear_down(struct value_node *rarest, uint64_t value, uint64_t count)
{
    const uint64_t least = rarest->count;
    if (least <= count)
        rarest->value = value;
    rarest->count = least <= count ? count : least - count;
}

static inline void count_at(uint64_t value, const struct record *record, struct value_node **site,
                            uint64_t count)
{
    struct value_node **link = site;
    struct value_node *node = __atomic_load_n(link, __ATOMIC_RELAXED), *rarest = node;
    uint64_t least = UINT64_MAX;
    uint32_t length = 0;
    for (; node; node = __atomic_load_n(link, __ATOMIC_RELAXED), length++) {
        const uint64_t seen = node->count;
        if (node->value == value) {
            node->count = seen + count;
            return;
        }
        rarest = seen < least ? node : rarest;
        least = seen < least ? seen : least;
        link = &node->next;
    }
    if (!rarest || length < (values_per_site ? values_per_site : DEFAULT_VALUES_PER_SITE))
        append(value, record, link, count);
    else
        wear_down(rarest, value, count);
}

/* Also the first call's path, and that of records from another compiler, which hold no lists. */
__attribute__((noinline)) static void count_slowly(uint64_t value, struct record *record,
                                                   uint32_t site, uint64_t count)
{
    if (!static_sites.size) {
        static_sites.start = __start___llvm_prf_vals;
        __atomic_store_n(&static_sites.size,
                         (uintptr_t)__stop___llvm_prf_vals - (uintptr_t)__start___llvm_prf_vals,
                         __ATOMIC_RELEASE);
    }
    struct value_node **sites =
        has_static_sites(record) ? sites_of(record) : dynamic_sites_of(record);
    if (sites)
        count_at(value, record, &sites[site], count);
}

static inline void count_value(uint64_t value, struct record *record, uint32_t site, uint64_t count)
{
    if (__builtin_expect(has_static_sites(record), 1))
        count_at(value, record, &sites_of(record)[site], count);
    else
        count_slowly(value, record, site, count);
}

void __llvm_profile_instrument_target_value(uint64_t value, struct record *record, uint32_t site,
                                            uint64_t count)
{
    if (record && count)
        count_value(value, record, site, count);
}

void __llvm_profile_instrument_target(uint64_t target, struct record *record, uint32_t site)
{
    count_value(target, record, site, 1);
}

/* Small sizes and powers of two stand for themselves; any other for the range that it is in. */
static uint64_t size_class(uint64_t size)
{
    if (size <= LARGEST_EXACT_SIZE)
        return size;
    if (size >= LARGEST_SIZE_CLASS)
        return LARGEST_SIZE_CLASS;
    const uint64_t power = UINT64_C(1) << (63 - __builtin_clzll(size));
    return power + (size != power);
}

void __llvm_profile_instrument_memop(uint64_t size, struct record *record, uint32_t site)
{
    count_value(size_class(size), record, site, 1);
}

/* Others refer to these weakly. Where values are counted, they must be linked. */
__attribute__((used)) static const void *const needed[] = {pmrt_absorb_values,
                                                           pmrt_put_value_entry};
