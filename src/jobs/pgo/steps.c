#include "jobs/pgo/steps.h"

#include "base/words.h"
#include "jobs/process.h"

void pgo_step(struct pgo_job *job, const char *title)
{
    job->step_title = title;
    job->options.on_step(++job->step, job->step_count, title);
}

struct error *pgo_keep_output(struct pgo_job *job, struct error *error)
{
    if (error)
        error_free(file_load(&job->failed_output, job->log));
    return error;
}

struct error *pgo_build(struct pgo_job *job, struct build_job *build, struct build_options options)
{
    TRY(build_job_start(build, &options));
    TRY(pgo_keep_output(job, build_job_run(build, job->options.build, job->log)));
    return pgo_keep_output(job, build_job_update(build));
}

struct error *pgo_training_script(struct pgo_job *job, size_t index, const char **script)
{
    AUTO(buffer) log = {0};
    word_quote_for_shell(&log, job->log);
    TRY(buffer_check(&log));
    TRY_ALLOC(*script = arena_printf(&job->memory, "exec >%.*s 2>&1\n%s", (int)log.size, log.data,
                                     job->options.trainings[index]));
    return NULL;
}

struct error *pgo_check_training(struct pgo_job *job, size_t index, int status)
{
    return pgo_keep_output(job, process_check_status(job->options.trainings[index], status));
}

struct error *pgo_end_pass(struct build_job *build)
{
    struct error *const error = build_job_finish(build);
    build_job_outdate(build);
    return error;
}
