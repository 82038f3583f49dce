#include "jobs/run/store.h"

#include "base/number.h"
#include "jobs/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define LARGEST_CAPACITY (UINT64_C(1) << 56)

/* Blocks that no process uses are kept for the next one that wants them, up to these limits. */
enum {
    MOST_UNUSED_SIZE = 256 << 20,
    MOST_UNUSED_COUNT = STORE_BLOCKS / 4,
};

/* The control data of a message that carries one descriptor. */
union descriptor_message {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* It takes the same time wherever the two differ. */
static bool is_password(const struct store *store, const char *given)
{
    int difference = 0;
    for (size_t i = 0; i < STORE_TOKEN_SIZE; i++)
        difference |= given[i] ^ store->password[i];
    return difference == 0;
}

/* Anyone can send to the abstract socket, so nothing here may wait for the sender. */
static void answer(const struct store *store, int socket)
{
    char given[STORE_TOKEN_SIZE] = {0};
    union descriptor_message control = {0};
    struct iovec bytes = {given, sizeof(given)};
    struct msghdr message = {.msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    if (recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0 ||
        control.head.cmsg_type != SCM_RIGHTS || control.head.cmsg_len != CMSG_LEN(sizeof(int)))
        return;
    int reply;
    memcpy(&reply, CMSG_DATA(&control.head), sizeof(reply));
    memcpy(CMSG_DATA(&control.head), &store->memory, sizeof(store->memory));
    bytes.iov_len = 1;
    if (is_password(store, given))
        sendmsg(reply, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(reply);
}

static void *serve(void *context)
{
    const struct store *const store = context;
    struct pollfd events[] = {
        {store->sockets[0], POLLIN, 0}, {store->sockets[1], POLLIN, 0}, {store->stop, POLLIN, 0}};
    while (poll(events, ARRAY_SIZE(events), -1) < 0 || !events[2].revents)
        for (size_t i = 0; i < ARRAY_SIZE(store->sockets); i++)
            if (events[i].revents)
                answer(store, events[i].fd);
    return NULL;
}

/* Returns -1 on failure. Most processes need no socket, so the store goes on without it. */
static int bind_socket(struct span name, bool is_abstract)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (name.size >= sizeof(address.sun_path))
        return -1;
    memcpy(address.sun_path + is_abstract, name.data, name.size);
    const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name.size + 1);
    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, size) == 0)
        return fd;
    close(fd);
    return -1;
}

static struct error *start_server(struct store *store, struct span name, const char *folder)
{
    char *path;
    TRY_ALLOC(asprintf(&path, "%s/" STORE_SOCKET_FILE, folder) >= 0);
    store->socket_path = path;
    store->sockets[0] = bind_socket(name, true);
    store->sockets[1] = bind_socket(span_of(path), false);
    store->stop = eventfd(0, EFD_CLOEXEC);
    if (store->stop < 0)
        return error_system(errno, "cannot make an eventfd");
    /* The thread inherits this mask, and must not take the signals that are for the command. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&store->server, NULL, serve, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    store->is_serving = !failure;
    return failure ? error_system(failure, "cannot start a thread") : NULL;
}

/* The seals keep a process from cutting it short, which would crash the others. */
static struct error *make_memory(struct store *store)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    store->capacity = MIN(limit.rlim_cur, LARGEST_CAPACITY);
    if (store->capacity < sizeof(*store->header))
        return error_system(EFBIG, "cannot make shared memory under this 'ulimit -f'");
    /* If our standard error is closed, warnings must not end up in the store. */
    const int lowest = memfd_create("profmill", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    const int fd = lowest < 0 ? lowest : fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (lowest >= 0)
        close(lowest);
    void *header = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, (off_t)store->capacity) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
        header = mmap(NULL, sizeof(*store->header), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED) {
        struct error *const error = error_system(errno, "cannot make shared memory");
        close(fd);
        return error;
    }
    store->memory = fd;
    store->sockets[0] = store->sockets[1] = store->stop = -1;
    store->header = header;
    store->header->magic = STORE_MAGIC;
    store->header->capacity = store->capacity;
    store->header->used = align_up(sizeof(*store->header), STORE_ALIGNMENT);
    return NULL;
}

