/* What `show --sample` and `overlap --sample` print. Each appends to `out`, and checks it. */
#pragma once

#include "sample/ops/overlap.h"

MUST_CHECK struct error *sample_show_functions(const struct sample_profile *profile,
                                               struct buffer *out);
MUST_CHECK struct error *sample_show_json(const struct sample_profile *profile, struct buffer *out);

/* `name` is a function's whole name, or a whole context. Warns if there is no such function. */
MUST_CHECK struct error *sample_show_function(const struct sample_profile *profile,
                                              const char *name, const struct warnings *warnings,
                                              struct buffer *out);

MUST_CHECK struct error *sample_show_symbols(const struct sample_profile *profile,
                                             struct buffer *out);

/* The table has at most `limit` rows, unless that is 0. */
MUST_CHECK struct error *sample_show_hot_functions(const struct sample_file *file, uint64_t limit,
                                                   struct buffer *out);

/* `contents` are those of an extensible profile. */
MUST_CHECK struct error *sample_show_sections(struct span contents, struct buffer *out);

MUST_CHECK struct error *sample_show_overlap(const struct sample_overlap *overlap,
                                             const char *const paths[SAMPLE_SIDES],
                                             struct buffer *out);
MUST_CHECK struct error *sample_write_overlap_json(const struct sample_overlap *overlap,
                                                   struct buffer *out);
