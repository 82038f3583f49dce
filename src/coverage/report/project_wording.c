#include "coverage/report/project_wording.h"

#include "output/terminal.h"

#include <stdio.h>

struct tally_text tally_text(struct coverage_tally tally)
{
    struct tally_text result = {"-"};
    double share = tally_percent(tally);
    if (tally.covered && tally.covered < tally.total)
        share = MIN(MAX(share, 0.1), 99.9);
    if (tally.total)
        snprintf(result.text, sizeof(result.text), "%.1f%%", share);
    return result;
}

struct table_columns table_columns_of(const struct project *project)
{
    static const struct table_column all[] = {
        {METRIC_LINES, "Lines"},         {METRIC_CHANGED, "Changed"}, {METRIC_BRANCHES, "Branches"},
        {METRIC_FUNCTIONS, "Functions"}, {METRIC_MCDC, "MC/DC"},
    };
    struct table_columns columns = {0};
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (i == 0 || project_tally(project, all[i].metric).total)
            columns.items[columns.count++] = all[i];
    return columns;
}

struct coverage_tally file_tally(const struct project_file *file, enum metric metric)
{
    return metric == METRIC_CHANGED ? file->changed_tally : metric_tally(&file->summary, metric);
}

struct coverage_tally project_tally(const struct project *project, enum metric metric)
{
    return metric == METRIC_CHANGED ? project->changed_tally
                                    : metric_tally(&project->summary, metric);
}

/* Joins the uncovered ranges from `*next` up to the first line that ran or is excluded. */
static struct line_range take_range(const struct project_file *file, size_t *next)
{
    struct line_range range = file->uncovered.items[(*next)++];
    for (; *next < file->uncovered.count; ++*next) {
        const struct line_range following = file->uncovered.items[*next];
        for (uint32_t line = range.last + 1; line < following.first; line++)
            if (line_set_contains(&file->covered, line) || line_set_contains(&file->excluded, line))
                return range;
        range.last = following.last;
    }
    return range;
}

void append_uncovered_ranges(const struct project_file *file, size_t width, struct buffer *out)
{
    static const char more[] = ", ...";
    const size_t start = out->size;
    for (size_t next = 0; next < file->uncovered.count;) {
        const size_t before = out->size;
        const struct line_range range = take_range(file, &next);
        buffer_text(out, before == start ? "" : ", ");
        buffer_decimal(out, range.first);
        if (range.last > range.first) {
            buffer_char(out, '-');
            buffer_decimal(out, range.last);
        }
        const size_t needed = out->size - start + (next < file->uncovered.count ? strlen(more) : 0);
        if (width && needed > width) {
            out->size = before;
            buffer_text(out, before == start ? "..." : more);
            return;
        }
    }
}

void append_patch_verdict(const struct project *project, struct buffer *out)
{
    const struct coverage_tally tally = project->changed_tally;
    if (tally.total == 0)
        buffer_text(out, "no executable line");
    else
        buffer_printf(out, "%s of %s line%s covered (%s)", grouped(tally.covered).text,
                      grouped(tally.total).text, plural(tally.total), tally_text(tally).text);
}

void append_baseline_verdict(const struct project *project, struct buffer *out)
{
    const struct baseline_summary *const baseline = &project->baseline;
    buffer_printf(out, "%s line%s lost, %s gained; line coverage was %s and is %s",
                  grouped(baseline->lost).text, plural(baseline->lost),
                  grouped(baseline->gained).text, tally_text(baseline->lines).text,
                  tally_text(project->summary.lines).text);
}
