#include "coverage/ops/baseline.h"

#include "base/hash.h"

struct comparison {
    const struct traced_file *old;
    struct project_file *file;
    VECTOR(uint32_t) lines;   /* the executable ones, ascending */
    struct line_set starts;   /* of functions */
    struct map start_by_name; /* by the hash of the name */
};

static void comparison_destroy(struct comparison *comparison)
{
    vector_destroy(&comparison->lines);
    line_set_destroy(&comparison->starts);
    map_destroy(&comparison->start_by_name);
}

/* Some tools put the file's name before that of a local function. */
static uint64_t name_key(struct span name)
{
    const char *const colon = memrchr(name.data, ':', name.size);
    return hash_span(colon ? span_from(name, (size_t)(colon + 1 - name.data)) : name);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static struct error *list_present(struct comparison *comparison)
{
    const struct project_file *const file = comparison->file;
    const struct line_set *const sets[] = {&file->covered, &file->uncovered};
    for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
        vector_for_each(range, sets[i])
            for (uint32_t line = range->first; line <= range->last; line++)
                TRY_ALLOC(vector_push(&comparison->lines, line));
    vector_sort(&comparison->lines, compare_numbers);
    vector_for_each(function, &file->source->instantiations) {
        const uint32_t line = instantiation_start(*function).line;
        if (instantiation_file(*function) == file->source)
            TRY_ALLOC(vector_push(&comparison->starts, (struct line_range){line, line}) &&
                      map_add(&comparison->start_by_name, name_key((*function)->name), line));
    }
    line_set_normalize(&comparison->starts);
    return NULL;
}

static uint32_t follow(const struct patched_file *patch, uint32_t line)
{
    return patch ? patched_file_follow(patch, line) : line;
}

/* Whether each function that is still there starts where the patch takes it. */
static bool functions_fit(const struct comparison *comparison, const struct patched_file *patch)
{
    vector_for_each(function, &comparison->old->functions) {
        const uint32_t expected = follow(patch, function->line);
        bool exists = false, fits = expected == 0;
        struct map_search search = map_search(&comparison->start_by_name, name_key(function->name));
        for (size_t line; map_next(&search, &line); exists = true)
            fits |= line == expected;
        if (exists && !fits)
            return false;
    }
    return true;
}

/* Whether the patch also explains every executable line that came or went. */
static bool all_fits(const struct comparison *comparison, const struct patched_file *patch,
                     const struct line_set *added)
{
    const struct traced_file *const old = comparison->old;
    size_t next = 0;
    vector_for_each(line, &comparison->lines) {
        if (line_set_contains(added, *line))
            continue;
        while (next < old->lines.count && !follow(patch, old->lines.items[next].line))
            next++;
        if (next == old->lines.count || follow(patch, old->lines.items[next++].line) != *line)
            return false;
    }
    while (next < old->lines.count)
        if (follow(patch, old->lines.items[next++].line))
            return false;
    return functions_fit(comparison, patch);
}

static struct error *compare_line(struct project_file *file, bool was_covered, uint32_t line)
{
    if (line_set_contains(was_covered ? &file->uncovered : &file->covered, line))
        TRY_ALLOC(vector_push(was_covered ? &file->lost : &file->gained,
                              (struct line_range){line, line}));
    return NULL;
}

/* Whether `count` old lines, moved so that `old_start` lands on `start`, are all of that function.
 */
static bool layout_is_kept(const struct comparison *comparison, const struct traced_line *lines,
                           size_t count, uint32_t old_start, uint32_t start)
{
    const uint32_t first = lines[0].line - old_start + start;
    const uint32_t *now = comparison->lines.count
                              ? bsearch(&first, comparison->lines.items, comparison->lines.count,
                                        sizeof(first), compare_numbers)
                              : NULL;
    const uint32_t *const end = comparison->lines.items + comparison->lines.count;
    if (!now)
        return false;
    for (size_t i = 0; i < count; i++, now++)
        if (now == end || *now != lines[i].line - old_start + start)
            return false;
    return now == end || line_set_contains(&comparison->starts, *now);
}

/* A function's lines are taken to be those up to the start of the next. */
static struct error *follow_functions(const struct comparison *comparison, uint64_t *unmatched)
{
    const struct traced_file *const old = comparison->old;
    size_t next_function = 0;
    for (size_t first = 0, end = 0; first < old->lines.count; first = end) {
        const struct traced_line *const lines = &old->lines.items[first];
        const struct traced_function *function = NULL;
        size_t start = 0;
        while (next_function < old->functions.count &&
               old->functions.items[next_function].line <= lines->line) {
            if (function && function->line != old->functions.items[next_function].line)
                start = 0;
            function = &old->functions.items[next_function++];
            map_find(&comparison->start_by_name, name_key(function->name), &start);
        }
        const uint32_t limit = next_function < old->functions.count
                                   ? old->functions.items[next_function].line
                                   : UINT32_MAX;
        while (end < old->lines.count && old->lines.items[end].line < limit)
            end++;
        if (!start ||
            !layout_is_kept(comparison, lines, end - first, function->line, (uint32_t)start)) {
            *unmatched += end - first;
            continue;
        }
        for (size_t i = 0; i < end - first; i++)
            TRY(compare_line(comparison->file, lines[i].covered,
                             lines[i].line - function->line + (uint32_t)start));
    }
    return NULL;
}

static struct error *follow_patch(const struct comparison *comparison,
                                  const struct patched_file *patch)
{
    vector_for_each(line, &comparison->old->lines)
        TRY(compare_line(comparison->file, line->covered, follow(patch, line->line)));
    return NULL;
}

struct error *baseline_compare(const struct traced_file *old, struct baseline_patch patch,
                               struct project_file *file, uint64_t *unmatched)
{
    AUTO(comparison) comparison = {.old = old, .file = file};
    TRY(list_present(&comparison));
    AUTO(line_set) added = {0};
    if (patch.file)
        TRY(patched_file_new_lines(patch.file, &added));

    const bool patch_explains_all = all_fits(&comparison, patch.file, &added);
    if (!patch_explains_all && all_fits(&comparison, NULL, &(struct line_set){0}))
        TRY(follow_patch(&comparison, NULL));
    else if (patch_explains_all || (!patch.is_guess && functions_fit(&comparison, patch.file)))
        TRY(follow_patch(&comparison, patch.file));
    else
        TRY(follow_functions(&comparison, unmatched));
    line_set_normalize(&file->lost);
    line_set_normalize(&file->gained);
    return NULL;
}
