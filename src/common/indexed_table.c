/*
 * LLVM's order within a bucket follows from how its table grows: it starts with 64 buckets,
 * doubles at three quarters full, and ends up sized to fit. Each time, entries go to the front, so
 * each doubling reverses the chains. The outcome can be had without the doublings.
 */
#include "common/indexed_table.h"

#include "base/cleanup.h"
#include "base/number.h"

#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 64
};

static void link_entry(struct indexed_table *table, uint32_t index)
{
    struct table_entry *const entry = &table->entries.items[index];
    uint32_t *const bucket = &table->buckets[entry->md5 & (table->bucket_count - 1)];
    entry->next = *bucket;
    *bucket = index;
}

static struct error *resize(struct indexed_table *table, size_t bucket_count)
{
    AUTO_FREE uint32_t *old = table->buckets;
    const size_t old_count = table->bucket_count;
    table->bucket_count = bucket_count;
    table->buckets = reallocarray(NULL, bucket_count, sizeof(*old));
    TRY_ALLOC(table->buckets);
    memset(table->buckets, 0xff, bucket_count * sizeof(*old));
    for (size_t bucket = 0; bucket < old_count; bucket++) {
        for (uint32_t index = old[bucket], next; index != TABLE_END; index = next) {
            next = table->entries.items[index].next;
            link_entry(table, index);
        }
    }
    return NULL;
}

static size_t final_bucket_count(size_t entry_count)
{
    size_t count = 1;
    while (entry_count > 2 && count <= entry_count * 4 / 3)
        count *= 2;
    return count;
}

/* The first entry that LLVM adds to a table of this size. */
static size_t first_entry_at(size_t bucket_count, size_t entry_count)
{
    return bucket_count == FIRST_BUCKET_COUNT ? 0 : MIN(bucket_count / 8 * 3 - 1, entry_count);
}

struct error *indexed_table_link(struct indexed_table *table)
{
    const size_t count = table->entries.count;
    TRY_ALLOC(count < TABLE_END);
    size_t largest = FIRST_BUCKET_COUNT;
    while (4 * count >= 3 * largest)
        largest *= 2;
    TRY(resize(table, largest));

    /* A chain ends with the entries that were reversed an odd number of times, oldest first. */
    for (size_t size = largest / 2; size >= FIRST_BUCKET_COUNT; size /= 4)
        for (size_t index = first_entry_at(2 * size, count); index-- > first_entry_at(size, count);)
            link_entry(table, (uint32_t)index);
    /* The others come before them, newest first. */
    size_t size = largest;
    while (size / 4 >= FIRST_BUCKET_COUNT)
        size /= 4;
    for (; size <= largest; size *= 4)
        for (size_t index = first_entry_at(size, count); index < first_entry_at(2 * size, count);
             index++)
            link_entry(table, (uint32_t)index);

    const size_t bucket_count = final_bucket_count(table->entries.count);
    return bucket_count == table->bucket_count ? NULL : resize(table, bucket_count);
}

void indexed_table_destroy(struct indexed_table *table)
{
    vector_destroy(&table->entries);
    free(table->buckets);
    *table = (struct indexed_table){0};
}
