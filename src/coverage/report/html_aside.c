/* What stands under a line: its branches, decisions, macros and instantiations. */
#include "coverage/report/html_source.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    EXCERPT_LIMIT = 80 /* bytes */
};

static bool is_untaken(const struct view_branch *branch, bool side)
{
    return branch->branch->slots[side] && !view_branch_count(branch, side);
}

static bool branch_is_lacking(const struct view_branch *branch)
{
    return is_untaken(branch, false) || is_untaken(branch, true);
}

static struct coverage_tally conditions_of(const struct view_decision *decision)
{
    const struct test_vectors *const vectors =
        decision_vectors(decision->function, decision->decision);
    struct coverage_tally tally = {0};
    for (size_t i = 0; i < decision->decision->condition_count; i++) {
        if (condition_is_folded(decision->function->mapping, &decision->decision->conditions[i]))
            continue;
        tally.total++;
        tally.covered += condition_is_covered(vectors, i);
    }
    return tally;
}

/* The text of an extent on one line, or its position if the source is not at hand. */
static void write_excerpt(struct html_writer *writer, const struct covered_file *file,
                          struct extent extent)
{
    const struct source_text *const text = html_source_of(writer, file);
    struct buffer *const out = writer->out;
    out->failed |= !text;
    char excerpt[EXCERPT_LIMIT + 1];
    size_t size = 0;
    const uint32_t last = text ? (uint32_t)MIN(extent.end.line, text->lines.count) : 0;
    for (uint32_t number = MAX(extent.start.line, 1); number <= last && size <= EXCERPT_LIMIT;
         number++) {
        const struct span line = text->lines.items[number - 1];
        const size_t first_column = number == 1 ? 1 + text->bom_size : 1;
        size_t at = 0, end = line.size;
        if (number == extent.start.line)
            at = MAX(extent.start.column, first_column) - first_column;
        if (number == extent.end.line)
            end = MIN(MAX(extent.end.column, first_column) - first_column, end);
        for (; at < end + (number < last) && size <= EXCERPT_LIMIT; at++) {
            const bool is_space = at == end || isspace((unsigned char)line.data[at]) ||
                                  (at + 1 == line.size && line.data[at] == '\\');
            if (!is_space)
                excerpt[size++] = line.data[at];
            else if (size && excerpt[size - 1] != ' ')
                excerpt[size++] = ' ';
        }
    }
    const bool is_cut = size > EXCERPT_LIMIT;
    if (is_cut)
        for (size--; size && (excerpt[size] & 0xc0) == 0x80;)
            size--;
    buffer_text(out, "<code>");
    if (size)
        page_text(out, (struct span){excerpt, size});
    else
        buffer_printf(out, "%" PRIu32 ":%" PRIu32, extent.start.line, extent.start.column);
    buffer_text(out, is_cut ? "…</code> " : "</code> ");
}

/* Counts the regions within a file id, at any depth, that never ran. Writes them given a writer. */
static size_t visit_missed_regions(struct html_writer *writer, const struct instantiation *function,
                                   uint32_t file_id)
{
    const struct mapping_file *const file = &function->mapping->files[file_id];
    size_t count = 0;
    for (uint32_t i = 0; i < file->region_count; i++) {
        const struct region *const region = &function->mapping->regions[file->first_region + i];
        if (region->kind == REGION_EXPANSION)
            count += visit_missed_regions(writer, function, region->expanded_id);
        if (region->kind != REGION_CODE || slot_count(function, region->slot))
            continue;
        count++;
        if (writer) {
            buffer_text(writer->out, "<p class=\"branch\">");
            write_excerpt(writer, function->files[file_id], region->extent);
            buffer_text(writer->out, "<strong>✗ never ran</strong></p>");
        }
    }
    return count;
}

static size_t count_missed_regions(const struct view_expansion *expansion)
{
    return visit_missed_regions(NULL, expansion->function, expansion->region->expanded_id);
}

static bool add(struct listing *listing, enum aside_kind kind, size_t index, struct position at,
                bool is_lacking)
{
    return vector_push(&listing->asides, (struct aside){at, kind, (uint32_t)index, is_lacking});
}

