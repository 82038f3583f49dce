/*
 * A site that is full, such as a dispatch through a large table, mostly sees values that it does
 * not hold. Finding that out, and finding the rarest value to wear down, takes a walk of the whole
 * list. A crowd is a summary at the head of the list that gives the same answers without one.
 */
#pragma once

#include "profile/values.h"

/* A crowd starts with a node that has no record and counts nothing. */
static inline bool is_crowd(const struct value_node *head)
{
    return !head->record;
}

/* In a full site, new values wear down the rarest one and then replace it. */
static inline void wear_down(struct value_node *rarest, uint64_t value, uint64_t count)
{
    const uint64_t least = rarest->count;
    if (least <= count)
        rarest->value = value;
    rarest->count = least <= count ? count : least - count;
}

/* Puts a crowd before the full list at `site`, if any is left. */
void pmrt_form_crowd(struct value_node **site);
void pmrt_count_in_crowd(uint64_t value, struct value_node *head, uint64_t count);

/* Call this after lowering counts. */
void pmrt_reset_crowds(void);
