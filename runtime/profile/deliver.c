#include "profile/deliver.h"

#include "common/files.h"
#include "profile/output.h"

#include <string.h>

/* No device has this number, so receipts of pools and streams cannot pass for those of files. */
#define NO_DEVICE UINT64_MAX

static const struct tally blank_tally;
static const struct receipt stream_receipt = {.file = {NO_DEVICE, 0}};

/* The counts that a file still lacks. */
struct portion {
    const struct tally *tally; /* NULL if memory ran out */
    struct snapshot *difference;
};

static struct portion portion_since(const struct delivery *delivery, const struct snapshot *before)
{
    if (!delivery->counts)
        return (struct portion){&blank_tally, NULL};
    if (!before)
        return (struct portion){&delivery->counts->tally, NULL};
    struct snapshot *difference =
        pmrt_snapshot_subtract(delivery->module, delivery->counts, before);
    return (struct portion){difference ? &difference->tally : NULL, difference};
}

static int put_since(struct sink *sink, const struct delivery *delivery,
                     const struct snapshot *before)
{
    const struct portion portion = portion_since(delivery, before);
    if (!portion.tally)
        return -ENOMEM;
    pmrt_put_profile(sink, delivery->module, portion.tally);
    pmrt_snapshot_free(portion.difference);
    return pmrt_flush(sink);
}

static void give_receipt(const struct delivery *delivery, struct receipt receipt)
{
    if (delivery->counts)
        delivery->counts->receipt = receipt;
}

static bool has_bytes_at(int fd, uint64_t offset, const uint8_t *expected, size_t size)
{
    for (size_t at = 0; at < size; at += OUTPUT_BUFFER_SIZE) {
        const size_t part = size - at < OUTPUT_BUFFER_SIZE ? size - at : OUTPUT_BUFFER_SIZE;
        if (pmrt_read_at(fd, pmrt_output, part, offset + at) != 0 ||
            memcmp(pmrt_output, expected + at, part) != 0)
            return false;
    }
    return true;
}

/*
 * The file may have been emptied since, or be a new one under the old inode number. Another run of
 * a program with fixed addresses writes the same header, so the counters must tell.
 */
static bool still_holds(int fd, uint64_t size, const struct module *module,
                        const struct snapshot *before)
{
    const struct receipt *receipt = &before->receipt;
    const struct raw_header header = pmrt_header_of(module);
    uint8_t expected[sizeof(header)];
    struct sink sink = memory_sink(expected);
    pmrt_put_header(&sink, &header);
    if (receipt->end > size || !has_bytes_at(fd, receipt->start, expected, sink.used))
        return false;
    const uint64_t counters = receipt->start + pmrt_sections_of(&header).counters.offset;
    return !receipt->whole ||
           has_bytes_at(fd, counters, before->tally.counters, module->counters.size);
}

static bool starts_with_other_version(int fd)
{
    uint64_t words[2];
    return pmrt_read_at(fd, words, sizeof(words), 0) == 0 && words[0] == RAW_MAGIC_64 &&
           (words[1] & ~VARIANT_MASK) != PMRT_RAW_VERSION;
}

/* Updates our profile at the end of the file, so that periodic writes do not make it grow. */
static int overwrite(const struct delivery *delivery, int fd, struct receipt receipt)
{
    const struct module *module = delivery->module;
    const struct tally *tally = &delivery->counts->tally;
    const struct raw_header header = pmrt_header_of(module);
    const struct raw_sections sections = pmrt_sections_of(&header);
    const uint64_t old_end = receipt.end;
    const bool has_sites = old_end > receipt.start + sections.values;
    struct sink sink = pmrt_measuring_sink();
    if (has_sites)
        pmrt_put_values(&sink, module, tally->values);
    receipt.end = receipt.start + sections.values + sink_position(&sink);

    /* Zeros first: readers skip them, and a full disk shows before anything has changed. */
    sink = pmrt_file_sink(fd, old_end);
    pmrt_put_repeated(&sink, 0, receipt.end > old_end ? receipt.end - old_end : 0);
    pmrt_seek(&sink, receipt.start + sections.counters.offset);
    pmrt_put_counts(&sink, module, tally);
    pmrt_seek(&sink, receipt.start + sections.values);
    if (has_sites)
        pmrt_put_values(&sink, module, tally->values);
    if (pmrt_flush(&sink) < 0 || receipt.end < old_end)
        pmrt_truncate(fd, sink.error ? old_end : receipt.end);
    give_receipt(delivery, receipt);
    return sink.error;
}

