#include "common/store.h"

#include "common/arithmetic.h"
#include "common/files.h"
#include "common/kernel.h"
#include "common/text.h"
#include "format/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

enum address_field {
    FIELD_PATH,
    FIELD_INODE,
    FIELD_NAME,
    FIELD_PASSWORD,
    FIELD_PROOF,
    FIELD_FOLDER,
};

enum {
    PROBED_BLOCKS = 64,
    LONGEST_STEP = 1 << 30,
};

/* The last field may hold colons. A missing one is empty. */
static const char *field_of(const char *address, enum address_field field)
{
    for (unsigned skipped = 0; skipped < field && *address; address++)
        skipped += *address == ':';
    return address;
}

const char *pmrt_store_folder(const char *address)
{
    return field_of(address, FIELD_FOLDER);
}

/* In another PID namespace the path may name anything, so look before opening it. */
static int open_by_path(const struct pmrt_store *store)
{
    struct stat status;
    if (pmrt_stat_path(store->path, &status) != 0 || status.st_ino != store->inode ||
        !S_ISREG(status.st_mode) || status.st_nlink != 0)
        return -ENOENT;
    return pmrt_open(store->path, O_RDWR);
}

/* The control data of a message that carries one descriptor. */
union descriptor_message {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static int ask(const struct sockaddr_un *server, size_t name_size, const char *password)
{
    int pair[2] = {-1, -1};
    if (pmrt_syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return -ENOENT;
    union descriptor_message control = {
        {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    char *const descriptor = control.bytes + CMSG_LEN(0);
    store_u32(descriptor, (uint32_t)pair[1]);
    struct iovec bytes = {(char *)password, STORE_TOKEN_SIZE};
    struct msghdr message = {.msg_name = (void *)server,
                             .msg_namelen =
                                 (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name_size),
                             .msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    const int sender = (int)pmrt_syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    long result = pmrt_syscall(SYS_sendmsg, sender, &message, MSG_NOSIGNAL);
    pmrt_close(sender);
    pmrt_close(pair[1]);

    char byte;
    bytes = (struct iovec){&byte, 1};
    message.msg_name = NULL;
    store_u32(descriptor, (uint32_t)-ENOENT);
    if (result > 0)
        while (pmrt_syscall(SYS_recvmsg, pair[0], &message, MSG_CMSG_CLOEXEC) == -EINTR)
            continue;
    pmrt_close(pair[0]);
    return (int)load_u32(descriptor);
}

static int open_by_socket(const char *address)
{
    const char *password = field_of(address, FIELD_PASSWORD);
    struct sockaddr_un server = {.sun_family = AF_UNIX};
    memcpy(server.sun_path + 1, field_of(address, FIELD_NAME), STORE_TOKEN_SIZE);
    const int fd = ask(&server, 1 + STORE_TOKEN_SIZE, password);
    if (fd >= 0)
        return fd;
    struct pmrt_text path = pmrt_text_in(server.sun_path, sizeof(server.sun_path));
    pmrt_append(&path, "%s/" STORE_SOCKET_FILE, pmrt_store_folder(address));
    return path.overflowed ? -ENAMETOOLONG : ask(&server, path.length + 1, password);
}

static void *map_descriptor(int fd, uint64_t offset, size_t size, void *at)
{
    const long pages = pmrt_syscall(SYS_mmap, at, size, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | (at ? MAP_FIXED : 0), fd, offset);
    pmrt_close(fd);
    return pmrt_address_or_null(pages);
}

bool pmrt_store_open(struct pmrt_store *store, const char *address)
{
    if (!address ||
        pmrt_store_folder(address) - field_of(address, FIELD_NAME) != 3L * (STORE_TOKEN_SIZE + 1))
        return false;
    struct pmrt_text path = pmrt_text_in(store->path, sizeof(store->path));
    pmrt_append_bytes(&path, address, (size_t)(field_of(address, FIELD_INODE) - address) - 1);
    store->inode = pmrt_parse_decimal(field_of(address, FIELD_INODE));
    int fd = open_by_path(store);
    if (fd < 0 && !pmrt_is_confined)
        fd = open_by_socket(address);
    struct stat status;
    if (fd < 0)
        return false;
    if (pmrt_stat(fd, &status) != 0 || (size_t)status.st_size < sizeof(*store->header)) {
        pmrt_close(fd);
        return false;
    }
    struct store_header *header = store->header = map_descriptor(fd, 0, sizeof(*header), NULL);
    if (header && (header->magic != STORE_MAGIC || header->closed ||
                   memcmp(header->proof, field_of(address, FIELD_PROOF), STORE_TOKEN_SIZE) != 0))
        pmrt_store_close(store);
    return store->header;
}

void pmrt_store_close(struct pmrt_store *store)
{
    pmrt_release(store->header, sizeof(*store->header));
    store->header = NULL;
}

uint64_t pmrt_store_allocate(const struct pmrt_store *store, uint64_t size)
{
    size = round_up(size, STORE_ALIGNMENT);
    const uint64_t offset = __atomic_fetch_add(&store->header->used, size, __ATOMIC_RELAXED);
    return offset + size <= store->header->capacity ? offset : 0;
}

static uint8_t *remap(void *pages, size_t size, size_t new_size, void *at)
{
    return pmrt_address_or_null(pmrt_syscall(SYS_mremap, pages, size, new_size,
                                             MREMAP_MAYMOVE | (at ? MREMAP_FIXED : 0), at));
}

/*
 * Without a descriptor, a mapping can still be duplicated, stretched over more of its file, and cut
 * off at the front. It gets to `offset` in steps, as long as the limit on address space allows.
 */
static void *map_from_header(const struct pmrt_store *store, uint64_t offset, size_t size, void *at)
{
    /* Stretching a locked mapping would fill all of it with memory. */
    pmrt_syscall(SYS_munlock, store->header, sizeof(*store->header));
    uint8_t *window = remap(store->header, 0, size, NULL);
    for (uint64_t step = LONGEST_STEP; window && offset > 0 && step > 0;) {
        step = step < offset ? step : offset;
        uint8_t *stretched = remap(window, size, step + size, NULL);
        if (!stretched) {
            step = step / 2 & -(uint64_t)STORE_ALIGNMENT;
            continue;
        }
        pmrt_syscall(SYS_munmap, stretched, step);
        window = stretched + step;
        offset -= step;
    }
    uint8_t *pages = offset == 0 ? window : NULL;
    if (pages && at)
        pages = remap(window, size, size, at);
    if (window && !pages)
        pmrt_syscall(SYS_munmap, window, size);
    return pages;
}

/* The path comes first, because it takes only system calls that LLVM's runtime makes too. */
void *pmrt_store_map(const struct pmrt_store *store, uint64_t offset, size_t size, void *at)
{
    const int fd = open_by_path(store);
    return fd < 0 ? map_from_header(store, offset, size, at) : map_descriptor(fd, offset, size, at);
}

void pmrt_store_publish(const struct pmrt_store *store, struct store_entry *entry, uint64_t offset)
{
    do
        entry->older = __atomic_load_n(&store->header->newest_entry, __ATOMIC_RELAXED);
    while (!__sync_bool_compare_and_swap(&store->header->newest_entry, entry->older, offset));
}

static uint32_t probe(uint64_t hash, size_t attempt)
{
    return (uint32_t)((hash_below(STORE_BLOCKS, hash) + attempt) % STORE_BLOCKS);
}

static bool take_reference(struct store_block *block)
{
    for (int64_t seen; (seen = __atomic_load_n(&block->references, __ATOMIC_RELAXED)) > 0;)
        if (__sync_bool_compare_and_swap(&block->references, seen, seen + 1))
            return true;
    return false;
}

uint32_t pmrt_store_find_block(const struct pmrt_store *store, uint64_t key)
{
    for (size_t attempt = 0; attempt < PROBED_BLOCKS; attempt++) {
        struct store_block *block = &store->header->blocks[probe(key, attempt)];
        if (__atomic_load_n(&block->key, __ATOMIC_RELAXED) != key || !take_reference(block))
            continue;
        if (block->key == key)
            return probe(key, attempt) + 1;
        __sync_fetch_and_sub(&block->references, 1); /* the slot went to another meanwhile */
    }
    return 0;
}

uint32_t pmrt_store_add_block(const struct pmrt_store *store, uint64_t key, uint64_t offset,
                              uint64_t size)
{
    for (size_t attempt = 0; attempt < STORE_BLOCKS; attempt++) {
        const uint32_t index = probe(key ? key : offset, attempt);
        struct store_block *block = &store->header->blocks[index];
        if (!__sync_bool_compare_and_swap(&block->references, 0, -1))
            continue;
        block->key = key;
        block->offset = offset;
        block->size = size;
        __atomic_store_n(&block->references, 2, __ATOMIC_RELEASE);
        return index + 1;
    }
    return 0;
}

void pmrt_store_hold_block(const struct pmrt_store *store, uint32_t block)
{
    if (block)
        __sync_fetch_and_add(&store->header->blocks[block - 1].references, 1);
}
