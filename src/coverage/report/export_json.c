/* Keys are in alphabetical order, as LLVM writes them. */
#include "coverage/report/export_json.h"

#include "coverage/report/digits.h"
#include "coverage/report/ordered_output.h"
#include "output/json.h"

enum {
    FUNCTIONS_PER_PART = 256,
    LONGEST_ROW = 9 * (MOST_DIGITS + 1) + 2,
};

struct export_job {
    const struct coverage *coverage;
    const struct covered_file_list *files;
    const struct json_export_options *options;
    struct coverage_summary *summaries; /* one for each file */
    size_t function_parts;
};

/* Readers take counts for signed numbers. */
static uint64_t clamped(uint64_t count)
{
    return MIN(count, (uint64_t)INT64_MAX);
}

/* Starts an array of numbers that end_row() closes. NULL if memory has run out. */
static inline char *start_row(struct json *json, const char *key)
{
    json_start_value(json, key);
    char *const at = buffer_extend(json->out, LONGEST_ROW);
    return at ? put_literal(at, "[") : NULL;
}

static inline void end_row(struct json *json, char *at)
{
    at[-1] = ']';
    json->out->size = (size_t)(at - json->out->data);
}

static inline char *put_extent(char *at, struct extent extent)
{
    at = put_field(put_field(at, extent.start.line, ','), extent.start.column, ',');
    return put_field(put_field(at, extent.end.line, ','), extent.end.column, ',');
}

static inline char *put_bool(char *at, bool value)
{
    return value ? put_literal(at, "true,") : put_literal(at, "false,");
}

static void write_segment(struct json *json, const struct segment *segment)
{
    char *at = start_row(json, NULL);
    if (!at)
        return;
    at = put_field(put_field(at, segment->start.line, ','), segment->start.column, ',');
    at = put_bool(put_field(at, clamped(segment->count), ','), segment->has_count);
    end_row(json, put_bool(put_bool(at, segment->is_entry), segment->is_gap));
}

static void write_region(struct json *json, const char *key, const struct instantiation *function,
                         const struct region *region)
{
    char *at = start_row(json, key);
    if (!at)
        return;
    at =
        put_field(put_extent(at, region->extent), clamped(slot_count(function, region->slot)), ',');
    at = put_field(put_field(at, region->file_id, ','), region->expanded_id, ',');
    end_row(json, put_field(at, region->kind, ','));
}

static void write_branch(struct json *json, const struct instantiation *function,
                         const struct branch *branch)
{
    char *at = start_row(json, NULL);
    if (!at)
        return;
    at = put_extent(at, branch->extent);
    at = put_field(at, clamped(slot_count(function, branch->slots[true])), ',');
    at = put_field(at, clamped(slot_count(function, branch->slots[false])), ',');
    end_row(json,
            put_field(put_literal(put_field(at, branch->file_id, ','), "0,"), branch->kind, ','));
}

static bool is_wholly_folded(const struct branch *branch)
{
    return !branch->slots[false] && !branch->slots[true];
}

static void write_regions(struct json *json, const char *key, const struct instantiation *function)
{
    json_open_array(json, key);
    for (size_t i = 0; i < function->mapping->region_count; i++)
        write_region(json, NULL, function, &function->mapping->regions[i]);
    json_close_array(json);
}

static void write_paths(struct json *json, const char *key, const struct instantiation *function)
{
    json_open_array(json, key);
    for (size_t id = 0; id < function->mapping->file_count; id++)
        json_string(json, NULL, function->files[id]->path);
    json_close_array(json);
}