struct error *store_create(struct store *store, const char *variable, const char *folder)
{
    TRY(make_memory(store));
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0)
        store->pid_namespace = status.st_ino;
    char random[3 * STORE_TOKEN_SIZE / 2];
    if (getentropy(random, sizeof(random)) != 0 || fstat(store->memory, &status) != 0)
        return error_system(errno, "cannot make an address for shared memory");
    AUTO(buffer) tokens = {0};
    buffer_hex(&tokens, (struct span){random, sizeof(random)});
    TRY(buffer_check(&tokens));
    const char *const name = tokens.data, *const password = name + STORE_TOKEN_SIZE;
    const char *const proof = password + STORE_TOKEN_SIZE;
    memcpy(store->password, password, STORE_TOKEN_SIZE);
    memcpy(store->header->proof, proof, STORE_TOKEN_SIZE);
    buffer_printf(&store->variable, "%s=/proc/%d/fd/%d:%ju:%.*s:%.*s:%.*s:%s%c", variable, getpid(),
                  store->memory, (uintmax_t)status.st_ino, STORE_TOKEN_SIZE, name, STORE_TOKEN_SIZE,
                  password, STORE_TOKEN_SIZE, proof, folder, '\0');
    TRY(buffer_check(&store->variable));
    return start_server(store, (struct span){name, STORE_TOKEN_SIZE}, folder);
}

struct error *store_read(const struct store *store, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pread(store->memory, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return error_new(ERROR_MALFORMED, "a process has overwritten the shared memory");
        done += (size_t)count;
    }
    return NULL;
}

struct error *store_take_new(struct store *store, struct store_offsets *offsets)
{
    const size_t first = offsets->count;
    uint64_t offset = __atomic_exchange_n(&store->header->newest_entry, 0, __ATOMIC_ACQUIRE);
    const uint64_t most = __atomic_load_n(&store->header->used, __ATOMIC_RELAXED) / STORE_ALIGNMENT;
    while (offset && offsets->count - first < most) {
        TRY_ALLOC(vector_push(offsets, offset));
        TRY(store_read(store, offset + offsetof(struct store_entry, older), &offset,
                       sizeof(offset)));
    }
    for (size_t low = first, high = offsets->count; low + 1 < high; low++, high--) {
        const uint64_t newer = offsets->items[low];
        offsets->items[low] = offsets->items[high - 1];
        offsets->items[high - 1] = newer;
    }
    return NULL;
}

void store_release(const struct store *store, uint64_t offset, uint64_t size)
{
    if (size > 0)
        fallocate(store->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)size);
}

struct store_block store_block_at(const struct store *store, uint32_t block)
{
    if (block == 0 || block > STORE_BLOCKS)
        return (struct store_block){0};
    return store->header->blocks[block - 1];
}

static void free_if_unused(const struct store *store, struct store_block *block)
{
    if (!__sync_bool_compare_and_swap(&block->references, 1, -1))
        return;
    store_release(store, block->offset, align_up(block->size, STORE_ALIGNMENT));
    block->key = 0;
    __atomic_store_n(&block->references, 0, __ATOMIC_RELEASE);
}

void store_drop_block(struct store *store, uint32_t block)
{
    if (block == 0 || block > STORE_BLOCKS)
        return;
    struct store_block *const dropped = &store->header->blocks[block - 1];
    if (__sync_sub_and_fetch(&dropped->references, 1) > 1)
        return;
    if (dropped->key == 0) {
        free_if_unused(store, dropped);
        return;
    }
    /* These count a block each time that it falls out of use, so check before freeing any. */
    store->unused_size += dropped->size;
    if (store->unused_size < MOST_UNUSED_SIZE && ++store->unused_count < MOST_UNUSED_COUNT)
        return;
    uint64_t size = 0;
    size_t count = 0;
    struct store_block *const blocks = store->header->blocks;
    for (size_t i = 0; i < STORE_BLOCKS; i++) {
        size += blocks[i].references == 1 ? blocks[i].size : 0;
        count += blocks[i].references == 1;
    }
    if (size >= MOST_UNUSED_SIZE || count >= MOST_UNUSED_COUNT)
        for (size_t i = 0; i < STORE_BLOCKS; i++)
            free_if_unused(store, &blocks[i]);
    store->unused_size = store->unused_count = 0;
}

bool store_can_watch(const struct store *store, const struct store_process *process)
{
    return store->pid_namespace && process->pid_namespace == store->pid_namespace;
}

bool store_process_has_ended(const struct store *store, const struct store_process *process)
{
    return store_can_watch(store, process) && process_has_ended(process->pid);
}

void store_close(struct store *store)
{
    __atomic_store_n(&store->header->closed, 1, __ATOMIC_SEQ_CST);
}

void store_destroy(struct store *store)
{
    if (store->is_serving) {
        eventfd_write(store->stop, 1);
        pthread_join(store->server, NULL);
    }
    if (store->header) {
        store_close(store);
        munmap(store->header, sizeof(*store->header));
        const int descriptors[] = {store->memory, store->sockets[0], store->sockets[1],
                                   store->stop};
        for (size_t i = 0; i < ARRAY_SIZE(descriptors); i++)
            if (descriptors[i] >= 0)
                close(descriptors[i]);
    }
    if (store->socket_path)
        unlink(store->socket_path);
    free(store->socket_path);
    buffer_destroy(&store->variable);
    *store = (struct store){0};
}
