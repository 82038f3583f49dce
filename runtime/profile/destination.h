/* Opens and locks what a profile goes to, and tells the user what went wrong. */
#pragma once

#include "profile/deliver.h"
#include "profile/name.h"

struct destination {
    struct name name;
    FILE *stream; /* if set, it takes the name's place */
    bool merge_into_stream;
    unsigned changes; /* how often the name or the stream was set */
};

/* Called with the file open and locked. Returns 0 or a negated errno value. */
typedef int file_action(struct delivery *delivery, int fd, bool merging);

/* The name as a path with `suffix`, or NULL if too long. The next call overwrites it. */
const char *pmrt_destination_path(const struct destination *destination,
                                  const struct module *module, const char *suffix);

/* These return false after reporting an error. */
bool pmrt_with_file(struct destination *destination, struct delivery *delivery,
                    file_action *action);
bool pmrt_deliver(struct destination *destination, struct delivery *delivery);

/* Empties the file, unless it is a pool or an earlier module or a parent process has done so. */
void pmrt_empty_once(const struct destination *destination, const struct module *module);

int pmrt_append_or_merge(struct delivery *delivery, int fd, bool merging);
