/*
 * libprofmill reads, merges and writes LLVM's count profiles and heap profiles.
 *
 *     struct pm_profile *profile;
 *     struct pm_error *error = pm_profile_open("default.profraw", NULL, &profile);
 *     ...
 *     struct pm_function function = {.size = sizeof(function)};
 *     for (size_t i = 0; pm_profile_function(profile, i, &function); i++)
 *         printf("%s has %zu counters\n", function.name, function.counter_count);
 *     pm_profile_free(profile);
 *
 * A function that can fail returns NULL on success, and otherwise an error for the caller to free.
 * The library never prints or exits, and has no global state.
 *
 * A struct that the caller declares starts with its own size, so that later releases can add
 * fields. Zero the rest: zero is each option's default, and NULL options are all defaults. Without
 * a size, options are PM_ERROR_USAGE, and a function that would fill in the struct returns false.
 *
 * Pointers must not be NULL unless that is stated. The path "-" is standard input or output.
 */
#ifndef PROFMILL_PROFMILL_H
#define PROFMILL_PROFMILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PM_API __attribute__((visibility("default")))

/* The version of the library that is running, such as "1.2.3". */
PM_API const char *pm_version(void);

/* Errors */

struct pm_error;

/* Later releases may add codes. */
enum pm_code {
    PM_ERROR_NO_MEMORY = 1,
    PM_ERROR_SYSTEM = 2,      /* a system call failed: a file does not exist, say */
    PM_ERROR_USAGE = 3,       /* the request makes no sense */
    PM_ERROR_TRUNCATED = 4,   /* the input ends too early */
    PM_ERROR_MALFORMED = 5,   /* the input contradicts its format */
    PM_ERROR_UNSUPPORTED = 6, /* a format, version or size that the library does not handle */
    PM_ERROR_MISMATCH = 7,    /* the input does not belong to the binaries given with it */
    PM_ERROR_CONFLICT = 8     /* inputs are each fine, but cannot be added up */
};

PM_API enum pm_code pm_error_code(const struct pm_error *error);

/* The file, the place and the cause. It lives as long as the error, and its words may change. */
PM_API const char *pm_error_message(const struct pm_error *error);

/* The way out, in terms of the profmill command, or NULL. */
PM_API const char *pm_error_note(const struct pm_error *error);

/* Accepts NULL. */
PM_API void pm_error_free(struct pm_error *error);

/* Gets what did not stop a call, such as counts that overflowed. `message` dies on return. */
typedef void pm_warning_handler(void *context, const char *message);

/* Reading */

/* It never changes, so any number of threads may use one at once. */
struct pm_profile;

struct pm_read_options {
    size_t size;
    /* The programs and libraries behind raw heap and lightweight profiles, or folders of them. */
    const char *const *binaries;
    size_t binary_count;
    size_t threads; /* the most that one call may run on; 0 for one on each CPU */
    pm_warning_handler *warn;
    void *warn_context;
};

/*
 * Reads a raw, indexed or text count profile, or a raw, indexed or YAML heap profile, of any LLVM
 * release. The result is that of merging this one input. After an error `*profile` is NULL.
 */
PM_API struct pm_error *pm_profile_open(const char *path, const struct pm_read_options *options,
                                        struct pm_profile **profile);

/* The same for a file's contents, which need no alignment and are not used after the call. */
PM_API struct pm_error *pm_profile_open_memory(const void *data, size_t size,
                                               const struct pm_read_options *options,
                                               struct pm_profile **profile);

/* Accepts NULL. Ends the life of all names and counters that came from the profile. */
PM_API void pm_profile_free(struct pm_profile *profile);

/* Functions */

struct pm_function {
    size_t size;
    const char *name; /* mangled; that of a static function starts with its file's */
    uint64_t hash;    /* of the function's structure; one name can have several */
    /* A first counter of UINT64_MAX means just "hot", and one less just "warm". */
    const uint64_t *counters;
    size_t counter_count; /* at least 1 */
};

