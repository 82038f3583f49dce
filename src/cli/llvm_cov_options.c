#include "cli/llvm_cov_options.h"

#include "cli/console.h"
#include "cli/merge_counts.h"
#include "cli/response_file.h"
#include "format/release.h"
#include "jobs/llvm_cov/demangler.h"
#include "jobs/llvm_cov/load.h"
#include "output/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_RELEASE_WITH_MCDC = 18,
    FIRST_RELEASE_WITH_JSON_3 = 21,
};

#define ARGS struct llvm_cov_command
static const struct option input_options[] = {
    {"object", NULL, OPTION_LIST(ARGS, objects, "FILE", "One more binary, object file or archive")},
    {"arch", NULL,
     OPTION_LIST(ARGS, architectures, "NAME",
                 "The slice of universal files: once, or once for each")},
    {"instr-profile", NULL,
     OPTION_LIST(ARGS, profiles, "PATH", "A profile of any kind, or a folder of them; repeatable"),
     OPTION_EMPTY_IS_NONE},
    {"empty-profile", NULL, OPTION_FLAG(ARGS, empty_profile, "Report as if nothing had run")},
    {"check-binary-ids", NULL,
     OPTION_FLAG(ARGS, check_binary_ids,
                 "Fail unless each binary that the profile lists is found")},
    {"num-threads", "j", OPTION_NUMBER(ARGS, threads, "N", "Use N threads (default: one per CPU)")},
    {"dump", NULL, OPTION_FLAG(ARGS, dump, "Name every function whose hash is not in the profile")},
    {"dump-collected-objects", NULL, OPTION_FLAG(ARGS, dump_objects, "Only print the objects")},
    {0},
};

static const struct option source_options[] = {
    {"sources", NULL,
     OPTION_LIST(ARGS, sources, "PATHS",
                 "Report on these files and folders: all further operands")},
    {"ignore-filename-regex", NULL,
     OPTION_LIST(ARGS, ignored, "REGEX", "Leave out the files whose paths match")},
    {"path-equivalence", NULL,
     OPTION_LIST(ARGS, equivalences, "FROM,TO", "Sources that were compiled in FROM are now in TO"),
     OPTION_EMPTY_IS_NONE},
    {"compilation-dir", NULL,
     OPTION_STRING(ARGS, compilation_dir, "FOLDER", "Where recorded relative paths start"),
     OPTION_EMPTY_IS_NONE},
    {"dump-collected-paths", NULL, OPTION_FLAG(ARGS, dump_paths, "Only print the sources named")},
    {0},
};

static const struct option output_options[] = {
    {"format", NULL,
     OPTION_CHOICE(ARGS, format, "text|html|lcov",
                   "For export, text is JSON; html is for show, and lcov for export")},
    {"use-color", "color",
     OPTION_FLAG(ARGS, use_colour, "Colour listings and tables (default: on a terminal)")},
    {0},
};

static const struct option summary_only_options[] = {
    {"summary-only", NULL, OPTION_FLAG(ARGS, summary_only, "Export only each file's totals")},
    {0},
};

static const struct option column_options[] = {
    {"show-region-summary", NULL,
     OPTION_FLAG(ARGS, listing.region_summary, "Regions (default: true)")},
    {"show-branch-summary", NULL,
     OPTION_FLAG(ARGS, listing.branch_summary, "Branches (default: true)")},
    {"show-mcdc-summary", NULL, OPTION_FLAG(ARGS, listing.mcdc_summary, "MC/DC conditions")},
    {"show-instantiation-summary", NULL,
     OPTION_FLAG(ARGS, listing.instantiation_summary, "Instantiations")},
    {0},
};

static const struct option demangler_options[] = {
    {"Xdemangler", NULL,
     OPTION_LIST(ARGS, demangler, "WORD", "A program that demangles names; then its arguments")},
    {0},
};

/* The thresholds come first, in the order of add_thresholds(). */
static const struct option function_options[] = {
    {"line-coverage-gt", NULL, OPTION_REAL(ARGS, thresholds[0], "PERCENT", "With more lines run")},
    {"line-coverage-lt", NULL, OPTION_REAL(ARGS, thresholds[1], "PERCENT", "With fewer lines run")},
    {"region-coverage-gt", NULL,
     OPTION_REAL(ARGS, thresholds[2], "PERCENT", "With more regions run")},
    {"region-coverage-lt", NULL,
     OPTION_REAL(ARGS, thresholds[3], "PERCENT", "With fewer regions run")},
    {"name", NULL, OPTION_LIST(ARGS, names, "TEXT", "With TEXT in their mangled names")},
    {"name-regex", NULL, OPTION_LIST(ARGS, name_patterns, "REGEX", "Whose mangled names match")},
    {"name-allowlist", NULL,
     OPTION_LIST(ARGS, allowlists, "FILE", "That match a line allowlist_fun:GLOB of FILE")},
    {0},
};

