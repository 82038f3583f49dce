#include "jobs/check/report.h"

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/correlate.h"
#include "cli/merge_inputs.h"
#include "jobs/check/json.h"

#include <unistd.h>

struct check {
    struct input_arguments arguments;
    struct string_list against;
    double min_share;
    uint64_t limit;
    bool json;
    struct correlate_arguments correlate;
    struct debug_options debug;

    struct inputs inputs;
    struct finding *findings; /* one for each input */
    struct merge_job job;
    struct checker checker;
    struct build build;
    struct merge_result sum;
    struct staleness staleness;
    struct terminal terminal;
    bool all_whole;
};

static const struct option output_options[] = {
    {"json", NULL, OPTION_FLAG(struct check, json, "Print JSON")},
    {0},
};

static const struct option against_options[] = {
    {"against", NULL,
     OPTION_LIST(struct check, against, "PATH",
                 "Compare the sum of the files with this newly built, instrumented binary, or "
                 "with all in this folder; may be repeated")},
    {"min-share", NULL,
     OPTION_REAL(struct check, min_share, "PERCENT",
                 "Fail if less than PERCENT of the counts still apply")},
    {"topn", "n",
     OPTION_NUMBER(struct check, limit, "N",
                   "List N stale and N missing functions (default 20; 0 for all)")},
    {0},
};

static void check_destroy(struct check *check)
{
    for (size_t i = 0; check->findings && i < check->inputs.files.count; i++)
        finding_destroy(&check->findings[i]);
    free(check->findings);
    inputs_destroy(&check->inputs);
    merge_job_destroy(&check->job);
    staleness_destroy(&check->staleness);
    merge_result_destroy(&check->sum);
    build_destroy(&check->build);
    input_arguments_destroy(&check->arguments);
    vector_destroy(&check->against);
    correlate_arguments_destroy(&check->correlate);
    debug_options_destroy(&check->debug);
}

static struct error *parse(struct check *check, int argc, char **argv)
{
    struct option_group groups[] = {
        {"Stale profiles", against_options, check, 0},
        {"Lightweight profiles", merge_correlate_options, &check->correlate, 0},
        debug_option_group(&check->debug),
        {"Output", output_options, check, 0},
    };
    const struct command_line line = {
        "check [OPTIONS] FILES_OR_FOLDERS...",
        "Says what each file is, and whether it is whole. The exit status is 0 only if all\n"
        "are. With --against, it also says how much of the profile fits a new build:\n\n"
        "  profmill check --against=app-instrumented --min-share=95 app.profdata",
        groups, ARRAY_SIZE(groups), false};
    TRY(command_line_parse(&line, argc, argv, &check->arguments.operands));
    if (check->against.count == 0)
        TRY(option_group_refuse(&groups[0], "needs --against"));
    if (!(check->min_share >= 0 && check->min_share <= 100))
        return error_new(ERROR_USAGE, "--min-share takes a percentage from 0 to 100");
    check->checker.has_binaries = groups[1].given || groups[2].given;
    check->checker.sums = check->against.count > 0;
    return input_arguments_list(&check->arguments, &check->inputs);
}

static struct error *check_input(void *context, const struct input *input, struct span contents)
{
    const struct check *const check = context;
    return check_file(&check->checker, contents, input->path,
                      &check->findings[input - check->inputs.files.items]);
}

static struct error *examine(struct check *check)
{
    struct merge_options options = MERGE_DEFAULTS(&console_warnings);
    TRY(correlate_arguments_apply(&check->correlate, &check->debug, &options));
    TRY(merge_begin(&check->job, &options));
    check->checker.job = &check->job;
    TRY_ALLOC(check->findings = calloc(check->inputs.files.count, sizeof(*check->findings)));
    const struct input_reader reader = {check_input, check, 0, console_progress,
                                        (char[]){"checking"}};
    TRY(inputs_read(&check->inputs, &reader));
    for (size_t i = 0; i < check->inputs.files.count; i++) {
        struct input *const input = &check->inputs.files.items[i];
        if (input->empty)
            TRY(check_input(check, input, SPAN("")));
        TRY(finding_conclude(&check->findings[i], input->path, TAKE(input->error)));
    }
    return NULL;
}

