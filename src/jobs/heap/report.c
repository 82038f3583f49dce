#include "jobs/heap/report.h"

#include "base/folder.h"

#include <unistd.h>

static bool is_output(const struct heap_report_request *request, const char *path)
{
    const char *const outputs[] = {request->output, request->html, request->pprof};
    for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
        if (outputs[i] && is_same_file(path, outputs[i]))
            return true;
    return false;
}

static struct error *spare_binary(const struct heap_report_request *request, const char *path)
{
    if (is_output(request, path))
        return error_new(ERROR_USAGE, "%s: an output would replace this binary", path);
    return NULL;
}

static struct error *spare_found_binaries(const struct heap_report_request *request,
                                          const struct heap_profile *profile)
{
    const char *checked = NULL;
    vector_for_each(frame, &profile->stacks.frames)
        if (frame->module && frame->module != checked)
            TRY(spare_binary(request, checked = frame->module));
    return NULL;
}

static struct error *check_outputs(const struct heap_report_request *request)
{
    const char *const paths[] = {request->output, request->html, request->pprof};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        if (paths[i] && strcmp(paths[i], "-") != 0)
            TRY(check_writable(paths[i]));
        for (size_t j = 0; j < i; j++)
            if (paths[i] && paths[j] && is_same_destination(paths[i], paths[j]))
                return error_new(ERROR_USAGE, "two outputs would go to '%s'", paths[i]);
    }
    for (size_t i = 0; i < request->load.binary_count; i++)
        TRY(spare_binary(request, request->load.binaries[i]));
    const char *const *const command = request->load.command;
    if (command && strchr(command[0], '/')) /* or else it is on PATH, not here */
        TRY(spare_binary(request, command[0]));
    return NULL;
}

struct error *heap_list_inputs(const char *const *paths, size_t count, struct inputs *inputs)
{
    for (size_t i = 0; i < count; i++) {
        const size_t before = inputs->files.count;
        TRY(inputs_add(inputs, span_of(paths[i]), 1));
        if (inputs->files.count == before)
            return error_new(ERROR_USAGE, "%s: the folder holds no files", paths[i]);
    }
    return NULL;
}

static struct error *add_path(struct heap_loader *loader, const char *path)
{
    AUTO(file) file = {0};
    TRY(file_load(&file, path));
    if (!file.contents.size)
        warning(loader->options.warnings, "%s: empty file; was its process killed?", path);
    return heap_loader_add_file(loader, &file, path, 1);
}

/* With `skipped`, a bad input gets a warning and is counted there, if another one is good. */
static struct error *add_inputs(struct heap_loader *loader, const struct inputs *inputs,
                                size_t *skipped)
{
    vector_for_each(input, &inputs->files) {
        struct error *const error = add_path(loader, input->path);
        if (!error)
            continue;
        if (!skipped || error->code == ERROR_NO_MEMORY || error->code == ERROR_CONFLICT ||
            ++*skipped == inputs->files.count)
            return error;
        warning(loader->options.warnings, "%s; it is left out", error->message);
        error_free(error);
    }
    return NULL;
}

static struct error *load(const struct heap_report_request *request, const struct inputs *inputs,
                          size_t *skipped, struct heap_profile *profile)
{
    vector_for_each(input, &inputs->files)
        if (is_output(request, input->path))
            return error_new(ERROR_USAGE, "%s: an output would replace this profile", input->path);
    AUTO(heap_loader) loader = {0};
    TRY(heap_loader_begin(&loader, &request->load));
    TRY(add_inputs(&loader, inputs, skipped));
    TRY(heap_loader_finish(&loader, profile));
    if (!profile->origin.runs && request->load.processes.pattern_count)
        return error_note(error_new(ERROR_USAGE, "no process matches --process=%s",
                                    request->load.processes.patterns[0]),
                          "it takes a pid, a program's name, or a pattern for the whole command "
                          "such as '*worker*'; a report without it lists them");
    if (!profile->origin.runs)
        return heap_file_is_empty(inputs->files.items[0].path);
    return spare_found_binaries(request, profile);
}

struct error *heap_report_begin(struct heap_report_job *job,
                                const struct heap_report_request *request)
{
    job->request = *request;
    job->request.load.detail = HEAP_DETAIL_SOURCE;
    job->request.load.find_growth = heap_find_growth;
    job->request.load.fields = HEAP_MEASURED_FIELDS;
    job->request.load.binaries_may_be_unused = request->base_count > 0;
    job->request.load.processes.apart = request->ranking.per_process;
    job->ranking.options = request->ranking;
    for (size_t i = 0; i < request->budget_count; i++) {
        struct heap_budget budget;
        TRY(heap_budget_parse(request->budgets[i], &budget));
        TRY_ALLOC(vector_push(&job->report.budgets, budget));
    }
    TRY(check_outputs(request));
    if (!request->base_count)
        return NULL;
    AUTO(inputs) bases = {0};
    TRY(heap_list_inputs(request->bases, request->base_count, &bases));
    struct heap_report_request for_base = job->request;
    for_base.load.command = NULL;
    return load(&for_base, &bases, NULL, &job->ranking.base);
}

typedef struct error *report_maker(const struct heap_report *report, struct buffer *out);

static struct error *write_if_wanted(const char *path, report_maker *make,
                                     const struct heap_report *report)
{
    if (!path)
        return NULL;
    AUTO(buffer) contents = {0};
    TRY(make(report, &contents));
    return file_replace_with_buffer(path, &contents);
}

static struct error *write_outputs(struct heap_report_job *job)
{
    static file_producer *const printers[] = {
        [HEAP_FORMAT_TABLE] = heap_report_table,
        [HEAP_FORMAT_JSON] = heap_report_json,
        [HEAP_FORMAT_FOLDED] = heap_report_folded,
    };
    const struct heap_report_request *const request = &job->request;
    TRY(write_if_wanted(request->html, heap_report_html, &job->report));
    TRY(write_if_wanted(request->pprof, heap_report_pprof, &job->report));
    if (!request->output)
        return NULL;
    return file_replace_with_stream(request->output, printers[request->format], &job->report);
}

/* A report in a file or a pipe may never be read by a person, so its notes are warnings too. */
static void warn_of_notes(const struct heap_report_job *job)
{
    const struct heap_report_request *const request = &job->request;
    if (request->output && request->format == HEAP_FORMAT_TABLE && request->terminal.width)
        return;
    vector_for_each(note, &job->report.notes)
        warning(request->load.warnings, "%s", *note);
}

struct error *heap_report_finish(struct heap_report_job *job, const struct inputs *inputs,
                                 const char *title)
{
    const struct heap_report_request *const request = &job->request;
    struct heap_report *const report = &job->report;
    TRY(load(request, inputs, request->load.command ? &job->skipped : NULL, &job->ranking.profile));
    TRY(heap_notes_collect(&report->notes, &job->ranking.profile.processes));
    warn_of_notes(job);
    TRY(heap_rank(&job->ranking));
    vector_for_each(budget, &report->budgets)
        heap_budget_check(budget, &job->ranking);
    report->ranking = &job->ranking;
    report->site_limit = request->site_limit;
    report->title = title;
    report->folder = job->folder = get_current_dir_name();
    report->terminal = request->terminal;
    return write_outputs(job);
}

void heap_report_job_destroy(struct heap_report_job *job)
{
    heap_ranking_destroy(&job->ranking);
    heap_notes_destroy(&job->report.notes);
    vector_destroy(&job->report.budgets);
    free(job->folder);
}
