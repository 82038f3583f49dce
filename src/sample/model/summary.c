/* The summary of a sample profile: every line's count is one block. */
#include "sample/model/profile.h"

#include "format/sample.h"

static struct error *add_lines(struct summary *summary, const struct sample_body *body)
{
    vector_for_each(line, &body->lines)
        if (!line->name)
            TRY(summary_add_count(summary, line->count));
    vector_for_each(call, &body->callees)
        if (!(call->callee->attributes & SAMPLE_COPIED_INTO_BASE))
            TRY(add_lines(summary, call->callee));
    return NULL;
}

static struct error *summarize_functions(const struct sample_profile *profile,
                                         struct summary *summary)
{
    summary->function_count = profile->functions.count;
    vector_for_each(function, &profile->functions) {
        summary->max_function_count = MAX(summary->max_function_count, function->body->head);
        TRY(add_lines(summary, function->body));
    }
    return summary_finish(summary, summary_default_cutoffs, SUMMARY_DEFAULT_CUTOFF_COUNT);
}

struct error *sample_profile_summarize(const struct sample_profile *profile,
                                       struct summary *summary)
{
    if (!profile->traits.contexts)
        return summarize_functions(profile, summary);
    /* Contexts split each count into many small ones, which would lower every threshold. */
    AUTO(sample_profile) leaves = {0};
    vector_for_each(function, &profile->functions)
        TRY(sample_profile_add_body(&leaves, sample_context_tail(function->context, 1),
                                    function->body));
    TRY(sample_profile_normalize(&leaves, NULL));
    return summarize_functions(&leaves, summary);
}
