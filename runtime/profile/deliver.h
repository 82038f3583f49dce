/*
 * Gets a run's counts into a file, each event once. These functions return 0 or a negated errno
 * value, and fill in the snapshot's receipt.
 */
#pragma once

#include "profile/ledger.h"
#include "profile/pool.h"

#include <errno.h>
#include <stdio.h>

/* Failures of our own, under errno values that files do not give. */
enum {
    MIXED_VERSIONS = -ENOEXEC, /* the module's objects have several raw versions */
    OTHER_VERSION = -EPROTO,   /* the file holds a profile of another raw version */
    UNUSABLE_POOL = -EBADMSG,
    UNLOCKABLE_POOL = -ENOLCK,
};

struct delivery {
    const struct module *module;
    struct snapshot *counts; /* or NULL to make room for counts that are mapped later */
    uint64_t profile_start;  /* set to where the module's profile is in the file */
    bool named_for_module;   /* the file's name has the module's signature */
    bool is_quiet;           /* failure is no error */
    uint64_t page_offset;    /* if `is_aligned`, an appended profile starts so far into a page */
    bool is_aligned;
};

/* The file is open for reading and writing, not for appending, and is locked. */
int pmrt_append_to_file(struct delivery *delivery, int fd);
int pmrt_merge_into_file(struct delivery *delivery, int fd);

int pmrt_write_to_stream(struct delivery *delivery, FILE *stream);

/* Stops counting earlier writes to any stream as done. */
void pmrt_forget_stream(void);
