/* Sets a report up, and writes it as one page unless it goes to a folder. */
#include "base/parallel.h"
#include "coverage/report/html_source.h"

#include <inttypes.h>
#include <stdio.h>

extern const char coverage_page_style[];

struct file_tasks {
    struct html_report *report;
    html_file_task *task;
    struct html_file **files;
    struct html_writer *writers;
};

struct single_page {
    const struct html_report *report;
    struct buffer start, end; /* what stands before and after the files' contents */
};

static void html_report_destroy(struct html_report *report)
{
    vector_for_each(file, &report->files) {
        error_free(file->source_problem);
        buffer_destroy(&file->functions);
        buffer_destroy(&file->contents);
        buffer_destroy(&file->patch);
    }
    vector_destroy(&report->files);
    buffer_destroy(&report->style);
}

static void single_page_destroy(struct single_page *page)
{
    buffer_destroy(&page->start);
    buffer_destroy(&page->end);
}

static struct error *run_file_task(void *context, size_t index, unsigned worker)
{
    const struct file_tasks *const tasks = context;
    tasks->writers[worker].report = tasks->report;
    return tasks->task(&tasks->writers[worker], tasks->files[index]);
}

static int compare_work(const void *left, const void *right)
{
    const struct html_file *const *const a = left, *const *const b = right;
    return COMPARE((*b)->covered->instantiations.count, (*a)->covered->instantiations.count);
}

struct error *html_for_each_file(struct html_report *report, html_file_task *task)
{
    /* The largest go first, so that no thread is left with one of them at the end. */
    AUTO_VECTOR(struct html_file *) files = {0};
    vector_for_each(file, &report->files)
        TRY_ALLOC(vector_push(&files, file));
    vector_sort(&files, compare_work);
    const unsigned width = parallel_width(report->coverage->threads, report->files.count);
    AUTO_FREE struct html_writer *writers = calloc(width, sizeof(*writers));
    TRY_ALLOC(writers);
    struct error *const error =
        parallel_for(report->files.count, width, run_file_task,
                     &(struct file_tasks){report, task, files.items, writers});
    for (unsigned i = 0; i < width; i++)
        html_writer_destroy(&writers[i]);
    return error;
}

static struct error *keep_as_markup(struct html_writer *writer, struct html_file *file)
{
    writer->out = &file->contents;
    TRY(html_file_section(writer, file, NULL));
    return buffer_check(&file->contents);
}

static struct error *keep_packed(struct html_writer *writer, struct html_file *file)
{
    writer->out = &writer->section;
    writer->section.size = 0;
    TRY(html_file_section(writer, file, NULL));
    TRY(buffer_check(&writer->section));
    char id[32];
    snprintf(id, sizeof(id), "file-%zu", html_file_id(writer->report, file));
    TRY(page_data(&file->contents, id, buffer_contents(&writer->section)));
    if (writer->report->project->tests.count)
        TRY(html_tests_of_file(writer->report, file, &file->contents));
    return NULL;
}

static struct error *write_patch(const struct html_report *report, struct buffer *out)
{
    const struct coverage_tally tally = report->project->changed_tally;
    AUTO(buffer) patch = {0};
    buffer_text(&patch, "<div class=\"bar heading\"><h2>Changed since ");
    page_text(&patch, span_of(report->project->revision));
    buffer_printf(&patch, "</h2><span class=\"%s\">", html_level(report, tally));
    if (tally.total)
        html_tally(tally, &patch);
    buffer_text(&patch, tally.total ? " lines" : "No executable line has changed.");
    buffer_text(&patch, "</span><div class=\"tools push\"></div></div>\n");
    vector_for_each(file, &report->files)
        buffer_span(&patch, buffer_contents(&file->patch));
    TRY(buffer_check(&patch));
    return page_data(out, "patch-data", buffer_contents(&patch));
}

static void produce_single_page(void *context, struct file_stream *stream)
{
    const struct single_page *const page = context;
    buffer_span(&stream->buffer, buffer_contents(&page->start));
    vector_for_each(file, &page->report->files) {
        buffer_span(&stream->buffer, buffer_contents(&file->contents));
        file_stream_drain(stream);
    }
    buffer_span(&stream->buffer, buffer_contents(&page->end));
}

