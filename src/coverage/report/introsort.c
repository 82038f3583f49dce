#include "coverage/report/introsort.h"

enum {
    LARGEST_UNPARTITIONED = 16
};

static void swap(struct keyed_index *a, struct keyed_index *b)
{
    const struct keyed_index first = *a;
    *a = *b;
    *b = first;
}

/* Moves the hole at `top` down to a leaf, and then `item` up from there. */
static void sift(struct keyed_index *heap, size_t top, size_t count, struct keyed_index item)
{
    size_t hole = top;
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && heap[child + 1].key >= heap[child].key;
        heap[hole] = heap[child];
    }
    for (; hole > top && heap[(hole - 1) / 2].key < item.key; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = item;
}

static void heap_sort(struct keyed_index *items, size_t count)
{
    for (size_t parent = count / 2; parent--;)
        sift(items, parent, count, items[parent]);
    while (count-- > 1) {
        const struct keyed_index last = items[count];
        items[count] = items[0];
        sift(items, 0, count, last);
    }
}

static struct keyed_index *median(struct keyed_index *a, struct keyed_index *b,
                                  struct keyed_index *c)
{
    if (a->key < b->key) {
        if (b->key < c->key)
            return b;
        return a->key < c->key ? c : a;
    }
    if (a->key < c->key)
        return a;
    return b->key < c->key ? c : b;
}

/* Returns where the second part starts. */
static size_t partition(struct keyed_index *items, size_t count)
{
    swap(items, median(&items[1], &items[count / 2], &items[count - 1]));
    for (size_t low = 1, high = count - 1;; low++, high--) {
        while (items[low].key < items[0].key)
            low++;
        while (items[0].key < items[high].key)
            high--;
        if (low >= high)
            return low;
        swap(&items[low], &items[high]);
    }
}

static void sort_roughly(struct keyed_index *items, size_t count, unsigned depth_left)
{
    while (count > LARGEST_UNPARTITIONED) {
        if (depth_left-- == 0) {
            heap_sort(items, count);
            return;
        }
        const size_t cut = partition(items, count);
        sort_roughly(items + cut, count - cut, depth_left);
        count = cut;
    }
}

void introsort(struct keyed_index *items, size_t count)
{
    if (count)
        sort_roughly(items, count, 2 * (63 - (unsigned)__builtin_clzll(count)));
    for (size_t i = 1; i < count; i++)
        for (size_t j = i; j && items[j].key < items[j - 1].key; j--)
            swap(&items[j], &items[j - 1]);
}