static struct error *find_branches(struct listing *listing, enum aside_kind kind,
                                   const struct view_branch_vector *branches)
{
    for (size_t i = 0; i < branches->count; i++) {
        const struct view_branch *const branch = &branches->items[i];
        const uint32_t column = kind == ASIDE_BRANCH ? branch->branch->extent.start.column : 0;
        if (branch->branch->slots[false] || branch->branch->slots[true])
            TRY_ALLOC(add(listing, kind, i, (struct position){branch->line, column},
                          branch_is_lacking(branch)));
    }
    return NULL;
}

/* Without the bodies of macros, the project's page lists what in them has not run. */
static struct error *find_macros(const struct html_report *report, struct listing *listing)
{
    for (size_t i = 0; i < listing->view.expansions.count; i++) {
        const struct view_expansion *const expansion = &listing->view.expansions.items[i];
        const struct position at = expansion->region->extent.start;
        if (report->listing.expansions)
            TRY_ALLOC(add(listing, ASIDE_EXPANSION, i, at, count_missed_regions(expansion) > 0));
        else if (report->project && slot_count(expansion->function, expansion->region->slot) &&
                 count_missed_regions(expansion))
            TRY_ALLOC(add(listing, ASIDE_MACRO_REGIONS, i, at, true));
    }
    if (report->listing.branches != BRANCHES_HIDDEN && !report->listing.expansions)
        TRY(find_branches(listing, ASIDE_MACRO_BRANCH, &listing->view.macro_branches));
    return NULL;
}

static struct error *find_instantiations(struct listing *listing)
{
    for (size_t i = 0; i < listing->view.groups.count; i++) {
        const struct function_group *const group = &listing->view.groups.items[i];
        const struct mapping *const mapping = group->members[0]->mapping;
        if (group->member_count > 1)
            TRY_ALLOC(add(listing, ASIDE_INSTANTIATIONS, i,
                          mapping_file_extent(mapping, mapping->main_id).end, false));
    }
    return NULL;
}

static int compare_asides(const void *left, const void *right)
{
    const struct aside *const a = left, *const b = right;
    return COMPARE(a->at.line, b->at.line)
               ?: COMPARE(a->kind, b->kind)
               ?: COMPARE(a->at.column, b->at.column) ?: COMPARE(a->index, b->index);
}

struct error *html_find_asides(const struct html_writer *writer, struct listing *listing)
{
    const struct listing_options *const options = &writer->report->listing;
    const struct view *const view = &listing->view;
    listing->asides.count = 0;
    if (options->branches != BRANCHES_HIDDEN)
        TRY(find_branches(listing, ASIDE_BRANCH, &view->branches));
    for (size_t i = 0; options->mcdc && i < view->decisions.count; i++) {
        const struct view_decision *const decision = &view->decisions.items[i];
        const struct coverage_tally tally = conditions_of(decision);
        TRY_ALLOC(
            add(listing, ASIDE_DECISION, i, decision->extent.start, tally.covered < tally.total));
    }
    TRY(find_macros(writer->report, listing));
    if (options->instantiations)
        TRY(find_instantiations(listing));
    vector_sort(&listing->asides, compare_asides);
    return NULL;
}

static void write_side(const struct html_writer *writer, const struct view_branch *branch,
                       bool side)
{
    struct buffer *const out = writer->out;
    const uint64_t count = view_branch_count(branch, side);
    if (!branch->branch->slots[side])
        return;
    if (!count) {
        buffer_text(out,
                    side ? "<strong>✗ never true</strong> " : "<strong>✗ never false</strong> ");
        return;
    }
    buffer_text(out, side ? "<span>true " : "<span>false ");
    if (writer->report->listing.branches == BRANCHES_AS_PERCENT)
        buffer_printf(out, "%.2f%%",
                      100 * (double)count /
                          ((double)count + (double)view_branch_count(branch, !side)));
    else
        html_count(writer, count);
    buffer_text(out, "</span> ");
}

static void write_branch(struct html_writer *writer, const struct view_branch *branch,
                         const char *classes)
{
    buffer_text(writer->out, "<p class=\"");
    buffer_text(writer->out, classes);
    buffer_text(writer->out, "\">");
    write_excerpt(writer, branch->function->files[branch->branch->file_id], branch->branch->extent);
    write_side(writer, branch, true);
    write_side(writer, branch, false);
    buffer_text(writer->out, "</p>");
}

