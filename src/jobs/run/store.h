/* The supervisor's side of the store (format/store.h). Processes may write anything into it. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "format/store.h"

#include <pthread.h>

struct store {
    struct store_header *header; /* NULL until it is made */
    struct buffer variable;      /* "NAME=ADDRESS" as a string, for the command's environment */

    int memory;
    uint64_t capacity, pid_namespace;
    uint64_t unused_size; /* of blocks that only the table holds */
    size_t unused_count;

    char password[STORE_TOKEN_SIZE];
    int sockets[2], stop;
    char *socket_path;
    pthread_t server;
    bool is_serving;
};

struct store_offsets VECTOR_OF(uint64_t);

/* `folder` is private, and gets a socket. The store must not move afterwards. */
MUST_CHECK struct error *store_create(struct store *store, const char *variable,
                                      const char *folder);

/* Appends the offsets of the entries that were published since the last call, oldest first. */
MUST_CHECK struct error *store_take_new(struct store *store, struct store_offsets *offsets);

/* Memory that was never touched reads as zeros, and still costs nothing. */
MUST_CHECK struct error *store_read(const struct store *store, uint64_t offset, void *bytes,
                                    size_t size);

/* Returns memory to the system. */
void store_release(const struct store *store, uint64_t offset, uint64_t size);

/* A block, counted from 1, or one of size 0 if there is none. */
struct store_block store_block_at(const struct store *store, uint32_t block);

/* Drops an entry's reference to a block. It accepts 0. */
void store_drop_block(struct store *store, uint32_t block);

/* Whether its pid means the same to us. If not, nothing tells when it ends. */
bool store_can_watch(const struct store *store, const struct store_process *process);
bool store_process_has_ended(const struct store *store, const struct store_process *process);

/* Tells processes that nothing more will be read, so that they write files instead. */
void store_close(struct store *store);

void store_destroy(struct store *store);
