/* The reports of `profmill cov`, but for its page. The path "-" is standard output. */
#pragma once

#include "coverage/ops/measure.h"
#include "output/terminal.h"

MUST_CHECK struct error *project_write_table(const struct project *project,
                                             struct terminal terminal, const char *path);
MUST_CHECK struct error *project_write_markdown(const struct project *project, const char *path);
MUST_CHECK struct error *project_write_json(const struct project *project, const char *path);
MUST_CHECK struct error *project_write_cobertura(const struct project *project, const char *path);

/* A project without tests must have been measured with project_prepare_lcov() as the visitor. */
MUST_CHECK struct error *project_write_lcov(const struct project *project, const char *path);
view_visitor project_prepare_lcov;
