#include "count/report/overlap.h"

#include <inttypes.h>

static const char *const value_kind_titles[VALUE_KIND_COUNT] = {"IndirectCall", "MemOP", "VTable"};

/* Stands for the edge counters where a value kind is expected. */
enum {
    EDGES = -1
};

static double part(const struct overlap_sums *sums, int kind)
{
    return kind == EDGES ? sums->edges : sums->values[kind];
}

/* `program` is NULL in the report on one function. */
static void print_kind(const struct overlap_score *score, const struct overlap *program, int kind,
                       struct buffer *out)
{
    const char *const title = kind == EDGES ? "Edge" : value_kind_titles[kind];
    buffer_printf(out, "  %s profile overlap: %.3f%%\n", title, part(&score->shared, kind) * 100);
    if (program && program->mismatched.function_count)
        buffer_printf(out, "  Mismatched count percentage (%s): %.3f%%\n", title,
                      part(&program->mismatched.share, kind) * 100);
    if (program && program->test_only.function_count)
        buffer_printf(out, "  Percentage of %s profile only in test_profile: %.3f%%\n", title,
                      part(&program->test_only.share, kind) * 100);
    buffer_printf(out, "  %s profile base count sum: %.0f\n  %s profile test count sum: %.0f\n",
                  title, part(&score->base, kind), title, part(&score->test, kind));
}

static void print_score(const struct overlap_score *score, const struct overlap *program,
                        struct buffer *out)
{
    for (int kind = EDGES; kind < VALUE_KIND_COUNT; kind++)
        if (part(&score->base, kind) > 0 || part(&score->test, kind) > 0)
            print_kind(score, program, kind, out);
}

static void print_function(const struct function_overlap *alone, struct buffer *out)
{
    buffer_text(out, "Function level:\n  Function: ");
    buffer_span(out, alone->function->name);
    buffer_printf(out, " (Hash=%" PRIu64 ")\n  # of edge counters overlap: %" PRIu32 "\n",
                  alone->function->hash, alone->function->counter_count);
    print_score(&alone->score, NULL, out);
}

void overlap_report(const struct overlap *overlap, const char *base_path, const char *test_path,
                    struct buffer *out)
{
    if (overlap->score.base.edges == 0 || overlap->score.test.edges == 0) {
        buffer_printf(out, "Sum of edge counts for profile %s is 0.\n",
                      overlap->score.base.edges == 0 ? base_path : test_path);
        return;
    }
    vector_for_each(alone, &overlap->functions)
        print_function(alone, out);
    buffer_printf(out, "Profile overlap information for base_profile: %s and test_profile: %s\n",
                  base_path, test_path);
    buffer_printf(out, "Program level:\n  # of functions overlap: %zu\n", overlap->function_count);
    if (overlap->mismatched.function_count)
        buffer_printf(out, "  # of functions mismatch: %zu\n", overlap->mismatched.function_count);
    if (overlap->test_only.function_count)
        buffer_printf(out, "  # of functions only in test_profile: %zu\n",
                      overlap->test_only.function_count);
    print_score(&overlap->score, overlap, out);
}
