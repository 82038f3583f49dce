/*
 * Under `profmill run`, the module counts straight into the run's store, so that nothing needs to
 * happen when the process ends. format/store_counts.h has the layout. All calls need a session.
 */
#pragma once

#include "common/store.h"
#include "format/store_counts.h"
#include "profile/serialize.h"

/* Does nothing outside a run, or the second time. If it fails, the module writes files. */
void pmrt_join_store(const struct module *module);
bool pmrt_is_stored(void);

/* Whether a file of this name would only give the run what it has already. */
bool pmrt_store_replaces(const char *name);

/* Tells the run that the process writes a file for its own purposes. */
void pmrt_note_own_file(void);

/* For __llvm_profile_write_file: the counts so far must survive a later reset. */
void pmrt_stored_checkpoint(const struct module *module);

/* Adds the values. With `is_last`, the module then leaves the store. */
void pmrt_stored_exit(const struct module *module, bool is_last);

/* For a module that goes on to count into a mapped file. */
void pmrt_leave_store_for_own_file(const struct module *module);

void pmrt_stored_before_fork(const struct module *module);
void pmrt_stored_in_child(const struct module *module);

/* The module's own code calls fork or exec, and will return to `caller`. No session is needed. */
void pmrt_stored_note_fork(const void *caller);
void pmrt_stored_note_exec(const void *caller);

/* What the files that implement all this share. */
struct membership {
    struct pmrt_store store;
    struct stored_counts *entry; /* with its patch; NULL unless the module counts in the store */
    size_t mapped_size;
    int pid;             /* a child of vfork or clone shares the entry, but must leave it */
    const uint8_t *base; /* mapped, if the entry has one */
    struct snapshot *checkpoint;
    uint64_t values_size, values_sum; /* of the values that the entry has */
};

extern struct membership pmrt_membership;

/* A mapped, unpublished entry with blank counts, or NULL. It uses the caller's image reference. */
struct stored_counts *pmrt_entry_create(const struct module *module, uint32_t image,
                                        size_t patch_count, uint64_t *offset);

/* Maps the entry's counters over the module's, publishes it, and makes it the module's own. */
bool pmrt_entry_adopt(const struct module *module, struct stored_counts *entry, uint64_t offset);

/* Finds or stores the module's image, and returns the block, or 0. */
uint32_t pmrt_image_acquire(const struct pmrt_store *store, const struct module *module);

/* Stores values as raw value data for `image`. Returns the offset and sets `*size`, or 0. */
uint64_t pmrt_image_store_values(const struct pmrt_store *store, uint32_t image,
                                 const struct module *module, struct value_list values,
                                 uint64_t *size);
