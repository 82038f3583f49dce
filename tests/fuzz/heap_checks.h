/* What the heap targets do with a profile that was accepted. */
#pragma once

#include "heap/codec/indexed_write.h"
#include "heap/codec/yaml_write.h"
#include "heap/ops/load.h"
#include "jobs/merge/heap_output.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct warnings no_warnings;

static inline void require(struct error *error)
{
    if (error)
        abort();
}

static inline struct error *load_bytes(struct span bytes, const struct heap_load_options *options,
                                       int times, struct heap_profile *profile)
{
    AUTO(heap_loader) loader = {0};
    TRY(heap_loader_begin(&loader, options));
    while (times--)
        TRY(heap_loader_add_file(&loader, &(struct file){.contents = bytes}, "input", 1));
    return heap_loader_finish(&loader, profile);
}

static inline size_t count_frames(const struct heap_profile *profile)
{
    size_t count = 0;
    vector_for_each(record, &profile->records) {
        vector_for_each(context, &record->contexts)
            count +=
                1 + heap_stack_depth(&profile->stacks, profile->contexts.items[*context].stack);
        vector_for_each(call, &record->calls)
            count += 1 + heap_stack_depth(&profile->stacks, call->stack);
    }
    return count;
}

/* Whatever we write, we read back with the same records, sites and depths. */
static inline void check_round_trip(const struct heap_profile *profile, uint64_t version)
{
    const struct profile no_counts = {0};
    struct heap_output heap = {profile, heap_indexed_layout_of(version), HEAP_ALL_FIELDS};
    struct profile_output output = {.indexed.threads = 1};
    require(heap_output_attach(&heap, &no_counts, &output, &no_warnings));
    AUTO(buffer) bytes = {0};
    struct error *const refusal = profile_encode(&no_counts, &output, &no_warnings, &bytes);
    if (refusal) {
        require(refusal->code == ERROR_UNSUPPORTED ? NULL : refusal);
        error_free(refusal);
        return;
    }
    AUTO(heap_profile) again = {0};
    require(load_bytes(buffer_contents(&bytes),
                       &(struct heap_load_options){.warnings = &no_warnings}, 1, &again));
    if (again.records.count != profile->records.count ||
        count_frames(&again) != count_frames(profile))
        abort();
}

/* Reads an input, once or twice over, then lists and writes it. */
static inline void check_input(const uint8_t *data, size_t size,
                               const struct heap_load_options *options, int times)
{
    AUTO(heap_profile) profile = {0};
    struct error *const error =
        load_bytes((struct span){(const char *)data, size}, options, times, &profile);
    if (!error) {
        require(heap_yaml_write_indexed(&profile, NULL, "/dev/null"));
        for (uint64_t version = 0; version <= HEAP_INDEXED_LAST_VERSION; version++)
            check_round_trip(&profile, version);
    }
    error_free(error);
}
