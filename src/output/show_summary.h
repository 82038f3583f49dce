/* A profile summary as `show` prints it, for count and sample profiles alike. */
#pragma once

#include "base/buffer.h"
#include "common/summary.h"

void show_summary(struct buffer *out, const struct summary *summary);
void show_detailed_summary(struct buffer *out, const struct summary *summary);
