#include "jobs/cov/compare.h"

#include "base/hash.h"
#include "coverage/ops/baseline.h"
#include "coverage/ops/checkout.h"
#include "jobs/cov/git.h"
#include "jobs/cov/layout.h"
#include "output/terminal.h"

#include <unistd.h>

/* Names the first few of some files in one warning. */
struct file_names {
    struct buffer text;
    size_t count;
};

static void file_names_add(struct file_names *names, struct span path)
{
    if (names->count++ < 5)
        buffer_printf(&names->text, "%s%.*s", names->count > 1 ? ", " : "", SPAN_ARGS(path));
    else if (names->count == 6)
        buffer_text(&names->text, " and more");
}

static void file_names_destroy(struct file_names *names)
{
    buffer_destroy(&names->text);
}

static bool is_measured(const struct cov_job *job, struct span path)
{
    const struct covered_file *const file = coverage_find_file(&job->coverage, path);
    return file && !file->is_dropped && file->instantiations.count;
}

static bool exists_in_project(void *context, struct span recorded, struct span relative)
{
    (void)recorded;
    const char *const path = scope_locate(context, relative);
    return path && access(path, F_OK) == 0;
}

/* A baseline from CI has the paths of CI's checkout, unless they are relative. */
static struct error *find_baseline_checkout(struct cov_job *job, struct span *folder)
{
    *folder = SPAN("");
    AUTO_VECTOR(struct span) paths = {0};
    vector_for_each(file, &job->baseline.files) {
        struct span shown;
        TRY(scope_place(&job->scope, file->path, &shown));
        if (shown.size && shown.data[0] != '/')
            return NULL;
        TRY_ALLOC(vector_push(&paths, file->path));
    }
    return checkout_find(paths.items, paths.count, exists_in_project, &job->scope, folder);
}

/* Gives the baseline's files the names that the report would; those that do not count get none. */
static struct error *rename_baseline(struct cov_job *job, struct map *by_path)
{
    struct span checkout;
    TRY(find_baseline_checkout(job, &checkout));
    vector_for_each(file, &job->baseline.files) {
        const size_t skipped = span_starts_with(file->path, checkout) ? checkout.size : 0;
        const char *const path = scope_locate(&job->scope, span_from(file->path, skipped));
        TRY_ALLOC(path);
        TRY(scope_place(&job->scope, span_of(path), &file->path));
        if (file->path.size)
            TRY_ALLOC(map_add(by_path, hash_span(file->path),
                              (size_t)(file - job->baseline.files.items)));
    }
    return NULL;
}

static struct error *total_baseline(struct cov_job *job)
{
    struct coverage_tally *const total = &job->project.baseline.lines;
    AUTO(file_names) gone = {0};
    vector_for_each(file, &job->baseline.files) {
        if (file->path.size == 0)
            continue;
        total->total += file->lines.count;
        vector_for_each(line, &file->lines)
            total->covered += line->covered;
        if (file->lines.count && !is_measured(job, file->path) &&
            exists_in_project(&job->scope, file->path, file->path))
            file_names_add(&gone, file->path);
    }
    if (gone.count)
        warning(&job->warnings, "in the baseline, but in no binary now: %.*s",
                SPAN_ARGS(buffer_contents(&gone.text)));
    return NULL;
}

struct error *compare_with_baseline(struct cov_job *job)
{
    struct project *const project = &job->project;
    project->baseline.path = job->options.baseline;
    AUTO(map) by_path = {0};
    TRY(rename_baseline(job, &by_path));
    TRY(total_baseline(job));

    /* Without a revision, the likeliest difference is what is not yet committed, if git is used. */
    if (!project->revision)
        error_free(git_read_patch(project->root, "HEAD", &(struct warnings){0}, &job->patch));

    size_t compared = 0;
    uint64_t unmatched = 0;
    vector_for_each(file, &project->files) {
        const struct baseline_patch patch = {patch_find(&job->patch, file->source->path),
                                             .is_guess = !project->revision};
        size_t old;
        if (!(patch.file && map_find(&by_path, hash_span(patch.file->old_path), &old)) &&
            !map_find(&by_path, hash_span(file->source->path), &old))
            continue;
        TRY(baseline_compare(&job->baseline.files.items[old], patch, file, &unmatched));
        project->baseline.lost += line_set_size(&file->lost);
        project->baseline.gained += line_set_size(&file->gained);
        compared++;
    }
    if (compared == 0)
        warning(&job->warnings, "%s has none of the project's files, so nothing was compared",
                job->options.baseline);
    if (unmatched)
        warning(&job->warnings,
                "%s line%s of the baseline could not be followed, since their functions were "
                "edited; name the baseline's revision with --changed",
                grouped(unmatched).text, plural(unmatched));
    return NULL;
}

/* Headers and Rust's modules often hold no code at all. */
struct error *warn_of_unmeasured_changes(struct cov_job *job)
{
    AUTO(file_names) names = {0};
    vector_for_each(file, &job->patch.files) {
        if (!file->hunks.count || !is_translation_unit(file->new_path))
            continue;
        struct span shown;
        TRY(scope_place(&job->scope, file->new_path, &shown));
        if (shown.size && !is_measured(job, shown))
            file_names_add(&names, shown);
    }
    if (names.count)
        warning(&job->warnings, "changed, but in no binary, and so not counted: %.*s",
                SPAN_ARGS(buffer_contents(&names.text)));
    return NULL;
}
