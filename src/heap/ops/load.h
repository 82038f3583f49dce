/*
 * From files to one symbolized, summed heap profile. For a report on raw files:
 *
 *     const struct heap_load_options options = {.detail = HEAP_DETAIL_SOURCE, ...};
 *     AUTO(heap_profile) profile = {0};
 *     TRY(heap_load(paths, path_count, &options, &profile));
 *     for (size_t i = 0; i < profile.contexts.count; i++)
 *         use(profile.contexts.items[i].stack, heap_block_of(&profile, i));
 *
 * Raw, indexed and YAML inputs mix, but only raw ones have names and source places.
 */
#pragma once

#include "heap/ops/merger.h"
#include "heap/ops/symbolize.h"

/* What it points to must outlive the loading. */
struct heap_load_options {
    /*
     * Executables, shared libraries or folders of them. If there are none, and always with
     * HEAP_DETAIL_SOURCE, binaries are also looked for at the paths that our runtime records, and
     * by build id.
     */
    const char *const *binaries;
    size_t binary_count;
    struct debug_search search;

    /* With HEAP_DETAIL_SOURCE no two contexts have the same stack, and usage is kept. */
    enum heap_detail detail;

    uint32_t fields; /* the HEAP_FIELD_BIT()s to keep, since fewer take less memory; 0 for all */
    const struct warnings *warnings;
};

/* Fills a zeroed `profile`. Errors name the file. */
MUST_CHECK struct error *heap_load(const char *const *paths, size_t count,
                                   const struct heap_load_options *options,
                                   struct heap_profile *profile);

/*
 * The same in steps, for a caller that has the files' contents or can do without some of them.
 * Between beginning and finishing, any number of threads may read and add.
 */
struct heap_loader {
    struct heap_load_options options;
    struct heap_binaries binaries;
    pthread_mutex_t merger_lock;
    struct heap_merger merger;
};

/* `loader` is zeroed. */
MUST_CHECK struct error *heap_loader_begin(struct heap_loader *loader,
                                           const struct heap_load_options *options);

/* Whether a file is a raw heap profile, one in YAML, or an indexed profile with heap data. */
bool heap_recognize(struct span contents);

/* Reads a file into a zeroed `part`, and adds nothing to the total. Errors do not name the file. */
MUST_CHECK struct error *heap_loader_read(struct heap_loader *loader, const struct file *file,
                                          struct heap_profile *part);

/* The same for a raw file that the caller has opened. */
MUST_CHECK struct error *heap_loader_read_raw(struct heap_loader *loader, const struct file *file,
                                              const struct heap_raw *raw,
                                              struct heap_profile *part);

/* Adds `part` as if it were given `weight` times, and empties it. */
MUST_CHECK struct error *heap_loader_add(struct heap_loader *loader, struct heap_profile *part,
                                         uint64_t weight);

/*
 * Fills a zeroed `profile`, which has no runs if nothing was added. It is an error if raw inputs
 * have left no context at all.
 */
MUST_CHECK struct error *heap_loader_finish(struct heap_loader *loader,
                                            struct heap_profile *profile);

void heap_loader_destroy(struct heap_loader *loader);
