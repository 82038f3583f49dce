/*
 * A process's side of the store (format/store.h). Once it is open, no call needs a descriptor, a
 * path or a privilege, so all go on working after closefrom, chroot and setuid, and in children.
 * None calls malloc or changes errno.
 */
#pragma once

#include "format/store.h"

#include <stdbool.h>
#include <stddef.h>

struct pmrt_store {
    struct store_header *header; /* NULL unless it is open */
    char path[48];
    uint64_t inode;
};

/* `address` is the value of the supervisor's variable, or NULL. No descriptor stays open. */
bool pmrt_store_open(struct pmrt_store *store, const char *address);
void pmrt_store_close(struct pmrt_store *store);

/* The FOLDER of an address that has opened. */
const char *pmrt_store_folder(const char *address);

/* Returns the offset of zeroed memory that costs nothing until touched, or 0 if none is left. */
uint64_t pmrt_store_allocate(const struct pmrt_store *store, uint64_t size);

/*
 * Maps whole pages for reading and writing, in place of whatever is `at` unless that is NULL.
 * Returns NULL on failure. Undo it with pmrt_release(). A forked child shares the pages.
 */
void *pmrt_store_map(const struct pmrt_store *store, uint64_t offset, size_t size, void *at);

/* Shows the supervisor the filled `entry`, which is mapped from `offset`. */
void pmrt_store_publish(const struct pmrt_store *store, struct store_entry *entry, uint64_t offset);

/* Blocks are counted from 1, and 0 means none. Both calls take a reference for the caller. */
uint32_t pmrt_store_find_block(const struct pmrt_store *store, uint64_t key);
uint32_t pmrt_store_add_block(const struct pmrt_store *store, uint64_t key, uint64_t offset,
                              uint64_t size);
/* Takes one more reference to a block that the caller holds. It accepts 0. */
void pmrt_store_hold_block(const struct pmrt_store *store, uint32_t block);

/* Describes this process. In a forked child, `parent` is the parent's description; else NULL. */
void pmrt_describe_process(struct store_process *process, const struct store_process *parent);

/* The parent's pid in a file such as /proc/self/stat, or 0. */
int pmrt_parent_of(const char *stat_path);

/* The absolute path of the module that this copy of the runtime is in, or an empty string. */
void pmrt_own_path(char *path, size_t capacity);
