#include "heap/ops/symbolize.h"

#include "base/hash.h"
#include "base/lock.h"
#include "heap/codec/raw_extension.h"

#define RELEASE_REACH ((size_t)16 << 20)

enum {
    RELEASE_INTERVAL = 4096, /* contexts */
    BATCH_SIZE = 32,
    USUAL_FRAMES_PER_ADDRESS = 2,
};

/* An address in the process. */
struct location {
    uint32_t first_frame, frame_count; /* in `frames`; none if the address is dropped */
    uint32_t first_listed; /* its frames from this one on have it as a call site already */
    bool has_debug_info;
};

struct pending_call {
    uint64_t guid;
    uint32_t location;
};

struct seen_stack {
    struct span addresses;
    uint32_t context;
};

struct symbolizing {
    struct heap_binaries *binaries;
    struct heap_profile *profile;
    struct heap_layout layout;
    bool has_runtime_frames;
    struct heap_process process; /* if the profile keeps usage */
    uint32_t root;               /* the stack under all others */
    VECTOR(uint32_t) contexts;   /* of each info block and then each mapping, for the timeline */
    VECTOR(struct location) locations;
    struct map location_map;
    VECTOR(uint32_t) frames;
    /* The newest contexts get their stacks, and their places in records, in a batch. */
    struct heap_push batch[BATCH_SIZE];
    size_t batch_size;
    VECTOR(uint32_t) batch_frames;
    VECTOR(struct pending_call) calls;
    VECTOR(struct seen_stack) seen; /* only if there are several dumps */
    struct map seen_map;
};

static void symbolizing_destroy(struct symbolizing *work)
{
    heap_layout_destroy(&work->layout);
    heap_process_destroy(&work->process);
    vector_destroy(&work->contexts);
    vector_destroy(&work->locations);
    map_destroy(&work->location_map);
    vector_destroy(&work->frames);
    vector_destroy(&work->batch_frames);
    vector_destroy(&work->calls);
    vector_destroy(&work->seen);
    map_destroy(&work->seen_map);
}

static struct error *add_frame(struct symbolizing *work, const struct heap_frame *frame)
{
    uint32_t index;
    TRY(heap_frame_add(&work->profile->stacks, frame, &index));
    TRY_ALLOC(vector_push(&work->frames, index));
    return NULL;
}

static struct error *add_frames_of(struct symbolizing *work, uint64_t address,
                                   struct location *location)
{
    const enum heap_detail detail = work->binaries->detail;
    uint32_t index;
    if (!range_map_find(&work->layout.map, address, &index))
        return detail == HEAP_DETAIL_SOURCE
                   ? add_frame(work, &(struct heap_frame){.address = address})
                   : NULL;
    const struct heap_mapping *const mapping = &work->layout.mappings.items[index];
    struct heap_place place;
    HOLD_LOCK(&work->binaries->lock);
    TRY(heap_module_find(mapping->module, &work->binaries->given, detail, address - mapping->bias,
                         &place));
    if (place.is_runtime && work->has_runtime_frames)
        return NULL;
    location->has_debug_info = place.has_debug_info;
    for (uint32_t i = 0; i < place.frame_count; i++)
        TRY(add_frame(work, &mapping->module->frames.items[place.first_frame + i]));
    return NULL;
}

static struct error *add_location(struct symbolizing *work, uint64_t address, size_t *index)
{
    struct location location = {.first_frame = (uint32_t)work->frames.count};
    TRY(add_frames_of(work, address, &location));
    location.frame_count = (uint32_t)work->frames.count - location.first_frame;
    location.first_listed = location.frame_count;
    *index = work->locations.count;
    TRY_ALLOC(vector_push(&work->locations, location));
    TRY_ALLOC(map_add(&work->location_map, address, *index));
    return NULL;
}

static uint64_t guid_at(const struct symbolizing *work, const struct location *location, size_t i)
{
    return work->profile->stacks.frames.items[work->frames.items[location->first_frame + i]].guid;
}

/* Makes a location a call site of its functions from the frame `first` on, of each only once. */
static struct error *list_as_call(struct symbolizing *work, size_t index, uint32_t first)
{
    struct location *const location = &work->locations.items[index];
    for (uint32_t i = first; i < location->first_listed; i++) {
        const uint64_t guid = guid_at(work, location, i);
        bool is_listed = false;
        for (uint32_t other = first; other < location->frame_count; other++)
            if (other < i || other >= location->first_listed)
                is_listed |= guid_at(work, location, other) == guid;
        if (!is_listed)
            TRY_ALLOC(vector_push(&work->calls, (struct pending_call){guid, (uint32_t)index}));
    }
    location->first_listed = first;
    return NULL;
}

