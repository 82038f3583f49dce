#include "profile/crowd.h"

#include "common/arithmetic.h"

enum {
    CROWDS = 2048,
    FILTER_BITS = 512,
};

struct crowd {
    struct value_node head;
    struct value_node *rarest;
    uint64_t bound;                    /* it stays the rarest while its count is below this */
    uint64_t filter[FILTER_BITS / 64]; /* has a bit for the value of every other node */
};

PMRT_LARGE struct crowd pmrt_crowds[CROWDS];
static size_t crowds_used; /* may pass the end */

static size_t filter_bit(uint64_t value)
{
    return hash_below(FILTER_BITS, value);
}

/* Among equally rare values, the first in the list is the rarest. */
static void survey(struct crowd *crowd)
{
    struct value_node *rarest = crowd->head.next;
    uint64_t bound = UINT64_MAX, filter[FILTER_BITS / 64] = {0};
    for (struct value_node *node = rarest->next; node; node = node->next) {
        const bool rarer = node->count < rarest->count;
        const struct value_node *other = rarer ? rarest : node;
        const uint64_t limit = other->count + !rarer;
        bound = limit < bound ? limit : bound;
        filter[filter_bit(other->value) / 64] |= UINT64_C(1) << filter_bit(other->value) % 64;
        rarest = rarer ? node : rarest;
    }
    __builtin_memcpy(crowd->filter, filter, sizeof(filter));
    crowd->rarest = rarest;
    crowd->bound = bound;
}

void pmrt_form_crowd(struct value_node **site)
{
    struct value_node *first = *site;
    if (crowds_used >= CROWDS || is_crowd(first))
        return;
    const size_t index = __atomic_fetch_add(&crowds_used, 1, __ATOMIC_RELAXED);
    if (index >= CROWDS)
        return;
    struct crowd *crowd = &pmrt_crowds[index];
    crowd->head = (struct value_node){.value = UINT64_MAX, .next = first};
    survey(crowd);
    __sync_bool_compare_and_swap(site, first, &crowd->head);
}

void pmrt_count_in_crowd(uint64_t value, struct value_node *head, uint64_t count)
{
    struct crowd *crowd = (struct crowd *)head;
    struct value_node *node = crowd->rarest;
    if (node->value != value) {
        const size_t bit = filter_bit(value);
        node = crowd->filter[bit / 64] >> bit % 64 & 1 ? head->next : NULL;
        while (node && node->value != value)
            node = node->next;
    }
    if (node) {
        node->count += count;
        return;
    }
    if (crowd->rarest->count >= crowd->bound)
        survey(crowd);
    wear_down(crowd->rarest, value, count);
}

void pmrt_reset_crowds(void)
{
    for (size_t i = 0; i < crowds_used && i < CROWDS; i++)
        pmrt_crowds[i].bound = 0;
}
