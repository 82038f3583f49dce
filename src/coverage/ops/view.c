#include "coverage/ops/view.h"

#include "base/parallel.h"
#include "coverage/ops/groups.h"
#include "coverage/ops/layers.h"

struct view_scratch {
    struct layer_stack stack;
    struct counted_region_vector regions;
    struct segment_vector segments;
    struct line_run_vector lines;
};

static struct error *start_view(struct view *view, const struct covered_file *file)
{
    view->file = file;
    view->segments.count = view->lines.count = view->groups.count = 0;
    view->expansions.count = view->decisions.count = 0;
    view->branches.count = view->macro_branches.count = 0;
    view->summary = (struct coverage_summary){0};
    arena_destroy(&view->arena);
    if (!view->scratch)
        TRY_ALLOC(view->scratch = calloc(1, sizeof(*view->scratch)));
    return NULL;
}

void view_destroy(struct view *view)
{
    if (view->scratch) {
        layer_stack_destroy(&view->scratch->stack);
        vector_destroy(&view->scratch->regions);
        vector_destroy(&view->scratch->segments);
        vector_destroy(&view->scratch->lines);
    }
    free(TAKE(view->scratch));
    vector_destroy(&view->segments);
    vector_destroy(&view->lines);
    vector_destroy(&view->expansions);
    vector_destroy(&view->branches);
    vector_destroy(&view->decisions);
    vector_destroy(&view->groups);
    vector_destroy(&view->macro_branches);
    arena_destroy(&view->arena);
}

static bool is_excluded(const struct covered_file *file, uint32_t line)
{
    return file->excluded && line_set_contains(file->excluded, line);
}

static bool is_branch_excluded(const struct covered_file *file, uint32_t line)
{
    return is_excluded(file, line) ||
           (file->excluded_branches && line_set_contains(file->excluded_branches, line));
}

/* Whether a file id is the function's own text, or is reached from there. */
static bool is_reached(const struct mapping *mapping, uint32_t file_id)
{
    return file_id == mapping->main_id || mapping->files[file_id].site;
}

/* Where something that lies in a file id stands in the function's own text. */
static struct extent extent_in_function(const struct mapping *mapping, uint32_t file_id,
                                        struct extent extent)
{
    const struct region *const site = mapping->files[file_id].site;
    return site ? site->extent : extent;
}

static struct error *find_lines(const struct coverage *coverage,
                                const struct segment_vector *segments,
                                struct line_run_vector *lines)
{
    const struct coverage_rules rules = coverage->rules;
    return lines_from_segments(segments, rules.as_llvm && rules.release == COVERAGE_RELEASE_14,
                               lines);
}

static struct error *remove_excluded_lines(struct view *view)
{
    const struct line_set *const excluded = view->file->excluded;
    if (!excluded || !excluded->count)
        return NULL;
    struct line_run_vector *const kept = &view->scratch->lines;
    kept->count = 0;
    const struct line_range *range = excluded->items;
    const struct line_range *const end = range + excluded->count;
    vector_for_each(whole, &view->lines)
        for (struct line_run run = *whole;; range++) {
            while (range < end && range->last < run.first)
                range++;
            const uint32_t last = range < end ? MIN(run.last, range->first - 1) : run.last;
            if (run.first <= last)
                TRY_ALLOC(vector_push(kept, (struct line_run){run.first, last, run.count}));
            if (range == end || range->last >= run.last)
                break;
            run.first = range->last + 1;
        }
    const struct line_run_vector all = view->lines;
    view->lines = *kept;
    *kept = all;
    return NULL;
}

static struct coverage_tally tally_lines(const struct line_run_vector *lines)
{
    struct coverage_tally tally = {0};
    vector_for_each(run, lines) {
        tally.total += run->last - run->first + 1;
        tally.covered += run->count ? run->last - run->first + 1 : 0;
    }
    return tally;
}

