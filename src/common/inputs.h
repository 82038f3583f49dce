/* The input files of a merge of any kind of profile: listing them, and reading them in parallel. */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"
#include "base/vector.h"
#include "base/warn.h"

#include <sys/stat.h>

struct input {
    const char *path;
    uint64_t weight;
    dev_t device;
    bool was_found;          /* in a folder, and not named */
    const struct file *file; /* while it is being read */

    /* What inputs_read() found. */
    struct error *error;
    bool missing;
    bool empty;
};

struct inputs {
    /* The caller may set these two before adding anything. */
    const char *output;              /* is passed over in folders */
    const struct warnings *warnings; /* hears of what is passed over */

    VECTOR(struct input) files;
    struct arena paths;
    struct map by_identity;    /* the first entry of each file, by its inode */
    struct map folders;        /* the hashes of the paths that named one */
    struct stat passed_output; /* zeroed unless a folder held the output */
};

/*
 * A file counts as often as it is named. A folder stands for the files in and below it, but for
 * those that are there already or are named later, the output, and what profmill has left behind.
 */
MUST_CHECK struct error *inputs_add(struct inputs *inputs, struct span path, uint64_t weight);

/* Adds "WEIGHT,PATH". */
MUST_CHECK struct error *inputs_add_weighted(struct inputs *inputs, struct span entry);

/* Adds each line of the file `list`: "PATH" or "WEIGHT,PATH". */
MUST_CHECK struct error *inputs_add_list(struct inputs *inputs, const char *list);

/* Once all inputs are added: says so if an earlier output in a folder is not among them. */
void inputs_note_passed_output(const struct inputs *inputs);

struct input_reader {
    /*
     * Called from several threads, and not for empty files. Its errors name the path. If it calls
     * file_check_size() before it keeps anything, a file that shrinks is just one more bad input.
     */
    struct error *(*read)(void *context, const struct input *input, struct span contents);
    void *context;
    unsigned threads; /* 0 for one on each CPU */

    /* Optional. Called after each file, by one thread at a time. */
    void (*progress)(void *context, size_t done, size_t total);
    void *progress_context;
};

/*
 * Reads every file, and leaves what is wrong with one in its entry. Fails only when skipping a
 * file would be no way out: on ERROR_CONFLICT and ERROR_NO_MEMORY.
 */
MUST_CHECK struct error *inputs_read(struct inputs *inputs, const struct input_reader *reader);

void inputs_destroy(struct inputs *inputs);
