/*
 * Decodes the mapping of one function. It has two parts: the places of its paths in the file table
 * of its translation unit, and then a body that is the same in every unit.
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "coverage/codec/decisions.h"

/* Room to work in, for one thread. Zeroed, it is ready. */
struct mapping_reader {
    VECTOR(struct stored_expression) stored;
    VECTOR(uint32_t) pending;
    VECTOR(struct file_start) starts;
    VECTOR(struct region) regions;
    VECTOR(struct branch) branches;
    VECTOR(struct expression) expressions;
    struct decision_builder decisions;
    struct arena arena; /* holds what the mappings point to */
};

/* `file_count` is at most the size of `body`. After an error `mapping` has no regions. */
MUST_CHECK struct error *mapping_read(struct mapping_reader *reader, struct span body,
                                      uint32_t file_count, struct mapping *mapping);

void mapping_reader_destroy(struct mapping_reader *reader);