static void write_conditions(struct html_writer *writer, const struct view_decision *decision,
                             const struct test_vectors *vectors)
{
    const struct instantiation *const function = decision->function;
    struct buffer *const out = writer->out;
    for (size_t i = 0; i < decision->decision->condition_count; i++) {
        const struct condition *const condition = &decision->decision->conditions[i];
        const struct branch *const branch = &function->mapping->branches[condition->branch];
        buffer_printf(out, "<p>C%zu ", i + 1);
        write_excerpt(writer, function->files[branch->file_id], branch->extent);
        if (condition_is_folded(function->mapping, condition))
            buffer_text(out, "is constant");
        else if (condition_is_covered(vectors, i))
            buffer_printf(out, "decides between %" PRIu32 " and %" PRIu32,
                          MIN(vectors->pairs[i][0], vectors->pairs[i][1]),
                          MAX(vectors->pairs[i][0], vectors->pairs[i][1]));
        else
            buffer_text(out, "<strong>✗ never decided alone</strong>");
        buffer_text(out, "</p>");
    }
}

static void write_vectors(const struct test_vectors *vectors, size_t conditions, struct buffer *out)
{
    static const char *const cells[] = {[CONDITION_FALSE] = "<td>F</td>",
                                        [CONDITION_TRUE] = "<td>T</td>",
                                        [CONDITION_SKIPPED] = "<td>–</td>"};
    buffer_text(out, "<div class=\"vectors\"><table><tr><th>Seen</th>");
    for (size_t i = 0; i < conditions; i++)
        buffer_printf(out, "<th>C%zu</th>", i + 1);
    buffer_text(out, "<th>Result</th></tr>");
    for (size_t row = 0; row < vectors->count; row++) {
        buffer_printf(out, "<tr><th>%zu</th>", row + 1);
        for (size_t i = 0; i < conditions; i++)
            buffer_text(out, cells[vectors->rows[row * conditions + i]]);
        buffer_text(out, cells[row < vectors->false_count ? CONDITION_FALSE : CONDITION_TRUE]);
        buffer_text(out, "</tr>");
    }
    buffer_text(out, "</table></div>");
}

static void write_decision(struct html_writer *writer, const struct view_decision *decision)
{
    const struct test_vectors *const vectors =
        decision_vectors(decision->function, decision->decision);
    const struct coverage_tally tally = conditions_of(decision);
    const bool is_lacking = tally.covered < tally.total;
    buffer_printf(writer->out,
                  "<details class=\"decision %s\"%s><summary>MC/DC: %" PRIu64 " of %" PRIu64
                  " condition%s covered</summary>",
                  is_lacking ? "lacking" : "taken", writer->report->project ? "" : " open",
                  tally.covered, tally.total, plural(tally.total));
    write_conditions(writer, decision, vectors);
    if (vectors->count)
        write_vectors(vectors, decision->decision->condition_count, writer->out);
    buffer_text(writer->out, "</details>");
}

static bool is_within_macro(const struct aside *aside)
{
    return aside->kind == ASIDE_MACRO_BRANCH || aside->kind == ASIDE_MACRO_REGIONS;
}

/* One assertion can hide a dozen branches, so all that a line's macros hold folds into one row. */
static void write_within_macros(struct html_writer *writer, const struct view *view,
                                const struct aside *first, const struct aside *end)
{
    struct buffer *const out = writer->out;
    struct coverage_tally sides = {0};
    size_t regions = 0;
    for (const struct aside *aside = first; aside != end; aside++) {
        if (aside->kind == ASIDE_MACRO_REGIONS) {
            regions += count_missed_regions(&view->expansions.items[aside->index]);
            continue;
        }
        const struct view_branch *const branch = &view->macro_branches.items[aside->index];
        for (int side = 0; side < 2; side++) {
            sides.total += branch->branch->slots[side] != 0;
            sides.covered += view_branch_count(branch, side) != 0;
        }
    }
    buffer_printf(out, "<details class=\"macros %s\"><summary>In macros: ",
                  regions || sides.covered < sides.total ? "lacking" : "taken");
    if (sides.total)
        buffer_printf(out, "%" PRIu64 " of %" PRIu64 " branches taken%s", sides.covered,
                      sides.total, regions ? ", " : "");
    if (regions)
        buffer_printf(out, "%zu region%s never ran", regions, plural(regions));
    buffer_text(out, "</summary>");
    for (const struct aside *aside = first; aside != end; aside++) {
        if (aside->kind == ASIDE_MACRO_BRANCH) {
            write_branch(writer, &view->macro_branches.items[aside->index], "branch");
        } else {
            const struct view_expansion *const expansion = &view->expansions.items[aside->index];
            visit_missed_regions(writer, expansion->function, expansion->region->expanded_id);
        }
    }
    buffer_text(out, "</details>");
}