/* Appends `*depth` frames to those of the batch. */
static struct error *collect_frames(struct symbolizing *work, struct span addresses,
                                    uint32_t *depth)
{
    *depth = 0;
    for (size_t at = 0; at < addresses.size && *depth <= HEAP_DEPTH_LIMIT; at += 8) {
        const uint64_t address = load_u64(addresses.data + at);
        size_t index;
        if (!map_find(&work->location_map, address, &index))
            TRY(add_location(work, address, &index));
        const struct location location = work->locations.items[index];
        /* No symbol marks it, if the binary is stripped, but this is the runtime's malloc(). */
        if (at == 0 && work->has_runtime_frames && !location.has_debug_info)
            continue;
        /* The innermost frame of a stack is its allocation site, and no call site. */
        const uint32_t first_call = *depth ? 0 : 1;
        if (first_call < location.first_listed)
            TRY(list_as_call(work, index, first_call));
        const size_t end = work->batch_frames.count;
        TRY_ALLOC(vector_reserve(&work->batch_frames, end + location.frame_count));
        for (uint32_t i = 0; i < location.frame_count; i++)
            work->batch_frames.items[end + i] = work->frames.items[location.first_frame + i];
        work->batch_frames.count += location.frame_count;
        *depth += location.frame_count;
    }
    return NULL;
}

static struct error *list_in_records(struct heap_profile *profile, uint32_t context)
{
    const struct heap_stacks *const stacks = &profile->stacks;
    for (uint32_t s = profile->contexts.items[context].stack; s != HEAP_EMPTY_STACK;
         s = heap_stack_caller(stacks, s)) {
        const struct heap_frame *const frame = heap_stack_top(stacks, s);
        struct heap_record *record;
        TRY(heap_record_add(profile, frame->guid, &record));
        TRY_ALLOC(vector_push(&record->contexts, context));
        if (!frame->is_inline)
            break;
    }
    return NULL;
}

static struct error *finish_batch(struct symbolizing *work)
{
    struct heap_profile *const profile = work->profile;
    const size_t size = TAKE(work->batch_size), first = profile->contexts.count - size;
    for (size_t i = 0, at = 0; i < size; at += work->batch[i++].count)
        work->batch[i].frames = work->batch_frames.items + at;
    TRY(heap_stack_push_batch(&profile->stacks, work->batch, size));
    work->batch_frames.count = 0;
    for (size_t i = 0; i < size; i++) {
        profile->contexts.items[first + i].stack = work->batch[i].stack;
        TRY(list_in_records(profile, (uint32_t)(first + i)));
    }
    return NULL;
}

static struct error *add_context(struct symbolizing *work, uint32_t depth,
                                 const struct heap_block *block, uint32_t *context)
{
    TRY(heap_context_add(work->profile, HEAP_EMPTY_STACK, block, context));
    work->batch[work->batch_size++] = (struct heap_push){.count = depth, .stack = work->root};
    return work->batch_size == BATCH_SIZE ? finish_batch(work) : NULL;
}

/* Adds `block` to the context that an earlier dump had for these addresses, if there is one. */
static bool continue_context(struct symbolizing *work, struct span addresses,
                             const struct heap_block *block, uint32_t *context)
{
    struct map_search search = map_search(&work->seen_map, hash_span(addresses));
    for (size_t i; map_next(&search, &i);) {
        if (!span_equal(work->seen.items[i].addresses, addresses))
            continue;
        *context = work->seen.items[i].context;
        struct heap_block sum = heap_block_of(work->profile, *context);
        heap_block_append(&sum, block);
        heap_block_store(work->profile, *context, &sum);
        return true;
    }
    return false;
}

static void add_usage(struct symbolizing *work, uint32_t context, const struct heap_dump *dump,
                      size_t index, const struct heap_block *block)
{
    const struct heap_extension_context extra = heap_dump_extension_of(dump, index);
    const struct heap_usage usage = heap_dump_usage(dump, index);
    struct heap_process *const process = &work->process;
    if (!(extra.flags & HEAP_INHERITED)) {
        process->count = saturating_add(process->count, block->alloc_count);
        process->bytes = saturating_add(process->bytes, block->total_size);
    }
    process->lost_bytes = saturating_add(process->lost_bytes, usage.lost_bytes);
    work->profile->usages.items[context] = usage;
}

static struct error *add_histogram(struct heap_profile *profile, uint32_t context,
                                   const struct heap_dump *dump, size_t index,
                                   const struct heap_block *block)
{
    if (!block->access_histogram_size || !(profile->fields & HEAP_FIELD_BIT(access_histogram)))
        return NULL;
    struct heap_context *const target = &profile->contexts.items[context];
    TRY(heap_histogram_reserve(target, (uint32_t)block->access_histogram_size));
    heap_dump_add_histogram(dump, index, block->access_histogram_size, target->histogram);
    return NULL;
}

/* A report keeps even the blocks that have no frame, so that its totals are right. */
static struct error *collect_stack(struct symbolizing *work, struct span addresses, uint32_t *depth)
{
    TRY(collect_frames(work, addresses, depth));
    if (*depth || !work->profile->keeps_usage || work->has_runtime_frames)
        return NULL;
    static const char nowhere[sizeof(uint64_t)] = {0};
    return collect_frames(work, (struct span){nowhere, sizeof(nowhere)}, depth);
}

