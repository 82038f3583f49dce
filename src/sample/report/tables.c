/* The figures on whole sample profiles, in LLVM's words and columns. */
#include "sample/report/show.h"

#include <inttypes.h>

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole * 100 : 0;
}

/* Pads the row that starts at offset `row` up to `column`, or else with one space. */
static void pad(struct buffer *out, size_t row, size_t column)
{
    buffer_repeat(out, ' ', row + column > out->size ? row + column - out->size : 1);
}

static void show_hot_function(const struct sample_profile *profile,
                              const struct sample_function *function, uint64_t all_samples,
                              struct buffer *out)
{
    const struct sample_body *const body = function->body;
    const size_t row = out->size;
    buffer_printf(out, " %" PRIu64 " (%.2f%%)", body->total,
                  all_samples ? (double)body->total * 100 / (double)all_samples : 0);
    pad(out, row, 24);
    buffer_decimal(out, sample_body_statistics(body, 0).max);
    pad(out, row, 42);
    buffer_decimal(out, sample_profile_entry_estimate(profile, body));
    pad(out, row, 58);
    sample_print_context(out, function->context);
    buffer_char(out, '\n');
}

struct error *sample_show_hot_functions(const struct sample_file *file, uint64_t limit,
                                        struct buffer *out)
{
    const struct sample_functions *const all = &file->profile.functions;
    const uint64_t threshold = summary_threshold(&file->summary, SUMMARY_HOT_CUTOFF);
    AUTO_FREE struct sample_functions hot = {0};
    uint64_t all_samples = 0, hot_samples = 0;
    vector_for_each(function, all) {
        all_samples = saturating_add(all_samples, function->body->total);
        if (sample_body_statistics(function->body, 0).max < threshold)
            continue;
        hot_samples = saturating_add(hot_samples, function->body->total);
        TRY_ALLOC(vector_push(&hot, *function));
    }
    buffer_printf(out,
                  "%zu out of %zu functions with profile (%.2f%%) are considered hot functions "
                  "(max sample >= %" PRIu64 ").\n"
                  "%" PRIu64 " out of %" PRIu64 " profile counts (%.2f%%) are from hot functions.\n"
                  " Total sample (%%)       Max sample        Entry sample    Function name\n",
                  hot.count, all->count, percent(hot.count, all->count), threshold, hot_samples,
                  all_samples, percent(hot_samples, all_samples));
    for (size_t i = 0; i < hot.count && (!limit || i < limit); i++)
        show_hot_function(&file->profile, &hot.items[i], all_samples, out);
    return buffer_check(out);
}

static void show_tally(const char *title, const char *things, const struct sample_tally *tally,
                       struct buffer *out)
{
    const uint64_t base = tally->unique[SAMPLE_BASE], test = tally->unique[SAMPLE_TEST];
    buffer_printf(out,
                  "  %s overlap: %.3f%%\n"
                  "    overlap %s: %" PRIu64 "\n"
                  "    %s unique in base profile: %" PRIu64 "\n"
                  "    %s unique in test profile: %" PRIu64 "\n",
                  title, percent(tally->shared, tally->shared + base + test), things, tally->shared,
                  things, base, things, test);
}

static void show_program(const struct sample_agreement *program, struct buffer *out)
{
    const uint64_t base = program->samples[SAMPLE_BASE], test = program->samples[SAMPLE_TEST];
    buffer_printf(out,
                  "Program level:\n"
                  "  Whole program profile similarity: %.3f%%\n"
                  "  Whole program sample overlap: %.3f%%\n"
                  "    percentage of samples unique in base profile: %.3f%%\n"
                  "    percentage of samples unique in test profile: %.3f%%\n"
                  "    total samples in base profile: %" PRIu64 "\n"
                  "    total samples in test profile: %" PRIu64 "\n",
                  program->similarity * 100, percent(program->smaller, program->larger),
                  percent(program->unique[SAMPLE_BASE], base),
                  percent(program->unique[SAMPLE_TEST], test), base, test);
}

static void show_details(const struct sample_function_overlap *details,
                         const struct sample_agreement *program, struct buffer *out)
{
    static const size_t next_columns[] = {15, 30, 43, 53, 67, 81};
    const struct sample_agreement *const function = &details->agreement;
    const uint64_t base = function->samples[SAMPLE_BASE], test = function->samples[SAMPLE_TEST];
    const double shares[ARRAY_SIZE(next_columns)] = {
        percent(base, program->samples[SAMPLE_BASE]),
        percent(test, program->samples[SAMPLE_TEST]),
        function->similarity * 100,
        percent(function->smaller, function->larger),
        percent(function->unique[SAMPLE_BASE], base),
        percent(function->unique[SAMPLE_TEST], test),
    };
    const size_t row = out->size;
    for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
        buffer_printf(out, "%.2f%%", shares[i]);
        pad(out, row, next_columns[i]);
    }
    buffer_decimal(out, base);
    pad(out, row, 96);
    buffer_decimal(out, test);
    pad(out, row, 111);
    sample_print_context(out, details->context);
    buffer_char(out, '\n');
}

struct error *sample_show_overlap(const struct sample_overlap *overlap,
                                  const char *const paths[SAMPLE_SIDES], struct buffer *out)
{
    const uint64_t *const samples = overlap->program.samples;
    for (int side = 0; side < SAMPLE_SIDES; side++)
        if (!samples[side])
            buffer_printf(out, "Sum of sample counts for profile %s is 0.\n", paths[side]);
    if (!samples[SAMPLE_BASE] || !samples[SAMPLE_TEST])
        return buffer_check(out);
    buffer_printf(out, "Profile overlap information for base_profile: %s and test_profile: %s\n",
                  paths[SAMPLE_BASE], paths[SAMPLE_TEST]);
    show_program(&overlap->program, out);
    show_tally("Function", "functions", &overlap->functions, out);
    show_tally("Hot-function", "hot functions", &overlap->hot_functions, out);
    show_tally("Hot-block", "hot blocks", &overlap->hot_lines, out);
    if (overlap->details.count)
        buffer_text(out, "Function-level details:\n"
                         "Base weight    Test weight    Similarity   Overlap   Base unique   "
                         "Test unique   Base samples   Test samples   Function name\n");
    vector_for_each(details, &overlap->details)
        show_details(details, &overlap->program, out);
    return buffer_check(out);
}
