/* Finds the profiles in a raw file without decoding them, and tells how far a cut one goes. */
#pragma once

#include "count/codec/raw_view.h"

struct raw_part {
    size_t start;
    size_t values;       /* where the value data starts; 0 if the file ends before that */
    size_t value_blocks; /* that are whole */

    /* In a cut profile each section is what the file has of it. Without a header all is zero. */
    struct raw_view view;
};

/* Takes the profile at the cursor, value data and all. `part` is also filled if it is truncated. */
MUST_CHECK struct error *raw_part_take(struct cursor *in, struct raw_part *part);
