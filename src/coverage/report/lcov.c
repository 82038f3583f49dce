#include "coverage/report/lcov.h"

#include "coverage/report/digits.h"
#include "coverage/report/introsort.h"
#include "coverage/report/ordered_output.h"

enum {
    LONGEST_RECORD = 96
};

/* A path or name must not end its line, or what follows it would be read as a record. */
static void append_line_of(struct buffer *out, struct span text)
{
    struct span head;
    while (span_cut(&text, '\n', &head)) {
        buffer_span(out, head);
        buffer_char(out, '?');
    }
    buffer_span(out, head);
    buffer_char(out, '\n');
}

static void append_tally(struct buffer *out, const char *prefix, struct coverage_tally tally)
{
    buffer_printf(out, "%sF:%zu\n%sH:%zu\n", prefix, (size_t)tally.total, prefix,
                  (size_t)tally.covered);
}

static void append_function(struct buffer *out, bool with_count, uint32_t line, uint64_t count,
                            struct span name)
{
    buffer_span(out, with_count ? SPAN("FNDA:") : SPAN("FN:"));
    buffer_decimal(out, with_count ? count : line);
    buffer_char(out, ',');
    append_line_of(out, name);
}

/* Readers count the functions that a record lists, so under our rules it lists groups. */
static void append_functions(struct buffer *out, const struct view *view, bool by_group,
                             bool with_count)
{
    if (by_group) {
        vector_for_each(group, &view->groups)
            append_function(out, with_count, group->start.line, group->count, group->whole->name);
        return;
    }
    vector_for_each(function, &view->file->instantiations)
        if ((*function)->files[0] == view->file)
            append_function(out, with_count, (*function)->mapping->regions[0].extent.start.line,
                            instantiation_count(*function), (*function)->name);
}

/* `part` may be NULL; otherwise `out` is its text. */
static struct error *append_lines(struct buffer *out, const struct view *view,
                                  struct output_part *part)
{
    vector_for_each(run, &view->lines)
        for (uint32_t line = run->first; line <= run->last; line++) {
            char *at = buffer_extend(out, LONGEST_RECORD);
            TRY_ALLOC(at);
            at = put_field(put_literal(at, "DA:"), line, ',');
            out->size = (size_t)(put_field(at, run->count, '\n') - out->data);
            if (part)
                TRY(output_part_drain(part));
        }
    return NULL;
}

struct listed_branch {
    uint64_t start;        /* its own, or that of the outermost macro that it is reached through */
    const uint64_t *inner; /* the starts of the other macros on the way */
    uint32_t inner_count;
    uint32_t order;
    uint64_t counts[2];
    bool is_folded[2];
};

struct branch_list {
    struct coverage_rules rules;
    VECTOR(struct listed_branch) branches;
    struct arena arena;
};

static void branch_list_destroy(struct branch_list *list)
{
    vector_destroy(&list->branches);
    arena_destroy(&list->arena);
}

static struct error *trace_macros(struct branch_list *list, const struct mapping *mapping,
                                  uint32_t file_id, struct listed_branch *listed)
{
    const struct region *const site = mapping->files[file_id].site;
    const struct region *const innermost = mapping->files[file_id].opened_by;
    listed->start = position_key(site->extent.start);
    for (const struct region *at = innermost; at != site;
         at = mapping->files[at->file_id].opened_by)
        listed->inner_count++;
    uint64_t *inner = arena_new(&list->arena, uint64_t, listed->inner_count);
    TRY_ALLOC(listed->inner = inner);
    inner += listed->inner_count;
    for (const struct region *at = innermost; at != site;
         at = mapping->files[at->file_id].opened_by)
        *--inner = position_key(at->extent.start);
    return NULL;
}