/* Stands among the operands where --sources was. */
static const char sources_mark[] = "";

/* --sources takes no value in LLVM, but makes sources of all the operands after it. */
static struct error *mark_sources(int argc, char **argv, struct string_list *words)
{
    AUTO_FREE struct string_list expanded = {0};
    for (int i = 0; i < argc; i++)
        TRY(response_file_expand(argv[i], &expanded));
    vector_for_each(word, &expanded) {
        const size_t dashes = strspn(*word, "-");
        struct span value = span_of(*word + dashes), name;
        const bool has_value = span_cut(&value, '=', &name);
        const bool is_sources = dashes && dashes <= 2 && span_equal(name, SPAN("sources"));
        TRY_ALLOC(vector_push(words, is_sources ? sources_mark : *word));
        if (is_sources && has_value)
            TRY_ALLOC(vector_push(words, value.data));
    }
    return NULL;
}

/* The first operand is an object, and comes before those of --object. */
static struct error *take_operands(struct llvm_cov_command *command,
                                   const struct string_list *operands)
{
    vector_for_each(operand, operands) {
        if (*operand == sources_mark)
            continue;
        const bool is_object = operand == operands->items;
        TRY_ALLOC(vector_push(is_object ? &command->objects : &command->sources, *operand));
        for (size_t i = command->objects.count; is_object && i--;)
            command->objects.items[i] = i ? command->objects.items[i - 1] : *operand;
    }
    return NULL;
}

static struct error *read_rules(struct coverage_rules *rules)
{
    const char *const text = getenv("PROFMILL_COV_RULES");
    const struct span word = span_trim(span_of(text ? text : ""));
    rules->as_llvm = span_equal_ignoring_case(word, "llvm");
    if (word.size && !rules->as_llvm && !span_equal_ignoring_case(word, "profmill"))
        return error_new(ERROR_USAGE, "PROFMILL_COV_RULES takes profmill or llvm, not '%s'", text);
    const struct release *release;
    TRY(chosen_release(NULL, &release));
    if (release && release->llvm < FIRST_RELEASE_WITH_JSON_3)
        rules->release =
            release->llvm < FIRST_RELEASE_WITH_MCDC ? COVERAGE_RELEASE_14 : COVERAGE_RELEASE_19;
    return NULL;
}

bool llvm_cov_was_given(const struct llvm_cov_command *command, enum llvm_cov_group group,
                        const char *name)
{
    return option_was_given(&command->groups[group], name);
}

void llvm_cov_warn_unused(const struct option_group *group, const char *where)
{
    for (const struct option *option = group->options; option->name; option++)
        if (option_was_given(group, option->name))
            warning(&console_warnings, "--%s has no effect %s", option->name, where);
}

static struct error *add_thresholds(struct llvm_cov_command *command)
{
    for (size_t i = 0; i < ARRAY_SIZE(command->thresholds); i++) {
        const struct coverage_threshold threshold = {i >= 2, i % 2, command->thresholds[i]};
        if (llvm_cov_was_given(command, GROUP_FUNCTIONS, function_options[i].name))
            TRY_ALLOC(vector_push(&command->filter.thresholds, threshold));
    }
    return NULL;
}

static struct error *make_filter(struct llvm_cov_command *command)
{
    struct function_filter *const filter = &command->filter;
    filter->has_names =
        command->names.count || command->name_patterns.count || command->allowlists.count;
    vector_for_each(name, &command->names)
        TRY_ALLOC(vector_push(&filter->parts, *name));
    TRY(pattern_list_compile(&filter->patterns, command->name_patterns.items,
                             command->name_patterns.count));
    vector_for_each(path, &command->allowlists)
        TRY(function_filter_add_allowlist(filter, *path));
    return add_thresholds(command);
}

static struct error *make_choice(struct llvm_cov_command *command)
{
    struct source_choice *const choice = &command->choice;
    TRY(pattern_list_compile(&choice->ignored, command->ignored.items, command->ignored.count));
    vector_for_each(argument, &command->equivalences)
        TRY(source_choice_add_equivalence(choice, *argument));
    vector_for_each(argument, &command->sources)
        TRY(source_choice_add(choice, *argument, !command->coverage.rules.as_llvm,
                              &console_warnings));
    return NULL;
}

static struct error *check_inputs(const struct llvm_cov_command *command)
{
    if (!command->profiles.count == !command->empty_profile)
        return error_new(ERROR_USAGE,
                         "exactly one of -instr-profile and -empty-profile must be specified");
    if (!command->objects.count && !command->debug.folders.count && !command->debug.debuginfod)
        return error_note(error_new(ERROR_USAGE, "no filenames specified"),
                          "name a binary that was built for coverage");
    const size_t architectures = command->architectures.count;
    if (architectures > 1 && architectures != command->objects.count)
        return error_new(ERROR_USAGE, "--arch is given %zu times, but there are %zu objects",
                         architectures, command->objects.count);
    return NULL;
}

