/* Fills the job's count store, from a command or from files. */
#include "jobs/cov/cov.h"

#include "base/words.h"
#include "jobs/merge/reading.h"

/* The command line as one would type it in the project's folder. */
static void name_test(const struct scope *scope, const struct run_profile *profile,
                      struct buffer *name)
{
    struct span rest = profile->process.command;
    for (struct span word; span_cut(&rest, '\0', &word);) {
        if (name->size)
            buffer_char(name, ' ');
        word_quote_for_shell(name, scope_relative(scope, word).data);
    }
    if (name->size == 0)
        buffer_printf(name, "process %zu", profile->process.serial);
}

static struct error *add_from_run(void *context, const struct run_profile *profile)
{
    struct cov_job *const job = context;
    AUTO(buffer) test = {0};
    if (job->options.by_test)
        name_test(&job->scope, profile, &test);
    TRY(buffer_check(&test));
    return count_store_add(&job->store,
                           &(struct store_input){profile->raw, profile->source,
                                                 profile->module_path, buffer_contents(&test)});
}

static struct error *start_build(struct cov_job *job, const struct cov_command *command)
{
    struct build_options options = build_for_coverage;
    options.warnings = &job->warnings;
    options.source_root = job->scope.root_prefix.data;
    options.separate_cargo_target = is_cargo_command(command->argv);
    if (command->mcdc) {
        for (const char *const *flag = options.clang_flags; *flag; flag++)
            TRY_ALLOC(vector_push(&job->clang_flags, *flag));
        TRY_ALLOC(vector_push(&job->clang_flags, "-fcoverage-mcdc") &&
                  vector_push(&job->clang_flags, NULL));
        options.clang_flags = job->clang_flags.items;
    }
    TRY(build_job_start(&job->build, &options));
    job->has_built = true;
    struct error *const error =
        command->build ? build_job_run(&job->build, command->build, NULL) : NULL;
    if (error)
        error_free(build_job_finish(&job->build)); /* to learn which objects it has left behind */
    return error;
}

static struct error *add_built(struct cov_job *job)
{
    vector_for_each(path, &job->build.binaries)
        TRY(cov_binaries_add_seen(&job->binaries, *path));
    /* No program holds those members of a static library that no test has asked for. */
    vector_for_each(path, &job->build.objects)
        TRY(cov_binaries_add_seen(&job->binaries, *path));
    return NULL;
}

static struct error *note_outcome(struct cov_job *job)
{
    AUTO(buffer) summary = {0};
    run_summary(&job->run, &summary);
    warning_note(&job->warnings, "counts from %.*s", SPAN_ARGS(buffer_contents(&summary)));
    job->project.lost_counts |= run_lost_counts(&job->run);
    if (job->run.child.status)
        warning(&job->warnings, "the command failed with status %d", job->run.child.status);
    return buffer_check(&summary);
}

struct error *cov_run(struct cov_job *job, const struct cov_command *command)
{
    const bool builds = command->build || is_cargo_command(command->argv);
    if (builds)
        TRY(start_build(job, command));
    const struct run_options options = {
        .argv = command->argv, .sink = {add_from_run, job}, .warnings = &job->warnings};
    struct error *const error = run_job_execute(&job->run, &options);
    struct error *const build_error = builds ? build_job_finish(&job->build) : NULL;
    if (error)
        error_free(build_error);
    TRY(error ?: build_error);

    struct error *const nothing = run_job_check_profiles(&job->run);
    if (nothing && !builds && !run_lost_counts(&job->run))
        return error_note(nothing, "name the command that compiles the project with --build, as "
                                   "in --build='make -B'; it must use clang or rustc");
    TRY(nothing);
    TRY(note_outcome(job));
    return add_built(job);
}

static struct error *add_from_file(void *context, const struct input *input, struct span contents)
{
    struct cov_job *const job = context;
    const struct span test = job->options.by_test ? span_of(input->path) : SPAN("");
    return count_store_add(&job->store, &(struct store_input){contents, input->path, NULL, test});
}

struct error *cov_read(struct cov_job *job, struct inputs *inputs)
{
    const struct reading_options options = {.warnings = &job->warnings};
    TRY(read_and_report(&options, inputs, add_from_file, job));
    vector_for_each(input, &inputs->files)
        job->project.lost_counts |= input->empty; /* its process was killed */
    return NULL;
}
