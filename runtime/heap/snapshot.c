/* What a context's own tally lacks, its live blocks and its guests, is gathered on the side. */
#include "heap/snapshot.h"

#include "heap/blocks.h"
#include "heap/shards.h"

struct pending {
    struct tally tally; /* the whole of the context */
    struct histogram histogram;
    uint64_t live_blocks, live_bytes;
};

static struct pending *pending_of(struct snapshot *snapshot, struct context *context)
{
    if (context->pending || context_is_inherited(context))
        return context->pending;
    struct pending *pending = pmh_arena_allocate(&snapshot->arena, sizeof *pending, sizeof(void *));
    const struct histogram *freed = &context->histogram;
    if (!pending || !pmh_histogram_reserve(&pending->histogram, freed->length, &snapshot->arena)) {
        snapshot->is_complete = false;
        return NULL;
    }
    for (size_t i = 0; i < freed->length; i++)
        pending->histogram.counts[i] = freed->counts[i];
    pmh_tally_merge(&pending->tally, &context->tally);
    if (context->spilled)
        pmh_tally_merge(&pending->tally, context->spilled);
    return context->pending = pending;
}

static void add_guest(const struct guest *guest, void *snapshot)
{
    struct pending *pending = pending_of(snapshot, guest->context);
    if (pending)
        pmh_tally_merge(&pending->tally, &guest->tally);
}

static void add_live_blocks(struct snapshot *snapshot, const struct span *span)
{
    for (size_t i = 0; i < span->carved; i++) {
        const struct block block = *span_block(span, i);
        struct pending *pending = block.origin ? pending_of(snapshot, block_context(&block)) : NULL;
        if (!pending)
            continue;
        const char *address = span_slot(span, i);
        const size_t size = block_size(span, &block);
        tally_add(&pending->tally, block_life(&block, address, size, snapshot->now));
        pending->live_blocks++;
        pending->live_bytes += size;
        if (pmh_histogram_mode &&
            !pmh_histogram_add(&pending->histogram, address, size, &snapshot->arena))
            snapshot->is_complete = false;
    }
}

static void add_up(struct snapshot *snapshot)
{
    for (const struct context *context = NULL; (context = pmh_snapshot_next(context));) {
        struct context_view view;
        pmh_snapshot_view(context, &view);
        snapshot->context_count++;
        snapshot->cut_count += context->cut;
        snapshot->frame_count += context->depth;
        snapshot->histogram_length += view.sum.access_histogram_size;
        snapshot->peak_bytes += view.extension.peak_bytes;
    }
}

void pmh_snapshot_take(struct snapshot *snapshot)
{
    *snapshot =
        (struct snapshot){.now = {(uint32_t)pmh_clock_read(), current_cpu()}, .is_complete = true};
    for (struct context *context = pmh_contexts.first; context; context = context->next)
        if (context->spilled)
            pending_of(snapshot, context);
    pmh_shards_visit_guests(add_guest, snapshot);
    for (const struct span *span = pmh_newest_span(); span; span = span->older)
        add_live_blocks(snapshot, span);
    add_up(snapshot);
}

void pmh_snapshot_release(struct snapshot *snapshot)
{
    for (struct context *context = pmh_contexts.first; context; context = context->next)
        context->pending = NULL;
    pmh_arena_release(&snapshot->arena);
}

static const struct tally *tally_of(const struct context *context)
{
    return context->pending ? &context->pending->tally : &context->tally;
}

const struct context *pmh_snapshot_next(const struct context *previous)
{
    const struct context *context = previous ? previous->next : pmh_contexts.first;
    while (context && tally_of(context)->sum.alloc_count == 0) /* its only malloc failed */
        context = context->next;
    return context;
}

void pmh_snapshot_view(const struct context *context, struct context_view *view)
{
    const struct pending *pending = context->pending;
    const struct histogram *histogram = pending ? &pending->histogram : &context->histogram;
    struct share share = tally_of(context)->share;
    share_settle(&share);
    view->sum = tally_of(context)->sum;
    view->sum.access_histogram_size = histogram->length;
    view->histogram = histogram->counts;
    view->extension = (struct heap_extension_context){
        .alloc_count = view->sum.alloc_count,
        .min_size = view->sum.min_size,
        .max_size = view->sum.max_size,
        .peak_bytes = share.at_peak > 0 ? (uint64_t)share.at_peak : 0,
        .live_blocks = pending ? pending->live_blocks : 0,
        .live_bytes = pending ? pending->live_bytes : 0,
        .flags = context->cut ? HEAP_STACK_CUT : 0,
    };
}