/* Fills in function number `index`, in the order of names and hashes. False past the last. */
PM_API bool pm_profile_function(const struct pm_profile *profile, size_t index,
                                struct pm_function *function);

/* The same among the functions of one name, in logarithmic time. */
PM_API bool pm_profile_find_function(const struct pm_profile *profile, const char *name,
                                     size_t index, struct pm_function *function);

/* Heap sites */

/* A call stack that allocates, and the sums over its blocks. What the inputs lack is 0. */
struct pm_heap_site {
    size_t size;
    uint64_t stack; /* for pm_profile_next_frame() */
    uint64_t allocations;
    uint64_t bytes;
    uint64_t accesses;
    uint64_t lifetime_ms;
};

/* A call, as clang finds it again. */
struct pm_frame {
    size_t size;
    const char *function; /* mangled; NULL unless the frame is in a raw input */
    uint64_t guid;
    uint32_t line_offset; /* from the function's first line */
    uint32_t column;
    bool is_inline; /* the function is inlined into that of the next frame */
};

/* Fills in site number `index`, in no particular order. False past the last. */
PM_API bool pm_profile_heap_site(const struct pm_profile *profile, size_t index,
                                 struct pm_heap_site *site);

/* The same among the sites that allocate in one function, or in code inlined into it. */
PM_API bool pm_profile_find_heap_site(const struct pm_profile *profile, const char *function,
                                      size_t index, struct pm_heap_site *site);

/* Fills in the innermost frame of `*stack`, and takes it off. False when none is left. */
PM_API bool pm_profile_next_frame(const struct pm_profile *profile, uint64_t *stack,
                                  struct pm_frame *frame);

/* Merging */

struct pm_merger;

/* Only `warn_context` must outlive the call. After an error `*merger` is NULL. */
PM_API struct pm_error *pm_merger_create(const struct pm_read_options *options,
                                         struct pm_merger **merger);

/*
 * Adds anything that pm_profile_open() reads, as if it were given `weight` times, which is at
 * least 1. Any number of threads may add at once, and the order makes no difference.
 *
 * An input that fails has added nothing, and the merger is fit for more. The exceptions are
 * PM_ERROR_NO_MEMORY and PM_ERROR_CONFLICT, after which it gives no profile.
 */
PM_API struct pm_error *pm_merger_add(struct pm_merger *merger, const char *path, uint64_t weight);
PM_API struct pm_error *pm_merger_add_memory(struct pm_merger *merger, const void *data,
                                             size_t size, uint64_t weight);

/* Gives the sum, once all adding has returned. After that the merger can only be freed. */
PM_API struct pm_error *pm_merger_finish(struct pm_merger *merger, struct pm_profile **profile);

/* Accepts NULL. */
PM_API void pm_merger_free(struct pm_merger *merger);

/* Writing */

enum pm_write_flag {
    PM_WRITE_TEXT = 1,            /* text, which cannot hold heap sites, and not indexed */
    PM_WRITE_SPARSE = 2,          /* leave out the functions that never ran */
    PM_WRITE_VTABLE_NAMES = 4,    /* keep the names of profiled vtables */
    PM_WRITE_ALL_HEAP_FIELDS = 8, /* keep all figures of a heap site, not just what clang uses */
};

struct pm_write_options {
    size_t size;
    uint32_t flags;        /* of enum pm_write_flag */
    uint32_t llvm_version; /* write for this release; 0 for the one that the inputs came from */
    size_t threads;
    pm_warning_handler *warn;
    void *warn_context;
};

/* Writes what `profmill merge` would. Whatever fails, `path` holds the old file or the new. */
PM_API struct pm_error *pm_profile_write(const struct pm_profile *profile, const char *path,
                                         const struct pm_write_options *options);

#ifdef __cplusplus
}
#endif

#endif