/* Leaves `*context` as it is if no frame of the stack is kept. */
static struct error *read_context(struct symbolizing *work, const struct heap_dump *dump,
                                  size_t index, bool may_recur, uint32_t *context)
{
    const struct span addresses = heap_dump_addresses(dump, index);
    const struct heap_block block = heap_dump_block(dump, index);
    if (!may_recur || !continue_context(work, addresses, &block, context)) {
        uint32_t depth;
        TRY(collect_stack(work, addresses, &depth));
        if (!depth)
            return NULL;
        TRY(add_context(work, depth, &block, context));
        if (may_recur) {
            TRY_ALLOC(vector_push(&work->seen, (struct seen_stack){addresses, *context}));
            TRY_ALLOC(map_add(&work->seen_map, hash_span(addresses), work->seen.count - 1));
        }
    }
    work->profile->contexts.items[*context].is_inherited =
        heap_dump_extension_of(dump, index).flags & HEAP_INHERITED;
    if (work->profile->keeps_usage)
        add_usage(work, *context, dump, index, &block);
    return add_histogram(work->profile, *context, dump, index, &block);
}

/* It reaches well back, since a read can bring in a whole huge page, released part and all. */
static void release_before(const struct file *file, const char *section, const char *position)
{
    const size_t size = section < position ? MIN((size_t)(position - section), RELEASE_REACH) : 0;
    file_release(file, (struct span){position - size, size});
}

static struct error *read_dump(struct symbolizing *work, struct heap_run run,
                               const struct heap_dump *dump)
{
    const struct heap_raw_context *const contexts = dump->contexts.items;
    for (size_t i = 0; i < dump->contexts.count; i++) {
        uint32_t context = HEAP_NO_CONTEXT;
        TRY(read_context(work, dump, i, run.dump_count > 1, &context));
        if (work->profile->keeps_usage && heap_dump_has_timeline(dump))
            TRY_ALLOC(vector_push(&work->contexts, context));
        work->profile->origin.cut_stacks += heap_dump_extension_of(dump, i).flags & HEAP_STACK_CUT;
        if (i && i % RELEASE_INTERVAL == 0) {
            release_before(run.file, contexts[0].block, contexts[i].block);
            release_before(run.file, contexts[0].addresses, contexts[i].addresses);
        }
    }
    work->profile->origin.raw_stacks += dump->contexts.count;
    return NULL;
}

static struct error *read_mappings(struct symbolizing *work, const struct heap_dump *dump)
{
    for (size_t i = 0; i < dump->mappings.count; i++) {
        uint32_t depth, context;
        TRY(collect_stack(work, dump->mappings.items[i].addresses, &depth));
        TRY(add_context(work, depth, &(struct heap_block){0}, &context));
        TRY_ALLOC(vector_push(&work->contexts, context));
        work->profile->usages.items[context] = heap_dump_mapping_usage(dump, i);
    }
    return NULL;
}

/* They come last, so that the records of functions that allocate come first. */
static struct error *add_calls(struct symbolizing *work)
{
    vector_for_each(call, &work->calls) {
        const struct location *const location = &work->locations.items[call->location];
        struct heap_call_site site = {.stack = HEAP_EMPTY_STACK};
        TRY(heap_stack_push_all(&work->profile->stacks, &site.stack,
                                work->frames.items + location->first_frame, location->frame_count));
        struct heap_record *record;
        TRY(heap_record_add(work->profile, call->guid, &record));
        TRY_ALLOC(vector_push(&record->calls, site));
    }
    return NULL;
}

struct error *heap_symbolize(struct heap_binaries *binaries, struct heap_run run,
                             struct heap_profile *profile)
{
    AUTO(symbolizing)
    work = {.binaries = binaries,
            .profile = profile,
            .has_runtime_frames = !heap_dump_is_ours(run.dumps)};
    TRY(heap_binaries_match(binaries, run.dumps, run.path, &work.layout));
    if (profile->keeps_usage) {
        TRY(heap_process_identify(run.dumps, &work.layout, run.path, &work.process));
        if (!heap_selection_takes(run.selection, &work.process))
            return NULL;
        if (run.selection->apart)
            TRY(heap_process_stack(&work.process, run.dumps->extension.run_id, &profile->stacks,
                                   &work.root));
    }
    profile->origin = heap_dump_origin(run.dumps);
    TRY(heap_profile_expect(profile, run.dumps->contexts.count,
                            run.dumps->address_count * USUAL_FRAMES_PER_ADDRESS));
    for (size_t i = 0; i < run.dump_count; i++)
        TRY(read_dump(&work, run, &run.dumps[i]));
    if (profile->keeps_usage) {
        TRY(read_mappings(&work, run.dumps));
        TRY(heap_dump_process(run.dumps, work.contexts.items, &work.process));
        TRY(heap_processes_add(&profile->processes, &work.process));
    }
    TRY(finish_batch(&work));
    if (run.find_growth && profile->keeps_usage && heap_dump_has_timeline(run.dumps))
        TRY(run.find_growth(profile, run.dumps, work.contexts.items));
    return add_calls(&work);
}