static void print_text(const struct check *check, bool compared, struct buffer *out)
{
    size_t counts[VERDICT_COUNT] = {0};
    const size_t total = check->inputs.files.count;
    for (size_t i = 0; i < total; i++) {
        report_finding(&check->terminal, check->inputs.files.items[i].path, &check->findings[i],
                       out);
        counts[check->findings[i].verdict]++;
    }
    if (total > 1)
        report_verdicts(counts, out);
    if (compared)
        report_staleness(&check->terminal, &check->staleness, check->limit, out);
}

static void print_json(const struct check *check, bool compared, struct buffer *out)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    json_open_array(&json, "files");
    for (size_t i = 0; i < check->inputs.files.count; i++)
        finding_write_json(&json, check->inputs.files.items[i].path, &check->findings[i]);
    json_close_array(&json);
    if (compared)
        staleness_write_json(&json, "against", &check->staleness, check->limit);
    json_close_object(&json);
}

static struct error *print_result(struct check *check, bool compared)
{
    check->all_whole = true;
    for (size_t i = 0; i < check->inputs.files.count; i++)
        check->all_whole &= check->findings[i].verdict == VERDICT_WHOLE;
    AUTO(buffer) out = {0};
    (check->json ? print_json : print_text)(check, compared, &out);
    return file_replace_with_buffer("-", &out);
}

static struct error *compare_with_build(struct check *check)
{
    TRY(merge_finish(&check->job, &check->sum));
    if (check->sum.counts.functions.count == 0)
        return error_new(ERROR_USAGE, "--against needs a count profile, and no input is one");
    return staleness_measure(&check->staleness, &check->sum.counts, &check->build);
}

static struct error *judge_staleness(const struct staleness *staleness, double min_share)
{
    AUTO(buffer) moves = {0};
    if (staleness->moves.count) {
        report_moves(staleness, &moves);
        buffer_char(&moves, '\0');
        TRY(buffer_check(&moves));
    } else if (staleness->matching == 0) {
        console_note("nothing matches: was the binary built from these sources, with the same kind "
                     "of instrumentation and optimization?");
    }
    const double share = staleness_share(staleness);
    const bool moves_suffice =
        share + percent(staleness->moved, staleness->total) >= min_share - 1e-9;
    if (moves.data && (share >= min_share || !moves_suffice))
        console_note("%s", moves.data);
    if (share >= min_share)
        return NULL;
    return error_note(error_new(ERROR_MISMATCH,
                                "only %.1f%% of the counts still apply; --min-share asks for %g%%",
                                staleness_shown_share(staleness), min_share),
                      "%s",
                      moves.data && moves_suffice ? moves.data
                                                  : "collect the profile again with the new build");
}

static struct error *run_check(struct check *check, int argc, char **argv)
{
    TRY(parse(check, argc, argv));
    vector_for_each(path, &check->against)
        TRY(build_add_path(&check->build, *path, &console_warnings));
    TRY(examine(check));
    correlate_arguments_warn_unused(&check->correlate, &check->debug, &check->job);
    const bool compares = check->against.count > 0;
    /* What was found in the files is printed even if they cannot be added up. */
    struct error *const error =
        compares ? compare_with_build(check) : merge_finish(&check->job, NULL);
    struct error *const unwritten = print_result(check, compares && !error);
    if (error)
        error_free(unwritten);
    TRY(error ?: unwritten);
    return compares ? judge_staleness(&check->staleness, check->min_share) : NULL;
}

int check_command(int argc, char **argv)
{
    AUTO(check) check = {.limit = 20, .correlate = CORRELATE_DEFAULTS};
    check.terminal = terminal_of(STDOUT_FILENO);
    return console_finish(run_check(&check, argc, argv)) || !check.all_whole;
}
