#pragma once

#include "jobs/pgo/pgo.h"
#include "output/terminal.h"

/* What a job that `has_built` has shown, and the flags that repeat its last build. */
void pgo_report(const struct pgo_job *job, const struct terminal *terminal, struct buffer *out);
