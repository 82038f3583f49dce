/* The comments that keep code out of a report: LCOV_EXCL_LINE, and its kin of gcovr and grcov. */
#pragma once

#include "base/span.h"
#include "base/warn.h"
#include "coverage/model/line_set.h"

struct markers {
    struct line_set lines;     /* nothing counts on these */
    struct line_set branches;  /* branches and MC/DC do not count on these */
    struct line_set functions; /* a function that starts on one of these does not count */
};

/* Fills zeroed `markers`. A START or STOP without its partner excludes nothing, with a warning. */
MUST_CHECK struct error *markers_read(struct span source, const char *path,
                                      const struct warnings *warnings, struct markers *markers);

void markers_destroy(struct markers *markers);
