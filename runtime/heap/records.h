/*
 * The memory that holds this process's records: see format/heap_records.h. Under `heap run` it
 * belongs to the supervisor, so nothing that the runtime needs for its own safety is kept in it.
 */
#pragma once

#include "format/heap_snapshot.h"
#include "heap/base.h"

enum {
    COMMAND_TEXT_SIZE = 8192
};

extern struct heap_process_record *pmh_process;

/* `store` is the value of HEAP_STORE_VARIABLE, or NULL. These return false if memory ran out. */
bool pmh_records_start(const char *store, char *const *arguments);
bool pmh_records_after_fork(void);
bool pmh_records_are_in_store(void);

/*
 * Returns a zeroed record with its header set, or NULL. Unless it is NULL, fill it in and call
 * pmh_record_finish, which lets readers see it. The caller holds the lock of some shard.
 */
void *pmh_record_begin(enum heap_record_kind kind, uint32_t context, size_t size);
void pmh_record_finish(void);
/* Both steps, for a record that is valid when zeroed. */
void *pmh_record_add(enum heap_record_kind kind, uint32_t context, size_t size);
/* Maps room for many records now, since the system calls for that may soon be forbidden. */
void pmh_records_reserve(void);
/* Whether a thread was interrupted between the two steps. */
bool pmh_records_are_locked(void);

/* Requires a stopped world. The snapshot's arrays come from `arena`. */
bool pmh_records_snapshot(struct heap_snapshot *snapshot, struct arena *arena);

void pmh_set_flag(enum heap_extension_flag flag);

/* Stores a path and arguments as the records hold them. Returns the size, and accepts NULL text. */
size_t pmh_command_text(char *text, const char *path, char *const *arguments);