static struct error *list_branch(struct branch_list *list, const struct view_branch *shown,
                                 bool is_through_macro)
{
    const struct branch *const branch = shown->branch;
    struct listed_branch listed = {
        .start = position_key((struct position){shown->line, branch->extent.start.column}),
        .order = (uint32_t)list->branches.count};
    for (size_t side = 0; side < 2; side++) {
        listed.counts[side] = view_branch_count(shown, side);
        listed.is_folded[side] = !branch->slots[side];
    }
    /* Before 22, LLVM orders a macro's branches by their columns in its definition. */
    if (!list->rules.as_llvm || list->rules.release == COVERAGE_RELEASE_22) {
        if (listed.is_folded[false] && listed.is_folded[true])
            return NULL;
        if (is_through_macro)
            TRY(trace_macros(list, shown->function->mapping, branch->file_id, &listed));
    }
    TRY_ALLOC(vector_push(&list->branches, listed));
    return NULL;
}

static struct error *list_member_branches(struct branch_list *list,
                                          const struct instantiation *member)
{
    const struct mapping *const mapping = member->mapping;
    for (size_t i = 0; i < mapping->branch_count; i++) {
        const struct branch *const branch = &mapping->branches[i];
        const struct view_branch shown = {member, branch, branch->extent.start.line};
        if (branch->file_id == mapping->main_id || mapping->files[branch->file_id].site)
            TRY(list_branch(list, &shown, branch->file_id != mapping->main_id));
    }
    return NULL;
}

static struct error *list_branches(struct branch_list *list, const struct view *view, bool split)
{
    if (split && !list->rules.as_llvm) {
        vector_for_each(group, &view->groups)
            for (size_t i = 0; i < group->member_count; i++)
                TRY(list_member_branches(list, group->members[i]));
        return NULL;
    }
    TRY_ALLOC(vector_reserve(&list->branches, view->branches.count + view->macro_branches.count));
    vector_for_each(branch, &view->branches)
        TRY(list_branch(list, branch, false));
    vector_for_each(branch, &view->macro_branches)
        TRY(list_branch(list, branch, true));
    return NULL;
}

static int compare_places(const struct listed_branch *a, const struct listed_branch *b)
{
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    for (size_t i = 0; i < MIN(a->inner_count, b->inner_count); i++)
        if (a->inner[i] != b->inner[i])
            return COMPARE(a->inner[i], b->inner[i]);
    return COMPARE(a->inner_count, b->inner_count);
}

static int by_place(const void *left, const void *right)
{
    const struct listed_branch *const a = left, *const b = right;
    const int order = compare_places(a, b);
    return order ? order : COMPARE(a->order, b->order);
}

static void sort_by_place(struct branch_list *list)
{
    for (size_t i = 1; i < list->branches.count; i++)
        if (by_place(&list->branches.items[i - 1], &list->branches.items[i]) > 0) {
            vector_sort(&list->branches, by_place);
            return;
        }
}

static struct error *sort_as_older_llvm(struct branch_list *list)
{
    const size_t count = list->branches.count;
    struct keyed_index *const keys = arena_new(&list->arena, struct keyed_index, count);
    const struct listed_branch *const unsorted =
        arena_copy(&list->arena, list->branches.items, count * sizeof(*unsorted));
    TRY_ALLOC(keys && unsorted);
    for (size_t i = 0; i < count; i++)
        keys[i] = (struct keyed_index){unsorted[i].start, i};
    introsort(keys, count);
    for (size_t i = 0; i < count; i++)
        list->branches.items[i] = unsorted[keys[i].index];
    return NULL;
}

/* This is how LLVM 22 adds instantiations up, and with them all conditions of one macro. */
static void fuse_equal_places(struct branch_list *list)
{
    size_t kept = 0;
    vector_for_each(branch, &list->branches) {
        if (!kept || compare_places(&list->branches.items[kept - 1], branch) != 0) {
            list->branches.items[kept++] = *branch;
            continue;
        }
        list->branches.items[kept - 1].counts[false] += branch->counts[false];
        list->branches.items[kept - 1].counts[true] += branch->counts[true];
    }
    list->branches.count = kept;
}

