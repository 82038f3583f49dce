/*
 * The heap loader turns files into one symbolized, summed heap profile. Every command that reads
 * heap profiles uses it, so all find the same binaries:
 *
 *     AUTO(heap_loader) loader = {0};
 *     TRY(heap_loader_begin(&loader, &options));
 *     for (each file, from any number of threads)
 *         TRY(heap_loader_add_file(&loader, &file, path, weight));
 *     AUTO(heap_profile) profile = {0};
 *     TRY(heap_loader_finish(&loader, &profile));
 *
 * Raw, indexed and YAML inputs mix, but only raw ones have names and source places.
 */
#pragma once

#include "heap/ops/merger.h"
#include "heap/ops/symbolize.h"

/* What it points to must outlive the loading. */
struct heap_load_options {
    /*
     * Executables, shared libraries or folders of them. If there are none, binaries are looked for
     * at the paths that our runtime records, near the profile, and by build id. HEAP_DETAIL_SOURCE
     * always looks there for the rest, since a person wants a name for every frame.
     */
    const char *const *binaries;
    size_t binary_count;
    bool binaries_may_be_unused; /* they also serve other profiles, as in a comparison */
    struct debug_search search;

    /* Optional: the command that has just written the files, which ends in NULL, and its $PATH. */
    const char *const *command;
    const char *command_path;

    struct heap_selection processes; /* only with HEAP_DETAIL_SOURCE */
    /* Likewise. The caller names it, since it needs the demangler, which the library lacks. */
    heap_growth_finder *find_growth;

    /* With HEAP_DETAIL_SOURCE no two contexts have the same stack, and usage is kept. */
    enum heap_detail detail;

    uint32_t fields; /* the HEAP_FIELD_BIT()s to keep, since fewer take less memory; 0 for all */
    const struct warnings *warnings;
};

struct heap_loader {
    struct heap_load_options options;
    struct heap_binaries binaries;
    pthread_mutex_t lock; /* for all below */
    struct heap_merger merger;
    struct map counted_programs, uncounted_forks; /* the hashes of programs that have such runs */
    bool lacks_accesses_of_forks;                 /* some program is in both */
    VECTOR(char *) recordless_paths;              /* of YAML inputs; a worker thread may not warn */
};

/* Whether a file is a raw heap profile, one in YAML, or an indexed profile with heap data. */
bool heap_recognize(struct span contents);

/* `loader` is zeroed. */
MUST_CHECK struct error *heap_loader_begin(struct heap_loader *loader,
                                           const struct heap_load_options *options);

/*
 * Adds a file as if it were given `weight` times. An empty file adds nothing, and is no error. A
 * bad file has added nothing either, unless the error is ERROR_CONFLICT or ERROR_NO_MEMORY. Errors
 * name `path`.
 */
MUST_CHECK struct error *heap_loader_add_file(struct heap_loader *loader, const struct file *file,
                                              const char *path, uint64_t weight);

/*
 * The two halves of heap_loader_add_file(), for a caller that must check more of the file before
 * anything is added. The first fills a zeroed `part`, and the second empties it.
 */
MUST_CHECK struct error *heap_loader_read(struct heap_loader *loader, const struct file *file,
                                          const char *path, struct heap_profile *part);
MUST_CHECK struct error *heap_loader_add(struct heap_loader *loader, struct heap_profile *part,
                                         uint64_t weight);

/* Like heap_loader_read(), for a raw file that the caller has opened. Errors do not name it. */
MUST_CHECK struct error *heap_loader_read_raw(struct heap_loader *loader, const struct file *file,
                                              const char *path, const struct heap_raw *raw,
                                              struct heap_profile *part);

/* Whether any raw input has made the loader look for binaries. */
static inline bool heap_loader_needed_binaries(const struct heap_loader *loader)
{
    return loader->binaries.modules.count > 0;
}

/*
 * Fills a zeroed `profile`, which has no runs if nothing was added. It is an error if raw inputs
 * have left no context at all, except that for a person a run without allocations is an answer.
 */
MUST_CHECK struct error *heap_loader_finish(struct heap_loader *loader,
                                            struct heap_profile *profile);

/* The error for a command that has nothing to show, because its only inputs are empty. */
MUST_CHECK NEVER_NULL struct error *heap_file_is_empty(const char *path);

void heap_loader_destroy(struct heap_loader *loader);