static void tally_regions(const struct instantiation *function, struct coverage_tally *tally)
{
    const struct mapping *const mapping = function->mapping;
    const struct covered_file *const file = instantiation_file(function);
    for (size_t i = 0; i < mapping->region_count; i++) {
        const struct region *const region = &mapping->regions[i];
        if (region->kind != REGION_CODE)
            continue;
        const struct extent extent = extent_in_function(mapping, region->file_id, region->extent);
        if (!file->excluded || !is_excluded(file, extent.start.line))
            tally_count(tally, slot_count(function, region->slot) != 0);
    }
}

static void tally_branches(struct coverage_rules rules, const struct instantiation *function,
                           struct coverage_tally *tally)
{
    const struct mapping *const mapping = function->mapping;
    const struct covered_file *const file = instantiation_file(function);
    for (size_t i = 0; i < mapping->branch_count; i++) {
        const struct branch *const branch = &mapping->branches[i];
        const struct extent extent = extent_in_function(mapping, branch->file_id, branch->extent);
        if (!is_reached(mapping, branch->file_id) || is_branch_excluded(file, extent.start.line))
            continue;
        for (size_t side = 0; side < 2; side++)
            if (!branch_side_is_folded(rules, branch, side))
                tally_count(tally, slot_count(function, branch->slots[side]) != 0);
    }
}

/* LLVM overlooks the decisions in macros. */
static bool is_decision_of_function(struct coverage_rules rules,
                                    const struct instantiation *function,
                                    const struct decision *decision)
{
    const struct mapping *const mapping = function->mapping;
    if (rules.as_llvm)
        return decision->file_id == mapping->main_id;
    const struct extent extent = extent_in_function(mapping, decision->file_id, decision->extent);
    return is_reached(mapping, decision->file_id) &&
           !is_branch_excluded(instantiation_file(function), extent.start.line);
}

/* Adds the function's regions, branches and conditions. */
static void tally_details(struct coverage_rules rules, const struct instantiation *function,
                          struct coverage_summary *summary)
{
    const struct mapping *const mapping = function->mapping;
    tally_regions(function, &summary->regions);
    tally_branches(rules, function, &summary->branches);
    for (size_t i = 0; i < mapping->decision_count; i++) {
        const struct decision *const decision = &mapping->decisions[i];
        if (!is_decision_of_function(rules, function, decision))
            continue;
        for (size_t c = 0; c < decision->condition_count; c++)
            if (!condition_is_folded_by(rules, mapping, &decision->conditions[c]))
                tally_count(&summary->mcdc,
                            condition_is_covered(decision_vectors(function, decision), c));
    }
}

/* `line` is 0 for each branch's own. */
static struct error *list_branches(const struct instantiation *function, uint32_t file_id,
                                   uint32_t line, struct view_branch_vector *list)
{
    const struct mapping_file *const file = &function->mapping->files[file_id];
    const struct covered_file *const shown_in =
        line ? instantiation_file(function) : function->files[file_id];
    for (size_t i = 0; i < file->branch_count; i++) {
        const struct branch *const branch = &function->mapping->branches[file->first_branch + i];
        const struct view_branch listed = {function, branch,
                                           line ? line : branch->extent.start.line};
        if (!is_branch_excluded(shown_in, listed.line))
            TRY_ALLOC(vector_push(list, listed));
    }
    return NULL;
}

struct error *expansion_list_branches(struct view_expansion expansion,
                                      struct view_branch_vector *list)
{
    const struct mapping *const mapping = expansion.function->mapping;
    const struct mapping_file *const file = &mapping->files[expansion.region->expanded_id];
    for (size_t i = 0; i < file->region_count; i++) {
        const struct region *const region = &mapping->regions[file->first_region + i];
        if (region->kind == REGION_EXPANSION)
            TRY(expansion_list_branches((struct view_expansion){expansion.function, region}, list));
    }
    const struct region *const site = file->site ? file->site : expansion.region;
    return list_branches(expansion.function, expansion.region->expanded_id, site->extent.start.line,
                         list);
}

