/* docs/coverage.md describes this output. */
#include "base/file.h"
#include "coverage/report/project_report.h"
#include "coverage/report/project_wording.h"
#include "output/json.h"

enum {
    JSON_VERSION = 1
};

static void write_tally(struct json *json, const char *key, struct coverage_tally tally)
{
    json_open_object(json, key);
    json_one_line(json);
    json_number(json, "covered", tally.covered);
    json_number(json, "total", tally.total);
    if (tally.total)
        json_real(json, "percent", tally_percent(tally), 12);
    else
        json_null(json, "percent");
    json_close_object(json);
}

static void write_ranges(struct json *json, const char *key, const struct line_range *ranges,
                         size_t count)
{
    json_open_array(json, key);
    json_one_line(json);
    for (size_t i = 0; i < count; i++)
        json_numbers(json, NULL, (const uint64_t[]){ranges[i].first, ranges[i].last}, 2);
    json_close_array(json);
}

static void write_set(struct json *json, const char *key, const struct line_set *set)
{
    write_ranges(json, key, set->items, set->count);
}

static enum metric metric_end(const struct project *project)
{
    return project->revision ? METRIC_COUNT : METRIC_CHANGED;
}

static void write_file(struct json *json, const struct project *project,
                       const struct project_file *file)
{
    json_open_object(json, NULL);
    json_string(json, "path", file->source->path);
    for (enum metric metric = 0; metric < metric_end(project); metric++)
        write_tally(json, metric_name(metric), file_tally(file, metric));
    write_set(json, "covered_lines", &file->covered);
    write_set(json, "uncovered_lines", &file->uncovered);
    write_set(json, "excluded_lines", &file->excluded);
    if (project->revision)
        write_set(json, "uncovered_changed_lines", &file->changed_uncovered);
    if (project->baseline.path) {
        write_set(json, "lost_lines", &file->lost);
        write_set(json, "gained_lines", &file->gained);
    }
    if (project->tests.count) {
        json_open_array(json, "tests");
        vector_for_each(lines, &file->tests) {
            json_open_object(json, NULL);
            json_one_line(json);
            json_number(json, "test", lines->test);
            write_ranges(json, "lines", lines->ranges, lines->range_count);
            json_close_object(json);
        }
        json_close_array(json);
    }
    json_close_object(json);
}

static void write_verdicts(struct json *json, const struct project *project)
{
    json_bool(json, "lost_counts", project->lost_counts);
    json_open_array(json, "gates");
    vector_for_each(verdict, &project->verdicts) {
        json_open_object(json, NULL);
        json_string(json, "metric", span_of(verdict->metric));
        json_real(json, "least_percent", verdict->least_percent, 9);
        json_bool(json, "passed", verdict->passed);
        json_string(json, "reason", span_of(verdict->reason));
        json_close_object(json);
    }
    json_close_array(json);
    json_open_array(json, "warnings");
    vector_for_each(note, &project->notes)
        json_string(json, NULL, span_of(*note));
    json_close_array(json);
}

static void write_baseline(struct json *json, const struct baseline_summary *baseline)
{
    json_open_object(json, "baseline");
    json_string(json, "path", span_of(baseline->path));
    write_tally(json, "lines", baseline->lines);
    json_number(json, "lost", baseline->lost);
    json_number(json, "gained", baseline->gained);
    json_close_object(json);
}

static void write_tests(struct json *json, const struct project *project)
{
    json_open_array(json, "tests");
    vector_for_each(test, &project->tests) {
        json_open_object(json, NULL);
        json_one_line(json);
        json_string(json, "name", test->name);
        if (project->revision)
            json_number(json, "changed_lines", test->changed_lines);
        json_close_object(json);
    }
    json_close_array(json);
}

static void produce(void *context, struct file_stream *stream)
{
    const struct project *const project = context;
    struct json json = {.out = &stream->buffer};
    json_open_object(&json, NULL);
    json_number(&json, "version", JSON_VERSION);
    json_string(&json, "root", span_of(project->root));
    if (project->revision)
        json_string(&json, "revision", span_of(project->revision));
    json_open_object(&json, "totals");
    for (enum metric metric = 0; metric < metric_end(project); metric++)
        write_tally(&json, metric_name(metric), project_tally(project, metric));
    json_close_object(&json);
    write_verdicts(&json, project);
    if (project->baseline.path)
        write_baseline(&json, &project->baseline);
    if (project->tests.count)
        write_tests(&json, project);
    json_open_array(&json, "files");
    for (size_t i = 0; i < project->files.count && file_stream_drain(stream); i++)
        write_file(&json, project, &project->files.items[i]);
    json_close_array(&json);
    json_close_object(&json);
}

struct error *project_write_json(const struct project *project, const char *path)
{
    return file_replace_with_stream(path, produce, (void *)project);
}
