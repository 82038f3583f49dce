/*
 * Arithmetic on counters. They are either 64-bit counts, which start at zero and add up, or
 * coverage bytes, which start at 0xff and combine by AND; the module's version word says which.
 * Counters in their starting state are "blank".
 */
#pragma once

#include "profile/module.h"

enum counter_event {
    COUNTERS_WILL_BE_READ,
    COUNTERS_ARE_DISCARDED, /* by a reset that is about to happen, or by a dump */
    COUNTERS_WERE_RESET,
};

/* What the buffer calls share with the rest of the runtime. */
struct counting_state {
    unsigned resets;        /* how often the counters were reset */
    bool dumped;            /* nothing more is to be written until the next reset */
    bool continuous;        /* continuous mode is on, or is asked for at the next initialization */
    bool pooled;            /* the live counters are a pool's, and hold other runs too */
    const uint8_t *earlier; /* NULL, or what other processes had counted in the live counters */
    void (*observer)(enum counter_event event); /* set while the counters are in a run's store */
};

extern struct counting_state pmrt_counting;

static inline void pmrt_announce(enum counter_event event)
{
    if (pmrt_counting.observer)
        pmrt_counting.observer(event);
}

static inline uint8_t blank_byte(const struct module *module)
{
    return module->version & VARIANT_BYTE_COVERAGE ? 0xff : 0;
}

/* Where the program counts now: in its sections, or in a mapped file. */
uint8_t *pmrt_live_counters(const struct module *module);
uint8_t *pmrt_live_bitmap(const struct module *module);

bool pmrt_is_filled_with(const uint8_t *bytes, size_t size, uint8_t byte);
/* Writes only to pages that need it, since the first write to a page costs a copy. */
void pmrt_fill(uint8_t *bytes, size_t size, uint8_t byte);
void pmrt_copy_to_zeroed(uint8_t *to, const uint8_t *from, size_t size);

/* The result may be the first operand. */
void pmrt_add_counters(const struct module *module, uint8_t *sum, const uint8_t *left,
                       const uint8_t *right, size_t size);
void pmrt_add_bitmaps(uint8_t *sum, const uint8_t *left, const uint8_t *right, size_t size);

/* What was counted between `before` and `now`. */
void pmrt_subtract_counters(const struct module *module, uint8_t *difference, const uint8_t *now,
                            const uint8_t *before, size_t size);

/* Blanks the live counters, bitmap and value counts. */
void pmrt_reset(void);