struct error *llvm_cov_parse(struct llvm_cov_command *command, struct option_group own,
                             const char *usage, const char *description, int argc, char **argv)
{
    const struct option_group groups[GROUP_COUNT] = {
        own,
        {"Inputs", input_options, command, 0},
        {"Sources", source_options, command, 0},
        {"Output", output_options, command, 0},
        {NULL, summary_only_options, command, 0},
        {"Columns of tables", column_options, command, 0},
        {"Names", demangler_options, command, 0},
        {"Show only the functions", function_options, command, 0},
        debug_option_group(&command->debug),
    };
    memcpy(command->groups, groups, sizeof(groups));
    command->listing.region_summary = command->listing.branch_summary = true;
    command->use_colour = terminal_of(STDOUT_FILENO).colour;
    const char *const servers = getenv("DEBUGINFOD_URLS");
    command->debug.debuginfod = servers && span_trim(span_of(servers)).size;

    AUTO_FREE struct string_list words = {0}, operands = {0};
    TRY(mark_sources(argc, argv, &words));
    const struct command_line line = {usage, description, command->groups, GROUP_COUNT, false};
    TRY(command_line_parse(&line, (int)words.count, (char **)words.items, &operands));
    TRY(take_operands(command, &operands));
    TRY(check_inputs(command));
    TRY(read_rules(&command->coverage.rules));
    command->coverage.threads = (unsigned)MIN(command->threads, UINT16_MAX);
    TRY(make_choice(command));
    TRY(make_filter(command));

    command->is_done = command->dump_objects || command->dump_paths;
    for (size_t i = 0; command->dump_objects && i < command->objects.count; i++)
        puts(command->objects.items[i]);
    for (size_t i = 0; command->dump_paths && i < command->choice.paths.count; i++)
        puts(command->choice.paths.items[i].data);
    return NULL;
}

static struct error *load(struct llvm_cov_command *command, bool all_functions)
{
    const struct string_list *const architectures = &command->architectures;
    AUTO_VECTOR(struct coverage_input) objects = {0};
    for (size_t i = 0; i < command->objects.count; i++) {
        const char *const architecture =
            architectures->count ? architectures->items[i % architectures->count] : NULL;
        TRY_ALLOC(vector_push(&objects,
                              (struct coverage_input){command->objects.items[i], architecture}));
    }
    const struct llvm_cov_inputs inputs = {
        .objects = objects.items,
        .object_count = objects.count,
        .profiles = command->profiles.items,
        .profile_count = command->profiles.count,
        .compilation_dir = command->compilation_dir,
        /* A source argument is matched by its local path, so it may name an ignored file. */
        .ignored = all_functions || command->sources.count ? NULL : &command->choice.ignored,
        .search = debug_options_search(&command->debug),
        .tolerates_servers = command->debug.debuginfod &&
                             !llvm_cov_was_given(command, GROUP_DEBUG_FILES, "debuginfod"),
        .requires_all_binaries = command->check_binary_ids,
    };
    return llvm_cov_load(&command->coverage, &inputs, &console_warnings);
}

static void dump_mismatch(const struct instantiation *function)
{
    console_note("hash-mismatch: No profile record found for '%.*s' with hash = 0x%" PRIx64,
                 SPAN_ARGS(function->name), function->hash);
}

struct error *llvm_cov_prepare(struct llvm_cov_command *command, struct llvm_cov_needs needs)
{
    struct coverage *const coverage = &command->coverage;
    TRY(load(command, needs.all_functions));
    for (size_t i = 0; command->dump && i < coverage->mismatched.count; i++)
        dump_mismatch(coverage->mismatched.items[i]);

    TRY(source_choice_apply(&command->choice, coverage, &command->files));
    const bool lists_all =
        !command->files.count && !(needs.named_files && command->choice.paths.count);
    if (command->sources.count && !command->files.count)
        warning(&console_warnings, "none of the sources named has coverage%s",
                lists_all ? ", so all files are reported" : "");
    if (lists_all)
        TRY(source_choice_list_all(&command->choice, coverage, &command->files));

    if (!needs.names || !command->demangler.count)
        return NULL;
    TRY_ALLOC(vector_push(&command->demangler, NULL));
    return coverage_run_demangler(coverage, command->demangler.items, &console_warnings);
}

void llvm_cov_command_destroy(struct llvm_cov_command *command)
{
    struct string_list *const lists[] = {
        &command->objects,       &command->architectures, &command->profiles,  &command->sources,
        &command->equivalences,  &command->ignored,       &command->demangler, &command->names,
        &command->name_patterns, &command->allowlists};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        vector_destroy(lists[i]);
    debug_options_destroy(&command->debug);
    source_choice_destroy(&command->choice);
    function_filter_destroy(&command->filter);
    coverage_destroy(&command->coverage);
    vector_destroy(&command->files);
}
