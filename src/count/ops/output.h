/* Turns a merged profile into a file's bytes, and warns of whatever the format loses. */
#pragma once

#include "base/warn.h"
#include "count/codec/indexed_write.h"
#include "format/release.h"

struct profile_output {
    bool text;
    const struct release *release;  /* NULL for the one that the inputs came from */
    struct indexed_options indexed; /* `version` is the least to write by default, or 0 */
};

/* Finds a release that can be written for. */
MUST_CHECK struct error *profile_output_release(uint64_t llvm, const struct release **release);

/* Fills the empty `out`. */
MUST_CHECK struct error *profile_encode(const struct profile *profile,
                                        const struct profile_output *output,
                                        const struct warnings *warnings, struct buffer *out);
