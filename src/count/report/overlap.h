/* The text of `overlap` for count profiles, which scripts parse and so is LLVM's to the byte. */
#pragma once

#include "base/buffer.h"
#include "count/ops/overlap.h"

void overlap_report(const struct overlap *overlap, const char *base_path, const char *test_path,
                    struct buffer *out);

void overlap_write_json(const struct overlap *overlap, struct buffer *out);