static void write_vectors(struct json *json, const struct test_vectors *vectors, size_t width)
{
    json_open_array(json, NULL);
    for (size_t row = 0; row < vectors->count; row++) {
        json_open_object(json, NULL);
        json_open_array(json, "conditions");
        for (const uint8_t *value = &vectors->rows[row * width], *end = value + width; value < end;
             value++) {
            if (*value == CONDITION_SKIPPED)
                json_null(json, NULL);
            else
                json_bool(json, NULL, *value == CONDITION_TRUE);
        }
        json_close_array(json);
        json_bool(json, "executed", true);
        json_bool(json, "result", row >= vectors->false_count);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_decision(struct json *json, struct coverage_rules rules,
                           const struct view_decision *shown)
{
    const struct decision *const decision = shown->decision;
    const struct test_vectors *const vectors = decision_vectors(shown->function, decision);
    json_open_array(json, NULL);
    json_number(json, NULL, shown->extent.start.line);
    json_number(json, NULL, shown->extent.start.column);
    json_number(json, NULL, shown->extent.end.line);
    json_number(json, NULL, shown->extent.end.column);
    if (rules.release == COVERAGE_RELEASE_22) {
        const bool is_moved = !extent_equal(shown->extent, decision->extent);
        json_number(json, NULL, vectors->count - vectors->false_count);
        json_number(json, NULL, vectors->false_count);
        json_number(json, NULL, is_moved ? shown->function->mapping->main_id : decision->file_id);
    }
    json_number(json, NULL, 0);
    json_number(json, NULL, REGION_DECISION);
    json_open_array(json, NULL);
    for (size_t i = 0; i < decision->condition_count; i++)
        json_bool(json, NULL, condition_is_covered(vectors, i));
    json_close_array(json);
    if (rules.release == COVERAGE_RELEASE_22)
        write_vectors(json, vectors, decision->condition_count);
    json_close_array(json);
}

static void write_tally(struct json *json, const char *key, struct coverage_tally tally,
                        bool with_rest)
{
    json_open_object(json, key);
    json_number(json, "count", tally.total);
    json_number(json, "covered", tally.covered);
    if (with_rest)
        json_number(json, "notcovered", tally.total - tally.covered);
    json_real(json, "percent", tally_percent(tally), 17);
    json_close_object(json);
}

static void write_summary(struct json *json, const char *key, struct coverage_rules rules,
                          const struct coverage_summary *summary)
{
    json_open_object(json, key);
    write_tally(json, "branches", summary->branches, true);
    write_tally(json, "functions", summary->functions, false);
    write_tally(json, "instantiations", summary->instantiations, false);
    write_tally(json, "lines", summary->lines, false);
    if (rules.release != COVERAGE_RELEASE_14)
        write_tally(json, "mcdc", summary->mcdc, true);
    write_tally(json, "regions", summary->regions, true);
    json_close_object(json);
}

/* Each expansion repeats all paths and regions of its function, so they are formatted once. */
struct repeated_text {
    const struct instantiation *function;
    struct buffer paths, regions;
    struct view_branch_vector branches; /* room to work in */
};

static void repeated_text_destroy(struct repeated_text *text)
{
    buffer_destroy(&text->paths);
    buffer_destroy(&text->regions);
    vector_destroy(&text->branches);
}

static struct error *write_expansion(struct output_part *part, struct json *json,
                                     struct view_expansion expansion, struct repeated_text *text)
{
    const struct instantiation *const function = expansion.function;
    if (text->function != function) {
        text->function = function;
        text->paths.size = text->regions.size = 0;
        write_paths(&(struct json){&text->paths, .compact = true}, NULL, function);
        write_regions(&(struct json){&text->regions, .compact = true}, NULL, function);
        TRY_ALLOC(!text->paths.failed && !text->regions.failed);
    }
    text->branches.count = 0;
    TRY(expansion_list_branches(expansion, &text->branches));
    json_open_object(json, NULL);
    json_open_array(json, "branches");
    vector_for_each(shown, &text->branches)
        if (!is_wholly_folded(shown->branch))
            write_branch(json, function, shown->branch);
    json_close_array(json);
    json_start_value(json, "filenames");
    TRY(output_part_append(part, buffer_contents(&text->paths)));
    write_region(json, "source_region", function, expansion.region);
    json_start_value(json, "target_regions");
    TRY(output_part_append(part, buffer_contents(&text->regions)));
    json_close_object(json);
    return NULL;
}

static struct error *write_branches_and_expansions(const struct export_job *job,
                                                   struct output_part *part, struct json *json)
{
    json_open_array(json, "branches");
    vector_for_each(shown, &part->view.branches)
        if (job->coverage->rules.as_llvm || !is_wholly_folded(shown->branch))
            write_branch(json, shown->function, shown->branch);
    json_close_array(json);
    if (job->options->skip_expansions)
        return NULL;
    AUTO(repeated_text) text = {0};
    json_open_array(json, "expansions");
    vector_for_each(expansion, &part->view.expansions)
        TRY(write_expansion(part, json, *expansion, &text));
    json_close_array(json);
    return NULL;
}

static struct error *write_decisions_and_segments(struct coverage_rules rules,
                                                  struct output_part *part, struct json *json)
{
    if (rules.release != COVERAGE_RELEASE_14) {
        json_open_array(json, "mcdc_records");
        vector_for_each(decision, &part->view.decisions)
            write_decision(json, rules, decision);
        json_close_array(json);
    }
    json_open_array(json, "segments");
    vector_for_each(segment, &part->view.segments) {
        write_segment(json, segment);
        TRY(output_part_drain(part));
    }
    json_close_array(json);
    return NULL;
}

static struct error *write_file(const struct export_job *job, size_t index,
                                struct output_part *part)
{
    const struct covered_file *const file = job->files->items[index];
    const bool has_detail = !job->options->summary_only;
    TRY(has_detail ? view_file(&part->view, job->coverage, file)
                   : view_file_summary(&part->view, job->coverage, file));
    job->summaries[index] = part->view.summary;
    struct json json = {&part->text, .compact = true, .after_value = index > 0};
    json_open_object(&json, NULL);
    if (has_detail)
        TRY(write_branches_and_expansions(job, part, &json));
    json_string(&json, "filename", file->path);
    if (has_detail)
        TRY(write_decisions_and_segments(job->coverage->rules, part, &json));
    write_summary(&json, "summary", job->coverage->rules, &part->view.summary);
    json_close_object(&json);
    return NULL;
}

static void write_function(struct json *json, struct coverage_rules rules,
                           const struct instantiation *function)
{
    const struct mapping *const mapping = function->mapping;
    json_open_object(json, NULL);
    json_open_array(json, "branches");
    for (size_t i = 0; i < mapping->branch_count; i++)
        if (!is_wholly_folded(&mapping->branches[i]))
            write_branch(json, function, &mapping->branches[i]);
    json_close_array(json);
    json_number(json, "count", clamped(instantiation_count(function)));
    write_paths(json, "filenames", function);
    if (rules.release != COVERAGE_RELEASE_14) {
        json_open_array(json, "mcdc_records");
        for (size_t i = 0; i < mapping->decision_count; i++) {
            const struct decision *const decision = &mapping->decisions[i];
            write_decision(json, rules,
                           &(struct view_decision){function, decision, decision->extent});
        }
        json_close_array(json);
    }
    json_string(json, "name", function->name);
    write_regions(json, "regions", function);
    json_close_object(json);
}

static struct error *write_functions(const struct export_job *job, size_t index,
                                     struct output_part *part)
{
    const struct instantiation_list *const functions = &job->coverage->instantiations;
    if (index == 0)
        buffer_text(&part->text, "],\"functions\":[");
    struct json json = {&part->text, .compact = true, .after_value = index > 0};
    const size_t end = MIN((index + 1) * FUNCTIONS_PER_PART, functions->count);
    for (size_t i = index * FUNCTIONS_PER_PART; i < end; i++) {
        write_function(&json, job->coverage->rules, functions->items[i]);
        TRY(output_part_drain(part));
    }
    return NULL;
}

static void write_end(const struct export_job *job, struct output_part *part)
{
    output_part_await_turn(part);
    struct coverage_summary totals = {0};
    for (size_t i = 0; i < job->files->count; i++)
        coverage_summary_add(&totals, &job->summaries[i]);
    const struct coverage_rules rules = job->coverage->rules;
    buffer_text(&part->text, "],");
    write_summary(&(struct json){&part->text, .compact = true}, "totals", rules, &totals);
    buffer_printf(&part->text, "}],\"type\":\"llvm.coverage.json.export\",\"version\":\"%s\"}",
                  rules.release == COVERAGE_RELEASE_22 ? "3.1.0" : "2.0.1");
}

/* The parts are the start, each file, the functions in batches, and the end. */
static struct error *write_part(void *context, size_t index, struct output_part *part)
{
    const struct export_job *const job = context;
    if (index == 0)
        buffer_text(&part->text, "{\"data\":[{\"files\":[");
    else if (index <= job->files->count)
        return write_file(job, index - 1, part);
    else if (index <= job->files->count + job->function_parts)
        return write_functions(job, index - 1 - job->files->count, part);
    else
        write_end(job, part);
    return NULL;
}

struct error *json_export(const char *path, const struct coverage *coverage,
                          const struct covered_file_list *files,
                          const struct json_export_options *options)
{
    AUTO_FREE struct coverage_summary *summaries = calloc(files->count + 1, sizeof(*summaries));
    TRY_ALLOC(summaries);
    struct export_job job = {coverage, files, options, summaries, 0};
    if (!options->summary_only && !options->skip_functions)
        job.function_parts = coverage->instantiations.count / FUNCTIONS_PER_PART + 1;
    return ordered_output_write(path, files->count + job.function_parts + 2, coverage->threads,
                                write_part, &job);
}
