/*
 * The job behind `heap report`, which `heap run` and `heap snapshot` end with. It begins before any
 * command is run, so that a slip in the request does not show only hours later.
 *
 *     AUTO(heap_report_job) job = {0};
 *     TRY(heap_report_begin(&job, &request));
 *     TRY(heap_report_finish(&job, &inputs, title));
 *     TRY(heap_report_budgets(&job.report, warnings));
 */
#pragma once

#include "common/inputs.h"
#include "heap/ops/load.h"
#include "heap/report/report.h"

enum heap_format {
    HEAP_FORMAT_TABLE,
    HEAP_FORMAT_JSON,
    HEAP_FORMAT_FOLDED,
};

/* What it points to must outlive the job. */
struct heap_report_request {
    struct heap_load_options load; /* the job sets its detail and fields */
    struct heap_ranking_options ranking;
    const char *const *bases; /* files or folders to compare with */
    size_t base_count;
    const char *const *budgets; /* each "METRIC=LIMIT" */
    size_t budget_count;

    const char *output, *html, *pprof; /* each may be NULL */
    enum heap_format format;           /* of `output` */
    size_t site_limit;
    struct terminal terminal;
};

struct heap_report_job {
    struct heap_report_request request;
    struct heap_ranking ranking;
    struct heap_report report;
    size_t skipped; /* inputs of a command that has just run, which were bad */
    char *folder;
};

/* `job` is zeroed. It refuses what cannot work, and loads the base. */
MUST_CHECK struct error *heap_report_begin(struct heap_report_job *job,
                                           const struct heap_report_request *request);

/* Loads the profiles, checks the budgets and writes the outputs. */
MUST_CHECK struct error *heap_report_finish(struct heap_report_job *job,
                                            const struct inputs *inputs, const char *title);

/* Adds files, and the files in folders, to `inputs`. A folder without files is an error. */
MUST_CHECK struct error *heap_list_inputs(const char *const *paths, size_t count,
                                          struct inputs *inputs);

void heap_report_job_destroy(struct heap_report_job *job);
