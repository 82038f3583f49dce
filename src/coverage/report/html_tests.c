/*
 * Which tests ran which lines, as packed JSON for page/tests.js:
 *
 *   test-list  for each test: [name, lines, changed lines, [file id, lines, file id, lines, …]]
 *   tests-ID   for each set of lines in that file: [[test, …], [first, last, first, last, …]]
 */
#include "coverage/report/html_report.h"
#include "output/json.h"

#include <stdio.h>

struct reached_file {
    size_t id;
    uint64_t lines;
};

struct reached_files VECTOR_OF(struct reached_file);

/* Tests that ran the same lines share their ranges, so this brings them together. */
static int compare_ranges(const void *left, const void *right)
{
    const struct test_lines *const a = left, *const b = right;
    return COMPARE((uintptr_t)a->ranges, (uintptr_t)b->ranges) ?: COMPARE(a->test, b->test);
}

static void write_set(struct json *json, const struct test_lines *first,
                      const struct test_lines *end)
{
    json_open_array(json, NULL);
    json_open_array(json, NULL);
    for (const struct test_lines *each = first; each != end; each++)
        json_number(json, NULL, each->test);
    json_close_array(json);
    json_open_array(json, NULL);
    for (uint32_t i = 0; i < first->range_count; i++) {
        json_number(json, NULL, first->ranges[i].first);
        json_number(json, NULL, first->ranges[i].last);
    }
    json_close_array(json);
    json_close_array(json);
}

struct error *html_tests_of_file(const struct html_report *report, const struct html_file *file,
                                 struct buffer *out)
{
    AUTO_VECTOR(struct test_lines) tests = {0};
    vector_for_each(each, &file->in_project->tests)
        TRY_ALLOC(vector_push(&tests, *each));
    vector_sort(&tests, compare_ranges);

    AUTO(buffer) text = {0};
    struct json json = {.out = &text, .compact = true};
    json_open_array(&json, NULL);
    for (size_t first = 0, end = 0; first < tests.count; first = end) {
        while (end < tests.count && tests.items[end].ranges == tests.items[first].ranges)
            end++;
        write_set(&json, &tests.items[first], &tests.items[end]);
    }
    json_close_array(&json);
    TRY(buffer_check(&text));
    char id[32];
    snprintf(id, sizeof(id), "tests-%zu", html_file_id(report, file));
    return page_data(out, id, buffer_contents(&text));
}

static struct error *find_reached_files(const struct html_report *report,
                                        struct reached_files *by_test)
{
    vector_for_each(file, &report->files)
        vector_for_each(each, &file->in_project->tests) {
            struct reached_file reached = {html_file_id(report, file), 0};
            for (uint32_t i = 0; i < each->range_count; i++)
                reached.lines += each->ranges[i].last - each->ranges[i].first + 1;
            TRY_ALLOC(vector_push(&by_test[each->test], reached));
        }
    return NULL;
}

static void write_test(struct json *json, const struct project_test *test,
                       const struct reached_files *files)
{
    uint64_t lines = 0;
    vector_for_each(file, files)
        lines += file->lines;
    json_open_array(json, NULL);
    json_string(json, NULL, test->name);
    json_number(json, NULL, lines);
    json_number(json, NULL, test->changed_lines);
    json_open_array(json, NULL);
    vector_for_each(file, files) {
        json_number(json, NULL, file->id);
        json_number(json, NULL, file->lines);
    }
    json_close_array(json);
    json_close_array(json);
}

struct error *html_tests(const struct html_report *report, struct buffer *out)
{
    const struct project *const project = report->project;
    AUTO_FREE struct reached_files *by_test = calloc(project->tests.count, sizeof(*by_test));
    TRY_ALLOC(by_test);
    struct error *const error = find_reached_files(report, by_test);
    AUTO(buffer) text = {0};
    struct json json = {.out = &text, .compact = true};
    json_open_array(&json, NULL);
    for (size_t i = 0; i < project->tests.count; i++) {
        write_test(&json, &project->tests.items[i], &by_test[i]);
        vector_destroy(&by_test[i]);
    }
    json_close_array(&json);
    TRY(error);
    TRY(buffer_check(&text));
    buffer_printf(out,
                  "<section id=\"tests\" class=\"panel\" hidden><div class=\"bar\"><h2>Tests</h2>"
                  "<span class=\"faint\">%zu recorded. Choose one to see what it ran.</span></div>"
                  "<ul id=\"test-rows\"></ul></section>\n",
                  project->tests.count);
    return page_data(out, "test-list", buffer_contents(&text));
}
