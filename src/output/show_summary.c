#include "output/show_summary.h"

#include <inttypes.h>

void show_summary(struct buffer *out, const struct summary *summary)
{
    buffer_printf(out,
                  "Total functions: %" PRIu64 "\n"
                  "Maximum function count: %" PRIu64 "\n"
                  "Maximum internal block count: %" PRIu64 "\n"
                  "Total number of blocks: %" PRIu64 "\n"
                  "Total count: %" PRIu64 "\n",
                  summary->function_count, summary->max_function_count, summary->max_internal_count,
                  summary->block_count, summary->total);
}

/* The shares are rounded in single precision, as LLVM's are. */
void show_detailed_summary(struct buffer *out, const struct summary *summary)
{
    buffer_text(out, "Detailed summary:\n");
    vector_for_each(entry, &summary->entries) {
        const float blocks = summary->block_count
                                 ? 100.0F * (float)entry->block_count / (float)summary->block_count
                                 : 0;
        const float counts = 100.0F * (float)entry->cutoff / (float)SUMMARY_SCALE;
        buffer_printf(out,
                      "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64
                      " account for %0.6g%% of the total counts.\n",
                      entry->block_count, blocks, entry->min_count, counts);
    }
}
