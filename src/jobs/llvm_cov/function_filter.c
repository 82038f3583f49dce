#include "jobs/llvm_cov/function_filter.h"

#include "base/file.h"
#include "base/lines.h"
#include "coverage/ops/view.h"

#include <fnmatch.h>

static struct error *add_allowlist_line(struct function_filter *filter, struct span line,
                                        bool *applies)
{
    if (line.data[0] == '[' && line.size > 1 && line.data[line.size - 1] == ']') {
        const char *const section =
            arena_copy_span(&filter->arena, span_slice(line, 1, line.size - 2)).data;
        TRY_ALLOC(section);
        *applies = fnmatch(section, "llvmcov", 0) == 0;
        return NULL;
    }
    struct span kind, glob;
    if (!span_cut(&line, ':', &kind))
        return error_new(ERROR_MALFORMED, "expected allowlist_fun:NAME, not '%.*s'",
                         SPAN_ARGS(kind));
    const bool has_category = span_cut(&line, '=', &glob);
    if (!*applies || has_category || !span_equal_ignoring_case(span_trim(kind), "allowlist_fun"))
        return NULL;
    const char *const kept = arena_copy_span(&filter->arena, span_trim(glob)).data;
    TRY_ALLOC(kept && vector_push(&filter->globs, kept));
    return NULL;
}

struct error *function_filter_add_allowlist(struct function_filter *filter, const char *path)
{
    AUTO(file) file = {0};
    TRY(file_load(&file, path));
    struct lines lines;
    TRY(error_context(lines_open(&lines, file.contents), "%s", path));
    bool applies = true;
    for (struct span line; lines_next_content(&lines, &line);)
        TRY(error_context(add_allowlist_line(filter, line, &applies), "%s:%zu", path,
                          lines.number));
    return NULL;
}

/* `name` ends in a NUL. */
static bool passes_names(const struct function_filter *filter, struct span name)
{
    vector_for_each(part, &filter->parts)
        if (span_contains(name, span_of(*part)))
            return true;
    vector_for_each(glob, &filter->globs)
        if (fnmatch(*glob, name.data, 0) == 0)
            return true;
    return !filter->has_names || pattern_list_matches(&filter->patterns, name);
}

static bool passes_thresholds(const struct function_filter *filter,
                              const struct coverage_summary *summary)
{
    vector_for_each(threshold, &filter->thresholds) {
        const double percent =
            tally_percent(threshold->of_regions ? summary->regions : summary->lines);
        if (threshold->is_upper ? percent < threshold->percent : percent > threshold->percent)
            return true;
    }
    return false;
}

struct error *function_filter_apply(const struct function_filter *filter, struct coverage *coverage)
{
    AUTO(view) view = {0};
    vector_for_each(listed, &coverage->instantiations) {
        struct instantiation *const function = *listed;
        function->is_filtered_out = !passes_names(filter, function->name);
        if (function->is_filtered_out || !filter->thresholds.count)
            continue;
        TRY(view_function(&view, coverage, function));
        function->is_filtered_out = !passes_thresholds(filter, &view.summary);
    }
    return NULL;
}

void function_filter_destroy(struct function_filter *filter)
{
    vector_destroy(&filter->parts);
    vector_destroy(&filter->globs);
    pattern_list_destroy(&filter->patterns);
    vector_destroy(&filter->thresholds);
    arena_destroy(&filter->arena);
}