static struct error *list_expansions(struct view *view, const struct instantiation *function,
                                     uint32_t file_id)
{
    const struct mapping_file *const file = &function->mapping->files[file_id];
    for (size_t i = 0; function->mapping->file_count > 1 && i < file->region_count; i++) {
        const struct region *const region = &function->mapping->regions[file->first_region + i];
        if (region->kind == REGION_EXPANSION && !is_excluded(view->file, region->extent.start.line))
            TRY_ALLOC(vector_push(&view->expansions, (struct view_expansion){function, region}));
    }
    return NULL;
}

/* Lists the expansions, branches and decisions of a function's own text. */
static struct error *list_details(struct view *view, struct coverage_rules rules,
                                  const struct instantiation *function)
{
    const struct mapping *const mapping = function->mapping;
    TRY(list_expansions(view, function, mapping->main_id));
    TRY(list_branches(function, mapping->main_id, 0, &view->branches));
    for (size_t i = 0; i < mapping->decision_count; i++) {
        const struct decision *const decision = &mapping->decisions[i];
        const struct extent extent =
            extent_in_function(mapping, decision->file_id, decision->extent);
        if (is_decision_of_function(rules, function, decision))
            TRY_ALLOC(
                vector_push(&view->decisions, (struct view_decision){function, decision, extent}));
    }
    return NULL;
}

/* LLVM lists what lies in the file, instantiation by instantiation, and in macros' definitions. */
static struct error *list_details_as_llvm(struct view *view, struct coverage_rules rules,
                                          const struct instantiation *function)
{
    const struct mapping *const mapping = function->mapping;
    if (instantiation_file(function) == view->file)
        TRY(list_expansions(view, function, mapping->main_id));
    const uint32_t listed_ids = rules.release == COVERAGE_RELEASE_22 ? mapping->file_count : 1;
    for (uint32_t id = 0; mapping->branch_count && id < listed_ids; id++)
        if (function->files[id] == view->file)
            TRY(list_branches(function, id, 0, &view->branches));
    for (size_t i = 0; i < mapping->decision_count; i++) {
        const struct decision *const decision = &mapping->decisions[i];
        if (function->files[decision->file_id] == view->file)
            TRY_ALLOC(vector_push(&view->decisions,
                                  (struct view_decision){function, decision, decision->extent}));
    }
    return NULL;
}

static struct error *view_layer(struct view *view, const struct coverage *coverage,
                                const struct instantiation *function, uint32_t file_id)
{
    TRY(start_view(view, function->files[file_id]));
    TRY(layer_segments(function, file_id, flattening_of(coverage), &view->scratch->regions,
                       &view->segments));
    TRY(find_lines(coverage, &view->segments, &view->lines));
    return remove_excluded_lines(view);
}

struct error *view_function(struct view *view, const struct coverage *coverage,
                            const struct instantiation *function)
{
    TRY(view_layer(view, coverage, function, function->mapping->main_id));
    view->summary.lines = tally_lines(&view->lines);
    tally_count(&view->summary.functions, instantiation_count(function) != 0);
    view->summary.instantiations = view->summary.functions;
    tally_details(coverage->rules, function, &view->summary);
    return list_details(view, coverage->rules, function);
}

struct error *view_expansion(struct view *view, const struct coverage *coverage,
                             struct view_expansion expansion)
{
    const uint32_t file_id = expansion.region->expanded_id;
    TRY(view_layer(view, coverage, expansion.function, file_id));
    TRY(list_expansions(view, expansion.function, file_id));
    return list_branches(expansion.function, file_id, 0, &view->branches);
}

static void take_larger(struct coverage_tally *best, struct coverage_tally tally)
{
    best->covered = MAX(best->covered, tally.covered);
    best->total = MAX(best->total, tally.total);
}

