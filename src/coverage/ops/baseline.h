/* Compares a file's lines with those of an earlier report, in which they may stand elsewhere. */
#pragma once

#include "coverage/codec/lcov_read.h"
#include "coverage/model/patch.h"
#include "coverage/model/project.h"

struct baseline_patch {
    const struct patched_file *file; /* NULL if the patch leaves the file alone */
    bool is_guess;                   /* nobody has said that the baseline is of its old side */
};

/*
 * Fills `file->lost` and `file->gained`. Lines follow the patch if it fits both reports. Otherwise
 * they follow their function if its lines have kept their layout, and the rest add to `*unmatched`.
 */
MUST_CHECK struct error *baseline_compare(const struct traced_file *old,
                                          struct baseline_patch patch, struct project_file *file,
                                          uint64_t *unmatched);