static void append_side(struct buffer *out, uint32_t line, uint32_t pair, bool side,
                        const uint64_t counts[2])
{
    char *at = buffer_extend(out, LONGEST_RECORD);
    if (!at)
        return;
    at = put_field(put_literal(at, "BRDA:"), line, ',');
    at = put_field(put_field(at, pair, ','), 2 * (uint64_t)pair + !side, ',');
    at = counts[false] || counts[true] ? put_field(at, counts[side], '\n') : put_literal(at, "-\n");
    out->size = (size_t)(at - out->data);
}

/* Under our rules, `tally` becomes that of the sides that are listed. */
static struct error *append_branches(struct buffer *out, struct coverage_rules rules,
                                     const struct view *view, bool split,
                                     struct coverage_tally *tally)
{
    AUTO(branch_list) list = {.rules = rules};
    TRY(list_branches(&list, view, split));
    if (rules.as_llvm && rules.release != COVERAGE_RELEASE_22)
        TRY(sort_as_older_llvm(&list));
    else
        sort_by_place(&list);
    if (rules.as_llvm && rules.release == COVERAGE_RELEASE_22 && !split)
        fuse_equal_places(&list);

    struct coverage_tally listed = {0};
    const uint64_t mask = rules.as_llvm ? UINT32_MAX : UINT64_MAX;
    uint32_t line = 0, pair = 0;
    vector_for_each(branch, &list.branches) {
        if (branch->is_folded[false] && branch->is_folded[true])
            continue;
        pair = branch->start >> 32 == line ? pair + 1 : 0;
        line = (uint32_t)(branch->start >> 32);
        const uint64_t counts[2] = {branch->counts[false] & mask, branch->counts[true] & mask};
        for (int side = true; side >= false; side--)
            if (rules.as_llvm || !branch->is_folded[side]) {
                append_side(out, line, pair, side, counts);
                tally_count(&listed, counts[side] != 0);
            }
    }
    if (!rules.as_llvm)
        *tally = listed;
    return NULL;
}

void lcov_start_record(struct buffer *out, const struct covered_file *file)
{
    buffer_text(out, "SF:");
    append_line_of(out, file->path);
}

static struct error *write_record(struct buffer *out, const struct coverage *coverage,
                                  const struct view *view, const struct lcov_options *options,
                                  struct output_part *part)
{
    const struct coverage_rules rules = coverage->rules;
    const bool split = options->split_instantiations;
    lcov_start_record(out, view->file);
    if (!options->summary_only && !options->skip_functions) {
        append_functions(out, view, !rules.as_llvm && !split, false);
        append_functions(out, view, !rules.as_llvm && !split, true);
    }
    append_tally(out, "FN",
                 split && !rules.as_llvm ? view->summary.instantiations : view->summary.functions);
    struct coverage_tally branches = view->summary.branches;
    if (!options->summary_only)
        TRY(append_lines(out, view, part));
    if (!options->summary_only && !options->skip_branches)
        TRY(append_branches(out, rules, view, split, &branches));
    if (!options->skip_branches)
        append_tally(out, "BR", branches);
    append_tally(out, "L", view->summary.lines);
    buffer_text(out, "end_of_record\n");
    return buffer_check(out);
}

struct error *lcov_write_record(struct buffer *out, const struct coverage *coverage,
                                const struct view *view, const struct lcov_options *options)
{
    return write_record(out, coverage, view, options, NULL);
}

struct lcov_job {
    const struct coverage *coverage;
    const struct covered_file_list *files;
    const struct lcov_options *options;
};

static struct error *write_file(void *context, size_t index, struct output_part *part)
{
    const struct lcov_job *const job = context;
    const struct covered_file *const file = job->files->items[index];
    TRY(job->options->summary_only ? view_file_summary(&part->view, job->coverage, file)
                                   : view_file(&part->view, job->coverage, file));
    return write_record(&part->text, job->coverage, &part->view, job->options, part);
}

struct error *lcov_export(const char *path, const struct coverage *coverage,
                          const struct covered_file_list *files, const struct lcov_options *options)
{
    struct lcov_job job = {coverage, files, options};
    return ordered_output_write(path, files->count, coverage->threads, write_file, &job);
}
