/* What `show --debug-info` prints, in LLVM's layout. */
#pragma once

#include "base/buffer.h"
#include "count/ops/correlate_probes.h"

struct probes_text_options {
    bool names;
    bool section_size;
};

MUST_CHECK struct error *probes_report_text(const struct probe_table *table,
                                            struct probes_text_options options, struct buffer *out);

/* The table was read as a listing. */
void probes_report_yaml(const struct probe_table *table, struct buffer *out);
