/* Adds sample profiles up. The sum depends neither on their order nor on the threads that bring
 * them. */
#pragma once

#include "base/file.h"
#include "common/name_filter.h"
#include "common/remapping.h"
#include "sample/model/profile.h"

#include <pthread.h>

/* Zeroed, it is ready for the first input. */
struct sample_merger {
    pthread_mutex_t lock;
    const char *first_path; /* of the input that all others must agree with */
    struct sample_profile sum;
};

/*
 * May be called from several threads. A bad input adds nothing; one of another kind than the rest
 * is an ERROR_CONFLICT. `path` must outlive the merger.
 */
MUST_CHECK struct error *sample_merger_add(struct sample_merger *merger, const struct file *file,
                                           uint64_t weight, const char *path);

/* Renames, joins each bare MD5 with the name that another input has for it, and normalizes `sum`.
 */
MUST_CHECK struct error *sample_merger_finish(struct sample_merger *merger,
                                              const struct remapping *remapping,
                                              const struct warnings *warnings);

void sample_merger_destroy(struct sample_merger *merger);

/* Filters top-level functions by their whole context. A normalized profile stays normalized. */
MUST_CHECK struct error *sample_filter(struct sample_profile *profile,
                                       const struct name_filter *filter);

/* Adds each line of the file to the profile's symbol list. */
MUST_CHECK struct error *sample_load_symbols(struct sample_profile *profile, const char *path);
