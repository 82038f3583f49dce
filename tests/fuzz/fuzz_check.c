/* Checks any bytes, salvages them if they are cut, and reports on the result. */
#include "count/ops/salvage.h"
#include "count/report/show_json.h"
#include "count/report/top.h"
#include "fuzz.h"
#include "jobs/check/report.h"

static const struct terminal narrow = {.width = 40, .colour = true};

static struct error *report(struct merger *merger, struct buffer *out)
{
    AUTO(profile) profile = {0};
    TRY(merger_finish(merger, &profile, &(struct warnings){0}));
    TRY(report_top(&profile, &(struct top_options){.terminal = narrow}, out));
    TRY(report_top(&profile, &(struct top_options){.json = true}, out));
    return show_profile_json(&profile, 0, &(struct show_options){0}, out);
}

static struct error *exercise(struct span contents)
{
    const struct warnings none = {0};
    struct merge_options options = MERGE_DEFAULTS(&none);
    options.reading.threads = 1;
    AUTO(merge_job) job = {0};
    TRY(merge_begin(&job, &options));
    AUTO(finding) finding = {0};
    AUTO(buffer) out = {0};
    TRY(check_file(&(struct checker){.job = &job, .sums = true}, contents, "f", &finding));
    report_finding(&narrow, "f", &finding, &out);
    if (salvage_applies(finding.problem, contents)) {
        struct salvage salvage = {0};
        TRY(salvage_add(job.counts, contents, 1, "f", &salvage));
        salvage_describe(&salvage, &out);
    }
    return report(job.counts, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error_free(exercise((struct span){(const char *)data, size}));
    return 0;
}