static int append(struct delivery *delivery, int fd, struct receipt receipt,
                  const struct snapshot *before)
{
    if (receipt.start > 0 && starts_with_other_version(fd))
        return OTHER_VERSION;
    struct sink sink = pmrt_file_sink(fd, receipt.start);
    const int result = put_since(&sink, delivery, before);
    if (result < 0)
        pmrt_truncate(fd, receipt.start);
    receipt.end = sink_position(&sink);
    receipt.whole = !before;
    give_receipt(delivery, receipt);
    delivery->profile_start = receipt.start;
    return result;
}

int pmrt_append_to_file(struct delivery *delivery, int fd)
{
    struct stat status;
    const int result = pmrt_stat(fd, &status);
    if (result < 0)
        return result;
    const uint64_t size = (uint64_t)status.st_size;
    struct receipt receipt = {{status.st_dev, status.st_ino}, size + padding_to_8(size), 0, 0};
    if (delivery->is_aligned && size > 0) /* readers skip the zeros in between */
        receipt.start += (delivery->page_offset - receipt.start) % pmrt_page_size();
    const struct snapshot *before = delivery->counts ? pmrt_ledger_find(&receipt) : NULL;
    if (!before && !pmrt_module_is_sound(delivery->module))
        return MIXED_VERSIONS;
    if (!S_ISREG(status.st_mode)) {
        struct sink sink = pmrt_pipe_sink(fd);
        give_receipt(delivery, receipt);
        return put_since(&sink, delivery, before);
    }
    /* LLVM 14 cannot read a profile of nothing that follows another. */
    if (size > 0 && delivery->module->counters.size == 0)
        return 0;
    if (before && !still_holds(fd, size, delivery->module, before))
        before = NULL;
    if (before && before->receipt.whole && before->receipt.end == size)
        return overwrite(delivery, fd, before->receipt);
    return append(delivery, fd, receipt, before);
}

static struct receipt receipt_of(const struct pool *pool)
{
    return (struct receipt){.file = {NO_DEVICE, pool->control.id}};
}

static int add_to_pool(struct delivery *delivery, struct pool *pool)
{
    if (!delivery->counts)
        return pmrt_pool_distrust_spare(pool);
    const struct receipt receipt = receipt_of(pool);
    const struct portion portion = portion_since(delivery, pmrt_ledger_find(&receipt));
    if (!portion.tally)
        return -ENOMEM;
    const int result = pmrt_pool_merge(pool, delivery->module, portion.tally);
    pmrt_snapshot_free(portion.difference);
    return result;
}

static int start_pool(struct delivery *delivery, struct pool *pool)
{
    if (!pmrt_module_is_sound(delivery->module))
        return MIXED_VERSIONS;
    return pmrt_pool_create(pool, delivery->module, portion_since(delivery, NULL).tally);
}

int pmrt_merge_into_file(struct delivery *delivery, int fd)
{
    struct pool pool;
    int result = pmrt_pool_open(&pool, fd, delivery->module, delivery->named_for_module);
    if (result == 0 && pool.state == POOL_EMPTY)
        result = start_pool(delivery, &pool);
    else if (result == 0 && pool.state == POOL_READY)
        result = add_to_pool(delivery, &pool);
    give_receipt(delivery, receipt_of(&pool));
    pmrt_pool_close(&pool);
    if (result == 0 && pool.state == POOL_ORDINARY)
        return pmrt_append_to_file(delivery, fd);
    return result == 0 && pool.state == POOL_UNUSABLE ? UNUSABLE_POOL : result;
}

int pmrt_write_to_stream(struct delivery *delivery, FILE *stream)
{
    if (!pmrt_module_is_sound(delivery->module))
        return MIXED_VERSIONS;
    /* A program that rewinds the stream wants the whole profile again. */
    const struct snapshot *before = pmrt_ledger_find(&stream_receipt);
    if (before && (uint64_t)ftello(stream) < before->receipt.end)
        before = NULL;
    struct sink sink = pmrt_stream_sink(stream);
    int result = put_since(&sink, delivery, before);
    if (result == 0 && fflush(stream) != 0)
        result = -errno;
    struct receipt receipt = stream_receipt;
    receipt.end = (uint64_t)ftello(stream);
    give_receipt(delivery, receipt);
    return result;
}

void pmrt_forget_stream(void)
{
    pmrt_ledger_forget(&stream_receipt);
}