static struct error *write_expansion(struct html_writer *writer, struct listing *listing,
                                     const struct aside *aside)
{
    const struct view_expansion expansion = listing->view.expansions.items[aside->index];
    struct listing *const inner = html_inner_listing(listing);
    TRY_ALLOC(inner);
    buffer_text(writer->out, aside->is_lacking ? "<details class=\"expansion lacking\"><summary>"
                                               : "<details class=\"expansion\"><summary>");
    write_excerpt(writer, listing->view.file, expansion.region->extent);
    buffer_text(writer->out,
                aside->is_lacking ? "has code that never ran</summary>" : "</summary>");
    TRY(view_expansion(&inner->view, writer->report->coverage, expansion));
    TRY(html_prepare(writer, inner));
    TRY(html_lines(writer, inner, html_lines_of(&inner->view), false));
    buffer_text(writer->out, "</details>");
    return NULL;
}

static struct error *write_instantiations(struct html_writer *writer, struct listing *listing,
                                          const struct function_group *group)
{
    struct buffer *const out = writer->out;
    struct listing *const inner = html_inner_listing(listing);
    TRY_ALLOC(inner);
    size_t unused = 0;
    for (size_t i = 0; i < group->member_count; i++)
        unused += !instantiation_count(group->members[i]);
    buffer_printf(out, "<details class=\"instantiations\"><summary>%zu instantiations",
                  group->member_count);
    if (unused)
        buffer_printf(out, ", of which %zu never ran", unused);
    buffer_text(out, "</summary>");
    for (size_t i = 0; i < group->member_count; i++) {
        const struct instantiation *const member = group->members[i];
        const uint64_t count = instantiation_count(member);
        buffer_text(out, count ? "<details><summary><code>" : "<p><code>");
        page_text(out, html_name_of(writer, member));
        if (!count) {
            buffer_text(out, "</code> <strong>✗ never ran</strong></p>");
            continue;
        }
        buffer_text(out, "</code> ×");
        html_count(writer, count);
        buffer_text(out, "</summary>");
        TRY(html_function(writer, inner, member, false));
        buffer_text(out, "</details>");
    }
    buffer_text(out, "</details>");
    return NULL;
}

struct error *html_asides(struct html_writer *writer, struct listing *listing,
                          const struct aside *first, const struct aside *end)
{
    const struct view *const view = &listing->view;
    buffer_text(writer->out, "<div class=\"aside\">");
    for (const struct aside *aside = first, *next; aside != end; aside = next) {
        next = aside + 1;
        switch (aside->kind) {
        case ASIDE_BRANCH:
            write_branch(writer, &view->branches.items[aside->index],
                         aside->is_lacking ? "branch lacking" : "branch taken");
            break;
        case ASIDE_DECISION:
            write_decision(writer, &view->decisions.items[aside->index]);
            break;
        case ASIDE_MACRO_BRANCH:
        case ASIDE_MACRO_REGIONS:
            while (next != end && is_within_macro(next))
                next++;
            write_within_macros(writer, view, aside, next);
            break;
        case ASIDE_EXPANSION:
            TRY(write_expansion(writer, listing, aside));
            break;
        case ASIDE_INSTANTIATIONS:
            if (!writer->is_in_patch)
                TRY(write_instantiations(writer, listing, &view->groups.items[aside->index]));
            break;
        }
    }
    buffer_text(writer->out, "</div>\n");
    return NULL;
}
