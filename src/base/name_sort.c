/* Multikey quicksort, seven bytes at a time. */
#include "base/name_sort.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/parallel.h"
#include "format/bytes.h"

enum {
    KEY_BYTES = 7,
    FEW = 12,
    NAMES_WORTH_A_THREAD = 4000,
    PIECES_PER_THREAD = 3,
    MOST_PIECES = 256,
};

/* The names agree up to `depth`, and their keys hold what follows. */
struct piece {
    struct sort_item *items;
    size_t count, depth;
};

/* Those that the first partitions leave for the threads. */
struct pieces {
    struct piece items[MOST_PIECES];
    size_t count;
    size_t largest;
};

/* Seven bytes of the name, then how many of them there are, so that a prefix sorts first. */
static uint64_t key_at(struct span name, size_t depth)
{
    const size_t left = name.size - depth;
    if (left > KEY_BYTES)
        return (load_uint(name.data + depth, 8, true) & ~UINT64_C(0xff)) | KEY_BYTES;
    uint64_t key = left;
    for (size_t i = 0; i < left; i++)
        key |= (uint64_t)(uint8_t)name.data[depth + i] << (56 - 8 * i);
    return key;
}

static void load_keys(struct sort_item *items, size_t count, size_t depth)
{
    for (size_t i = 0; i < count; i++)
        items[i].key = key_at(*items[i].name, depth);
}

static bool comes_after(const struct sort_item *a, const struct sort_item *b, size_t depth)
{
    if (a->key != b->key)
        return a->key > b->key;
    return span_compare(span_from(*a->name, depth), span_from(*b->name, depth)) > 0;
}

static void insertion_sort(struct sort_item *items, size_t count, size_t depth)
{
    for (size_t next = 1; next < count; next++) {
        const struct sort_item item = items[next];
        size_t i = next;
        for (; i > 0 && comes_after(&items[i - 1], &item, depth); i--)
            items[i] = items[i - 1];
        items[i] = item;
    }
}

/* Moves the items whose key is below `bound` to the front, without a branch to mispredict. */
static size_t partition(struct sort_item *items, size_t count, uint64_t bound)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sort_item item = items[i];
        items[i] = items[below];
        items[below] = item;
        below += item.key < bound;
    }
    return below;
}

static void sort(struct piece piece, struct pieces *later)
{
    struct sort_item *items = piece.items;
    size_t count = piece.count, depth = piece.depth;
    while (count > FEW) {
        if (later && count <= later->largest && later->count < MOST_PIECES) {
            later->items[later->count++] = (struct piece){items, count, depth};
            return;
        }
        const uint64_t pivot = items[hash_pair(count, depth) % count].key;
        const size_t below = partition(items, count, pivot);
        if (below) {
            sort((struct piece){items, below, depth}, later);
            items += below;
            count -= below;
            continue;
        }
        /* The pivot is the least key. Its equals go on to their next bytes. */
        const size_t equal = partition(items, count, pivot + 1);
        sort((struct piece){items + equal, count - equal, depth}, later);
        if ((pivot & 0xff) < KEY_BYTES)
            return;
        count = equal;
        depth += KEY_BYTES;
        load_keys(items, count, depth);
    }
    insertion_sort(items, count, depth);
}

static struct error *sort_piece(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct pieces *const pieces = context;
    sort(pieces->items[index], NULL);
    return NULL;
}

struct error *name_sort(struct sort_item *items, size_t count, unsigned threads)
{
    const unsigned width = parallel_width(threads, count / NAMES_WORTH_A_THREAD);
    struct pieces pieces = {.largest = count / width / PIECES_PER_THREAD};
    load_keys(items, count, 0);
    sort((struct piece){items, count, 0}, width > 1 ? &pieces : NULL);
    return parallel_for(pieces.count, width, sort_piece, &pieces);
}
