/*
 * The store: shared memory in which processes keep what they measure, so that it outlives them
 * however they end. A supervisor such as `profmill run` makes it, as one huge and sparse memfd.
 *
 *     header | an allocation | an allocation | ...
 *
 * Processes allocate by raising `used`. No offset is given out twice, so a process that writes late
 * cannot harm another; the supervisor returns memory by punching holes. A process announces an
 * allocation by putting an entry at its start, and pushing that on the header's list.
 *
 * An environment variable tells processes how to get the descriptor:
 *
 *     PATH:INODE:NAME:PASSWORD:PROOF:FOLDER
 *
 * PATH is the supervisor's own descriptor in /proc. A process that cannot open it (it has another
 * user, root folder or PID namespace) sends PASSWORD and one end of a socket pair to a datagram
 * socket, and gets the descriptor over the pair. The abstract socket NAME reaches into any root
 * folder, and FOLDER/.socket into any network namespace. The header holds PROOF, which is never
 * sent, so that an impostor's memory is refused.
 */
#pragma once

#include <stdint.h>

#define STORE_MAGIC UINT64_C(0x3165726f74736d70) /* "pmstore1" */
#define STORE_SOCKET_FILE ".socket"

enum {
    STORE_ALIGNMENT = 64 * 1024, /* of allocations: the largest page size */
    STORE_TOKEN_SIZE = 32,       /* NAME, PASSWORD and PROOF, in hexadecimal digits */
    STORE_COMMAND_SIZE = 3072,
    STORE_BLOCKS = 16384,
};

/* What several entries refer to. It stays while any of them does. */
struct store_block {
    int64_t references; /* 0 in a free slot and -1 while it changes; the table itself holds one */
    uint64_t key;       /* 0 if nobody will search for it */
    uint64_t offset, size;
};

struct store_header {
    uint64_t magic;
    char proof[STORE_TOKEN_SIZE];
    uint64_t capacity, used;
    uint64_t newest_entry;      /* an offset, or 0 */
    uint64_t closed;            /* the supervisor reads no more */
    uint64_t children_left_out; /* forked children that could not get memory of their own */
    uint64_t wrote_own_files;   /* some process also wrote a file outside FOLDER */
    struct store_block blocks[STORE_BLOCKS];
};

struct store_process {
    uint64_t id;            /* the same in all modules of a process; exec and fork change it */
    uint64_t parent_id;     /* if it was forked and has not called exec; else 0 */
    uint64_t pid_namespace; /* an inode number, or 0 if it is not known */
    int32_t pid, parent_pid;
    uint64_t command_size;
    char command[STORE_COMMAND_SIZE]; /* the arguments, each ended by a NUL */
};

struct store_entry {
    uint64_t older; /* the offset of the next entry in the list, or 0 */
    struct store_process process;
};
