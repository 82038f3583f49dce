#include "jobs/cov/cov.h"

#include "coverage/ops/attribute.h"
#include "coverage/ops/by_test.h"
#include "coverage/ops/measure.h"
#include "coverage/ops/select.h"
#include "jobs/cov/compare.h"
#include "jobs/cov/git.h"
#include "jobs/cov/shard.h"

enum {
    NOTE_LIMIT = 20
};

/* A page or a CI summary is read by people who never saw the terminal. */
static void pass_warning_on(void *context, const char *message)
{
    struct cov_job *const job = context;
    warning(job->options.warnings, "%s", message);
    if (job->project.notes.count == NOTE_LIMIT)
        message = "there were more warnings, which the command printed";
    if (job->project.notes.count <= NOTE_LIMIT && project_note(&job->project, "%s", message))
        job->out_of_memory = true;
}

static void pass_note_on(void *context, const char *message)
{
    warning_note(((const struct cov_job *)context)->options.warnings, "%s", message);
}

static void pass_bad_input_on(void *context, const struct error *error, bool is_fatal)
{
    if (is_fatal)
        warning_bad_input(((const struct cov_job *)context)->options.warnings, error, true);
    else
        pass_warning_on(context, error->message);
}

static struct error *parse_gates(struct cov_job *job)
{
    for (size_t i = 0; i < job->options.gates.count; i++) {
        struct gate gate;
        TRY(gate_parse(job->options.gates.items[i], &gate));
        if (gate.metric == METRIC_CHANGED && !job->options.revision)
            return error_new(ERROR_USAGE, "--fail-under=changed needs --changed=REVISION");
        TRY_ALLOC(vector_push(&job->gates, gate));
    }
    return NULL;
}

static struct error *load_baseline(const char *path, struct tracefile *baseline)
{
    AUTO(file) file = {0};
    TRY(file_load(&file, path));
    return error_context(lcov_read(file.contents, baseline), "%s", path);
}

struct error *cov_begin(struct cov_job *job, const struct cov_options *options)
{
    job->options = *options;
    job->warnings = (struct warnings){.emit = pass_warning_on,
                                      .emit_note = pass_note_on,
                                      .emit_bad_input = pass_bad_input_on,
                                      .context = job};
    count_store_init(&job->store);
    TRY(parse_gates(job));
    TRY(scope_open(&job->scope, &options->scope));
    job->project.root = job->scope.root;
    job->project.title = basename(job->scope.root);
    job->project.revision = options->revision;
    if (options->baseline)
        TRY(load_baseline(options->baseline, &job->baseline));
    if (options->revision)
        TRY(error_context(
            git_read_patch(job->scope.root, options->revision, &job->warnings, &job->patch),
            "--changed"));
    if (options->save)
        TRY(shard_make_folder(options->save));
    for (size_t i = 0; i < options->objects.count; i++)
        TRY(count_store_add_binary(&job->store, options->objects.items[i]));
    return NULL;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct error *find_binaries(struct cov_job *job)
{
    struct cov_binaries *const binaries = &job->binaries;
    for (size_t i = 0; i < job->options.objects.count; i++)
        TRY(cov_binaries_add_named(binaries, job->options.objects.items[i], &job->warnings));
    const bool has_complete_list = job->has_built || job->options.objects.count;

    vector_sort(&job->store.binaries, compare_texts); /* threads have added them in any order */
    vector_for_each(path, &job->store.binaries)
        TRY(cov_binaries_add_seen(binaries, *path));
    TRY(cov_binaries_search(binaries, job->scope.root, &job->store));
    if (!has_complete_list && binaries->inputs.count)
        warning_note(&job->warnings, "only the binaries that ran are counted; --object=FOLDER adds "
                                     "those that did not");
    return NULL;
}

static struct error *load_mappings(struct cov_job *job, const struct warnings *warnings)
{
    const struct coverage_load_options options = {
        .names = &job->store.names, .rename = scope_rename, .context = &job->scope};
    TRY(coverage_load(&job->coverage, job->binaries.inputs.items, job->binaries.inputs.count,
                      &options, warnings));
    TRY_ALLOC(!job->scope.failed);
    return NULL;
}

static struct error *load_project(struct cov_job *job)
{
    TRY(load_mappings(job, &job->warnings));
    bool has_other_checkouts;
    TRY(scope_find_checkouts(&job->scope, &job->warnings, &has_other_checkouts));
    if (has_other_checkouts) {
        coverage_destroy(&job->coverage);
        job->coverage = (struct coverage){0};
        TRY(load_mappings(job, &(struct warnings){0}));
    }
    scope_warn_of_slips(&job->scope, &job->warnings);
    return NULL;
}

static struct error *find_objects(struct cov_job *job, struct binary_sum *sum)
{
    AUTO_FREE struct input_places inputs = {0};
    struct error *const error = cov_binaries_of_sum(&job->binaries, sum, &job->warnings, &inputs);
    if (error && error->code == ERROR_MISMATCH && !job->options.allow_missing)
        return error_note(error, "name it, or its folder, with --object; --allow-missing reports "
                                 "without it");
    if (error && error->code != ERROR_MISMATCH)
        return error;
    if (error)
        warning(&job->warnings, "%s", error->message);
    error_free(error);

