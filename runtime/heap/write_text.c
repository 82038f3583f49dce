/* Writes a snapshot as text, in the layout of LLVM's runtime: first the counts, then the stacks. */
#include "heap/output.h"
#include "heap/procfs.h"
#include "heap/segments.h"
#include "heap/settings.h"
#include "heap/symbolizer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define N "%" PRIu64

/* Averages are cut to two places, not rounded. */
static void print_range(struct output *output, const char *before, const char *between,
                        const uint64_t total_min_max[3], uint64_t count)
{
    const uint64_t total = total_min_max[0];
    pmh_output_print(output, "%s" N ".%02" PRIu64 "%s" N "%s" N, before, total / count,
                     total % count * 100 / count, between, total_min_max[1], between,
                     total_min_max[2]);
}

#define PRINT_RANGE(output, before, between, sum, name)                                        \
    print_range(output, before, between,                                                       \
                (const uint64_t[]){(sum)->total_##name, (sum)->min_##name, (sum)->max_##name}, \
                (sum)->alloc_count)

static void print_terse(struct output *output, uint32_t id, const struct heap_block *sum)
{
    pmh_output_print(output, "MIB:%" PRIu32 "/" N, id, sum->alloc_count);
    PRINT_RANGE(output, "/", "/", sum, size);
    PRINT_RANGE(output, "/", "/", sum, access_count);
    PRINT_RANGE(output, "/", "/", sum, lifetime);
    pmh_output_print(output, "/" N "/" N "/" N "/" N "\n", sum->num_migrated_cpu,
                     sum->num_lifetime_overlaps, sum->num_same_alloc_cpu,
                     sum->num_same_dealloc_cpu);
}

static void print_full(struct output *output, uint32_t id,
                       const struct heap_snapshot_context *context)
{
    const struct heap_block *sum = &context->sum;
    pmh_output_print(output, "Memory allocation stack id = %" PRIu32 "\n\talloc_count " N, id,
                     sum->alloc_count);
    PRINT_RANGE(output, ", size (ave/min/max) ", " / ", sum, size);
    PRINT_RANGE(output, "\n\taccess_count (ave/min/max): ", " / ", sum, access_count);
    PRINT_RANGE(output, "\n\tlifetime (ave/min/max): ", " / ", sum, lifetime);
    pmh_output_print(output,
                     "\n\tnum migrated: " N ", num lifetime overlaps: " N ", num same alloc cpu: " N
                     ", num same dealloc_cpu: " N "\nAccessCountHistogram[" N "]: ",
                     sum->num_migrated_cpu, sum->num_lifetime_overlaps, sum->num_same_alloc_cpu,
                     sum->num_same_dealloc_cpu, sum->access_histogram_size);
    for (size_t i = 0; i < sum->access_histogram_size; i++)
        pmh_output_print(output, N " ", context->histogram[i]);
    pmh_output_print(output, "\n");
}

static void print_module(struct output *output, const struct segment *segment, uint64_t address)
{
    if (!segment) {
        pmh_output_print(output, " (<unknown module>)\n");
        return;
    }
    const struct heap_raw_segment *stored = &segment->stored;
    pmh_output_print(output, " (%s+0x%" PRIx64, segment->path, address - stored->load_bias);
    for (size_t i = 0; i < stored->build_id_size; i++)
        pmh_output_print(output, "%s%02x", i == 0 ? ") (BuildId: " : "", stored->build_id[i]);
    pmh_output_print(output, ")\n");
}

static bool is_known(const char *answer)
{
    return answer && answer[0] != '\0' && answer[0] != '?';
}

/* An address in inlined code gives several numbered lines. */
static void print_frame(struct output *output, struct symbolizer *symbolizer, uint64_t address,
                        unsigned *number)
{
    const struct segment *segment = pmh_segment_at(address);
    char *answer =
        segment ? pmh_symbolize(symbolizer, segment->path, address - segment->stored.load_bias)
                : NULL;
    do {
        const char *function = strsep(&answer, "\n");
        const char *place = strsep(&answer, "\n");
        pmh_output_print(output, "    #%u 0x%" PRIx64 " %s%s", (*number)++, address,
                         is_known(function) ? "in " : "", is_known(function) ? function : "");
        if (is_known(place))
            pmh_output_print(output, " %s\n", place);
        else
            print_module(output, segment, address);
    } while (answer && *answer);
}

static void print_frames(struct output *output, struct symbolizer *symbolizer,
                         const struct heap_context_record *context)
{
    unsigned number = 0;
    for (size_t i = 0; i < context->depth; i++)
        print_frame(output, symbolizer, context->frames[i], &number);
    pmh_output_print(output, "%s\n", context->flags & HEAP_STACK_CUT ? "    (cut)\n" : "");
}

static void print_area(const struct memory_area *area, void *output)
{
    pmh_output_print(output, "\t0x%012" PRIxPTR "-0x%012" PRIxPTR "\t%s\n", area->start, area->end,
                     area->path);
}

static void print_module_map(struct output *output)
{
    pmh_output_print(output, "==%d==Process memory map follows:\n", getpid());
    pmh_read_maps(print_area, output);
    pmh_output_print(output, "==%d==End of process memory map.\n", getpid());
}

void pmh_write_text(struct output *output, const struct heap_snapshot *snapshot, bool symbolize)
{
    static struct symbolizer symbolizer; /* too large for a signal stack */
    const struct heap_snapshot_context *const *contexts = snapshot->contexts[HEAP_BLOCKS];
    if (pmh_settings.print_module_map)
        print_module_map(output);
    if (!pmh_settings.print_terse)
        pmh_output_print(output, "Recorded MIBs (incl. live on exit):\n");
    for (size_t i = 0; contexts[i]; i++) {
        if (pmh_settings.print_terse)
            print_terse(output, contexts[i]->record->record.context, &contexts[i]->sum);
        else
            print_full(output, contexts[i]->record->record.context, contexts[i]);
    }
    if (symbolize && contexts[0])
        pmh_symbolizer_start(&symbolizer, pmh_settings.external_symbolizer_path);
    for (size_t i = 0; contexts[i]; i++) {
        pmh_output_print(output, "Stack for id %" PRIu32 ":\n",
                         contexts[i]->record->record.context);
        print_frames(output, &symbolizer, contexts[i]->record);
    }
    pmh_symbolizer_stop(&symbolizer);
}

/* The process is ending, so these buffers are never given back. */
static struct output *error_output(void)
{
    struct output *output = pmh_map(sizeof *output);
    if (output)
        output->fd = STDERR_FILENO;
    return output;
}

void pmh_print_stack(const struct heap_context_record *context)
{
    struct output *output = error_output();
    struct symbolizer *symbolizer = pmh_map(sizeof *symbolizer);
    if (!output || !symbolizer)
        return;
    if (pmh_settings.symbolize)
        pmh_symbolizer_start(symbolizer, pmh_settings.external_symbolizer_path);
    print_frames(output, symbolizer, context);
    pmh_symbolizer_stop(symbolizer);
    pmh_output_flush(output);
}

void pmh_print_module_map(void)
{
    struct output *output = error_output();
    if (output) {
        print_module_map(output);
        pmh_output_flush(output);
    }
}