/* LLVM adds up, for each group and each number, the largest that any member has. */
static struct error *summarize_group_as_llvm(struct view *view, const struct coverage *coverage,
                                             const struct function_group *group)
{
    struct view_scratch *const scratch = view->scratch;
    struct coverage_summary best = {0};
    for (size_t i = 0; i < group->member_count; i++) {
        const struct instantiation *const member = group->members[i];
        struct coverage_summary own = {0};
        TRY(layer_segments(member, member->mapping->main_id, flattening_of(coverage),
                           &scratch->regions, &scratch->segments));
        TRY(find_lines(coverage, &scratch->segments, &scratch->lines));
        tally_details(coverage->rules, member, &own);
        take_larger(&best.lines, tally_lines(&scratch->lines));
        take_larger(&best.regions, own.regions);
        take_larger(&best.branches, own.branches);
        take_larger(&best.mcdc, own.mcdc);
    }
    coverage_summary_add(&view->summary, &best);
    return NULL;
}

static struct error *find_file_lines(struct view *view, const struct coverage *coverage)
{
    view->scratch->stack.how = flattening_of(coverage);
    vector_for_each(function, &view->file->instantiations)
        if (!(*function)->is_filtered_out)
            TRY(layer_stack_add(&view->scratch->stack, *function, view->file));
    TRY(layer_stack_flatten(&view->scratch->stack, &view->segments));
    TRY(find_lines(coverage, &view->segments, &view->lines));
    return remove_excluded_lines(view);
}

static struct error *fill_file_view(struct view *view, const struct coverage *coverage,
                                    const struct covered_file *file, bool summary_only)
{
    const struct coverage_rules rules = coverage->rules;
    TRY(start_view(view, file));
    TRY(groups_find(file, rules, &view->arena, &view->groups));
    if (!rules.as_llvm || !summary_only)
        TRY(find_file_lines(view, coverage));
    if (!rules.as_llvm)
        view->summary.lines = tally_lines(&view->lines);

    size_t kept = 0;
    vector_for_each(group, &view->groups) {
        if (rules.as_llvm)
            TRY(summarize_group_as_llvm(view, coverage, group));
        else
            tally_details(rules, group->whole, &view->summary);
        if (!rules.as_llvm && !summary_only)
            TRY(list_details(view, rules, group->whole));
        if (is_excluded(file, group->start.line))
            continue;
        tally_count(&view->summary.functions, group->count != 0);
        for (size_t i = 0; i < group->member_count; i++)
            tally_count(&view->summary.instantiations, instantiation_count(group->members[i]) != 0);
        view->groups.items[kept++] = *group;
    }
    view->groups.count = kept;

    if (rules.as_llvm && !summary_only)
        vector_for_each(function, &file->instantiations)
            TRY(list_details_as_llvm(view, rules, *function));
    vector_for_each(expansion, &view->expansions)
        if (expansion->function->mapping->branch_count)
            TRY(expansion_list_branches(*expansion, &view->macro_branches));
    return NULL;
}

struct error *view_file(struct view *view, const struct coverage *coverage,
                        const struct covered_file *file)
{
    return fill_file_view(view, coverage, file, false);
}

struct error *view_file_summary(struct view *view, const struct coverage *coverage,
                                const struct covered_file *file)
{
    return fill_file_view(view, coverage, file, true);
}

struct summarizing {
    const struct coverage *coverage;
    const struct covered_file_list *files;
    struct coverage_summary *summaries;
    struct view *views; /* one for each thread */
};

static struct error *summarize_file(void *context, size_t index, unsigned worker)
{
    const struct summarizing *const job = context;
    TRY(view_file_summary(&job->views[worker], job->coverage, job->files->items[index]));
    job->summaries[index] = job->views[worker].summary;
    return NULL;
}

struct error *summarize_files(const struct coverage *coverage,
                              const struct covered_file_list *files,
                              struct coverage_summary *summaries)
{
    const unsigned width = parallel_width(coverage->threads, files->count);
    AUTO_FREE struct view *views = calloc(width, sizeof(*views));
    TRY_ALLOC(views);
    struct summarizing job = {coverage, files, summaries, views};
    struct error *const error = parallel_for(files->count, width, summarize_file, &job);
    for (size_t i = 0; i < width; i++)
        view_destroy(&views[i]);
    return error;
}
