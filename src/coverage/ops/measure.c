#include "coverage/ops/measure.h"

#include "base/file.h"
#include "base/parallel.h"
#include "coverage/codec/markers.h"
#include "coverage/ops/view.h"

struct measurement {
    struct project *project;
    const struct patch *patch;
    view_visitor *visit;
    struct view *views; /* one for each thread */
};

/* A function starts at its opening brace, which may stand on the line after the marker. */
static struct error *exclude_functions(const struct covered_file *source, struct markers *markers,
                                       const struct warnings *warnings)
{
    vector_for_each(range, &markers->functions) {
        for (uint32_t line = range->first; line <= range->last; line++) {
            struct extent chosen = {.start.line = UINT32_MAX};
            vector_for_each(function, &source->instantiations) {
                const struct mapping *const mapping = (*function)->mapping;
                const uint32_t start = instantiation_start(*function).line;
                if (instantiation_file(*function) == source && start >= line &&
                    start < chosen.start.line)
                    chosen = mapping_file_extent(mapping, mapping->main_id);
            }
            if (chosen.start.line - line <= 1)
                TRY_ALLOC(vector_push(&markers->lines, (struct line_range){line, chosen.end.line}));
            else
                warning(warnings, "%s:%u: no function starts at this exclusion marker",
                        source->path.data, line);
        }
    }
    line_set_normalize(&markers->lines);
    return NULL;
}

static uint32_t last_code_line(const struct covered_file *source)
{
    uint32_t last = 0;
    vector_for_each(function, &source->instantiations)
        if (instantiation_file(*function) == source)
            last = MAX(last, instantiation_start(*function).line);
    return last;
}

static bool has_lines(struct span text, uint32_t count)
{
    for (struct span line; count && text.size; count--)
        if (!span_cut(&text, '\n', &line) && span_contains(line, SPAN("\r")))
            return true; /* its lines end in CR alone */
    return count == 0;
}

static struct error *read_exclusions(struct covered_file *source, struct project_file *file,
                                     struct file *text, const struct warnings *warnings)
{
    AUTO(markers) markers = {0};
    struct error *const error =
        file_load(text, source->local_path)
            ?: markers_read(text->contents, source->path.data, warnings, &markers);
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    if (error)
        warning(warnings, "%s; any exclusion markers in it have no effect", error->message);
    else if (!has_lines(text->contents, last_code_line(source)))
        warning(warnings, "%s is shorter than when it was compiled", source->path.data);
    error_free(error);
    TRY(exclude_functions(source, &markers, warnings));
    file->excluded = TAKE(markers.lines);
    file->excluded_branches = TAKE(markers.branches);
    source->excluded = file->excluded.count ? &file->excluded : NULL;
    source->excluded_branches = file->excluded_branches.count ? &file->excluded_branches : NULL;
    return NULL;
}

static struct error *measure_changes(struct project_file *file, const struct view *view,
                                     const struct patched_file *patched)
{
    TRY(patched_file_new_lines(patched, &file->changed));
    vector_for_each(run, &view->lines) {
        for (uint32_t line = run->first; line <= run->last; line++) {
            if (!line_set_contains(&file->changed, line))
                continue;
            file->changed_tally.total++;
            if (run->count)
                file->changed_tally.covered++;
            else
                TRY_ALLOC(line_set_append(&file->changed_uncovered, line, line));
        }
    }
    return NULL;
}

static struct error *measure_file(void *context, size_t index, unsigned worker)
{
    const struct measurement *const measurement = context;
    struct project_file *const file = &measurement->project->files.items[index];
    struct view *const view = &measurement->views[worker];
    TRY(view_file(view, measurement->project->coverage, file->source));
    file->summary = view->summary;
    vector_for_each(run, &view->lines)
        TRY_ALLOC(
            line_set_append(run->count ? &file->covered : &file->uncovered, run->first, run->last));
    if (measurement->visit)
        TRY(measurement->visit(measurement->project, file, view));
    const struct patched_file *const patched =
        measurement->patch ? patch_find(measurement->patch, file->source->path) : NULL;
    return patched ? measure_changes(file, view, patched) : NULL;
}

struct error *project_measure(struct project *project, struct coverage *coverage,
                              const struct patch *patch, view_visitor *visit,
                              const struct warnings *warnings)
{
    project->coverage = coverage;
    TRY_ALLOC(vector_reserve(&project->files, coverage->files.count));
    AUTO(file) text = {0};
    vector_for_each(source, &coverage->files) {
        struct project_file *const file = &project->files.items[project->files.count++];
        *file = (struct project_file){.source = *source};
        TRY(read_exclusions(*source, file, &text, warnings));
    }

    const unsigned width = parallel_width(coverage->threads, project->files.count);
    AUTO_FREE struct view *views = calloc(width, sizeof(*views));
    TRY_ALLOC(views);
    struct error *const error = parallel_for(project->files.count, width, measure_file,
                                             &(struct measurement){project, patch, visit, views});
    for (unsigned i = 0; i < width; i++)
        view_destroy(&views[i]);
    TRY(error);

    vector_for_each(file, &project->files) {
        coverage_summary_add(&project->summary, &file->summary);
        project->changed_tally.covered += file->changed_tally.covered;
        project->changed_tally.total += file->changed_tally.total;
    }
    return NULL;
}
