/* The build ids in raw and indexed files: each a u64 length, the id, and padding to 8 bytes. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "count/model/profile.h"

/* Reads all of `section`, and appends copies to the profile's list. */
MUST_CHECK struct error *binary_ids_read(struct cursor section, struct profile *profile);

void binary_ids_write(struct buffer *out, const struct profile *profile);
