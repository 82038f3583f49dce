/* What a run tells its user. run.h declares the rest of report.c. */
#pragma once

#include "jobs/run/run.h"

/* Names the lost processes by their commands, and says where files were left. */
void run_warn_of_losses(const struct run_job *job, const struct warnings *warnings);
