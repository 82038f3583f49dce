#pragma once

#include "base/buffer.h"
#include "jobs/run/collector.h"

/* The last line of `profmill run`, without a newline: processes, binaries, anything lost. */
void report_collection(const struct collector *collector, const char *output, struct buffer *out);
