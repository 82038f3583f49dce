/* Reads a raw file as it is. Merging goes through count/ops/merger.h, which shares the decoding. */
#include "count/codec/profile_read.h"
#include "count/codec/raw_run.h"
#include "count/codec/raw_timeline.h"

static struct error *append_profile(struct profile *profile, struct profile *part)
{
    TRY_ALLOC(
        vector_reserve(&profile->functions, profile->functions.count + part->functions.count));
    vector_for_each(function, &part->functions)
        profile->functions.items[profile->functions.count++] = *function;
    vector_for_each(id, &part->binary_ids)
        TRY_ALLOC(vector_push(&profile->binary_ids, *id));
    TRY(symbols_add_list(&profile->vtables, &part->vtables.list));
    profile_adopt_traits(profile, part);
    profile->arena = TAKE(part->arena);
    return NULL;
}

static struct error *read_one(struct cursor *in, struct name_cache *names,
                              struct raw_reading reading, struct raw_timeline *timeline,
                              struct profile *profile)
{
    struct raw_view view;
    AUTO(raw_binary) binary = {0};
    AUTO(raw_run) run = {0};
    TRY(raw_view_take(in, &view));
    /* On loan: an arena of its own would take many times the size of a small profile. */
    binary.profile.arena = TAKE(profile->arena);
    TRY(raw_binary_decode(&binary, &view, names));
    TRY(raw_binary_check_complete(&binary));
    struct error *const error = raw_run_decode(&run, &binary, &view, in);
    if (error && !(run.has_wrapped_counter && reading.wrapped))
        return error;
    if (error)
        warning(reading.wrapped, "%s", error->message);
    error_free(error);
    TRY(raw_run_assign(&run, &binary));
    TRY(raw_timeline_add(timeline, &binary, &view));
    if (reading.zeroes_repeats)
        TRY(raw_binary_zero_repeats(&binary));
    return append_profile(profile, &binary.profile);
}

struct error *raw_read(struct span contents, struct raw_reading reading, struct profile *profile)
{
    AUTO(name_cache) names = {0};
    AUTO(raw_timeline) timeline = {0};
    struct cursor in = cursor_of(contents);
    do {
        TRY(read_one(&in, &names, reading, &timeline, profile));
    } while (raw_skip_padding(&in));
    TRY(raw_timeline_end_trace(&timeline));
    profile->traces = TAKE(timeline.traces);
    arena_absorb(&profile->arena, &names.arena);
    return NULL;
}
