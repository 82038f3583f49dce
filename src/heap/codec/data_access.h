/*
 * The data access part of a heap section. Numbers are u64 unless marked.
 *
 *   strings   count of indexed strings, count of cold symbols, size, then both lists as one block
 *             of names: ULEB128 size, ULEB128 compressed size or 0, names with 0x01 between them;
 *             the block is padded to a multiple of 8
 *   cold      count, then the hashes of literals
 *   sampled   count, then each: string index or hash, u8 is a literal, accesses, location count,
 *             and for each location a string index and a u32 line
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "heap/model/data_access.h"

MUST_CHECK struct error *heap_data_access_read(struct cursor *in, struct heap_data_access *access);

MUST_CHECK struct error *heap_data_access_write(const struct heap_data_access *access,
                                                struct buffer *out);