    AUTO_FREE bool *is_writer = calloc(job->binaries.inputs.count + 1, sizeof(bool));
    TRY_ALLOC(is_writer);
    vector_for_each(input, &inputs)
        is_writer[*input] = true;
    for (size_t i = 0; i < job->coverage.objects.count; i++)
        if (is_writer[job->coverage.objects.items[i].input])
            TRY_ALLOC(vector_push(&sum->objects, i));
    return NULL;
}

static struct error *count_project(struct cov_job *job)
{
    struct coverage *const coverage = &job->coverage;
    vector_for_each(sum, &job->store.sums) {
        TRY(find_objects(job, *sum));
        TRY(attribute_sum(coverage, *sum, &job->warnings));
        job->project.lost_counts |= (*sum)->lost_counts;
    }
    if (job->binaries.inputs.count == 0)
        return error_note(error_new(ERROR_USAGE, "no binary was compiled with coverage"),
                          "'profmill cov run --build=COMMAND' builds a project with coverage");
    TRY(coverage_finish(coverage, &job->warnings));
    if (coverage->files.count == 0)
        return scope_explain_nothing(&job->scope);
    vector_for_each(record, &coverage->records)
        if (record->is_stale && !record->instantiation.counts &&
            !instantiation_file(&record->instantiation)->is_dropped)
            job->project.lost_counts = true;
    vector_for_each(file, &coverage->files)
        TRY_ALLOC((*file)->local_path = scope_locate(&job->scope, (*file)->path));
    return NULL;
}

struct error *cov_finish(struct cov_job *job)
{
    struct project *const project = &job->project;
    TRY(count_store_finish(&job->store, &job->warnings));
    project->lost_counts |= job->store.lost_counts;
    if (job->options.save)
        TRY(shard_save(&job->store, project->lost_counts, job->options.save));
    TRY(find_binaries(job));
    TRY(load_project(job));
    TRY(count_project(job));
    TRY(project_measure(project, &job->coverage, project->revision ? &job->patch : NULL,
                        job->options.on_view, &job->warnings));
    if (project->revision)
        TRY(warn_of_unmeasured_changes(job));
    if (job->options.baseline)
        TRY(compare_with_baseline(job));
    if (job->options.by_test)
        TRY(project_add_tests(project, &job->store));
    vector_for_each(gate, &job->gates)
        TRY(gate_judge(gate, project));
    TRY_ALLOC(!job->out_of_memory);
    return NULL;
}

void cov_job_destroy(struct cov_job *job)
{
    if (job->has_built)
        build_job_outdate(&job->build);
    build_job_destroy(&job->build);
    vector_destroy(&job->clang_flags);
    run_job_destroy(&job->run);
    project_destroy(&job->project);
    coverage_destroy(&job->coverage);
    cov_binaries_destroy(&job->binaries);
    count_store_destroy(&job->store);
    tracefile_destroy(&job->baseline);
    patch_destroy(&job->patch);
    vector_destroy(&job->gates);
    scope_destroy(&job->scope);
}