static struct error *write_single_page(struct html_report *report, const char *path)
{
    const struct project *const project = report->project;
    TRY(html_for_each_file(report, project ? keep_packed : keep_as_markup));
    AUTO(single_page) page = {.report = report};
    html_begin(report, NULL, NULL, &page.start);
    TRY(html_index(report, report->files.items, report->files.count, NULL, &page.start));
    if (project && project->revision)
        TRY(write_patch(report, &page.start));
    if (project && project->tests.count)
        TRY(html_tests(report, &page.start));
    buffer_text(&page.start, project ? "<div id=\"files\"></div>\n" : "<div id=\"files\">\n");
    buffer_text(&page.end, project ? "" : "</div>\n");
    html_end(report, NULL, &page.end);
    TRY(buffer_check(&page.start));
    TRY(buffer_check(&page.end));
    return file_replace_with_stream(path, produce_single_page, &page);
}

static struct error *write_report(struct html_report *report, const char *path,
                                  const struct warnings *warnings)
{
    buffer_printf(&report->style, "%s.source { tab-size: %u; }\n", coverage_page_style,
                  report->options.tab_size);
    buffer_char(&report->style, '\0');
    TRY(buffer_check(&report->style));
    TRY(report->options.output_dir ? html_write_folder(report) : write_single_page(report, path));
    vector_for_each(file, &report->files)
        if (file->source_problem)
            warning(warnings, "%s", file->source_problem->message);
    return NULL;
}

static bool has_matching_function(const struct covered_file *file)
{
    vector_for_each(function, &file->instantiations)
        if (!(*function)->is_filtered_out && instantiation_file(*function) == file)
            return true;
    return false;
}

static int compare_files(const void *left, const void *right)
{
    const struct html_file *const a = left, *const b = right;
    return span_compare(a->path, b->path);
}

/* The caller may name the files in any order, and some of them twice. */
static void sort_files(struct html_report *report)
{
    struct html_file *const files = report->files.items;
    vector_sort(&report->files, compare_files);
    size_t kept = 0;
    for (size_t i = 0; i < report->files.count; i++)
        if (!kept || files[i].covered != files[kept - 1].covered)
            files[kept++] = files[i];
    report->files.count = kept;
}

static void leave_out_common_folder(struct html_report *report)
{
    if (!report->files.count)
        return;
    const struct span first = report->files.items[0].path;
    const size_t size =
        common_folder_size(first, report->files.items[report->files.count - 1].path);
    report->common_folder = span_slice(first, 0, size);
    vector_for_each(file, &report->files)
        file->path = span_from(file->path, size);
}

struct error *coverage_html_show(const struct coverage *coverage,
                                 const struct covered_file_list *files,
                                 const struct listing_options *listing,
                                 const struct html_options *options,
                                 const struct warnings *warnings)
{
    AUTO(html_report) report = {.coverage = coverage, .listing = *listing, .options = *options};
    vector_for_each(file, files)
        if (!listing->has_function_filter || has_matching_function(*file))
            TRY_ALLOC(vector_push(&report.files,
                                  (struct html_file){.covered = *file, .path = (*file)->path}));
    sort_files(&report);
    leave_out_common_folder(&report);
    return write_report(&report, "-", warnings);
}

struct error *coverage_html_project(const struct project *project, const char *path,
                                    const struct warnings *warnings)
{
    AUTO(html_report)
    report = {.coverage = project->coverage,
              .project = project,
              .listing = {.line_counts = true,
                          .instantiations = true,
                          .mcdc = true,
                          .branches = BRANCHES_AS_COUNTS,
                          .region_summary = true,
                          .branch_summary = project->summary.branches.total > 0,
                          .mcdc_summary = project->summary.mcdc.total > 0,
                          .title = project->title},
              .options = {.tab_size = 4, .high_watermark = 90, .low_watermark = 60}};
    vector_for_each(file, &project->files)
        TRY_ALLOC(
            vector_push(&report.files, (struct html_file){.covered = file->source,
                                                          .in_project = file,
                                                          .path = file->source->path,
                                                          .totals.changed = file->changed_tally}));
    sort_files(&report);
    return write_report(&report, path, warnings);
}
