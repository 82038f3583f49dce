/*
 * Orders functions so that a program touches new pages of code as late and as seldom as possible,
 * by recursive balanced partitioning (Hoag et al., "Optimizing Function Layout for Mobile
 * Applications", arXiv:2211.09285).
 *
 * A trace is cut into stages of growing length. The functions that it has entered by the end of a
 * stage are a group, and a good split keeps each group on one side. We estimate the pages that a
 * group touches on either side by a concave function of its share there, and send every function
 * to the side where the slope is lower. As the estimate is concave, each such round can only lower
 * it, so the rounds settle without the random skips that pairwise swapping needs.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A profile has no code sizes, so we assume LLVM's figure. */
enum {
    FUNCTIONS_PER_PAGE = 32
};

/* Functions by number, none of them twice. */
struct numbered_trace {
    const uint32_t *functions;
    size_t length;
};

struct numbered_traces {
    const struct numbered_trace *items;
    size_t count;
    uint32_t function_count; /* all numbers are below it */
};

/* Fills `order` with every function's number. The same traces always give the same order. */
MUST_CHECK struct error *partition_functions(struct numbered_traces traces, uint32_t *order);

/* How many pages have been touched so far, summed over every step of every trace. */
MUST_CHECK struct error *page_fault_area(struct numbered_traces traces, const uint32_t *order,
                                         uint64_t *area);
