/* What `heap report` and `heap run` share: the options of a report, and the making of it. */
#pragma once

#include "cli/debug_options.h"
#include "common/inputs.h"
#include "heap/ops/ranking.h"

enum heap_format {
    HEAP_FORMAT_TABLE,
    HEAP_FORMAT_JSON,
    HEAP_FORMAT_FOLDED,
};

enum {
    HEAP_REPORT_GROUP_COUNT = 4
};

struct heap_job {
    struct option_group groups[HEAP_REPORT_GROUP_COUNT + 1]; /* the last is for the command's own */
    struct string_list operands, binaries, bases;
    struct debug_options debug;
    const char *output, *html, *pprof;
    enum heap_format format;
    uint64_t top;

    struct inputs inputs;
    bool ran_command; /* the operands; then some inputs may be skipped */
    size_t skipped;
    struct heap_ranking ranking;
};

/* Sets the defaults and the option groups of a zeroed job. */
void heap_job_init(struct heap_job *job);

/* After parsing: refuses what cannot work, and loads the base. */
MUST_CHECK struct error *heap_job_prepare(struct heap_job *job);

/* Reports on `job->inputs`. */
MUST_CHECK struct error *heap_job_finish(struct heap_job *job, const char *title);

void heap_job_destroy(struct heap_job *job);

int heap_report_command(int argc, char **argv);
int heap_run_command(int argc, char **argv);

/* Refuses outputs that would replace the binary at `path`. */
MUST_CHECK struct error *heap_job_spare_binary(const struct heap_job *job, const char *path);
