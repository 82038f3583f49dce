#include "jobs/cov/shard.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/path.h"
#include "count/ops/output.h"
#include "format/indexed.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "cov-"
#define ENDING ".profdata"

enum {
    KEY_DIGITS = 16
};

struct error *shard_make_folder(const char *folder)
{
    if (!is_folder(folder) && mkdir(folder, 0777) != 0)
        return error_system(errno, "cannot make the folder %s", folder);
    if (access(folder, W_OK | X_OK) != 0)
        return error_system(errno, "cannot write to %s", folder);
    return NULL;
}

static struct error *save_sum(const struct binary_sum *sum, const char *folder, uint64_t key)
{
    /* The usual version for clang 14 to 17 has no place for the build id. */
    const struct profile_output output = {.indexed.version = INDEXED_BINARY_IDS};
    AUTO(buffer) bytes = {0};
    TRY(profile_encode(&sum->profile, &output, &(struct warnings){0}, &bytes));
    AUTO(buffer) path = {0};
    buffer_printf(&path, "%s/" PREFIX "%0*" PRIx64 ENDING "%c", folder, KEY_DIGITS, key, '\0');
    TRY(buffer_check(&path));
    return file_replace_with_buffer(path.data, &bytes);
}

/* The file of a binary that was rebuilt since would add the counts of an old run. */
static struct error *remove_earlier(DIR *listing, const char *folder, const struct map *keys)
{
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const struct span name = span_of(entry->d_name);
        uint64_t key;
        size_t unused;
        if (name.size == strlen(PREFIX ENDING) + KEY_DIGITS &&
            span_starts_with(name, SPAN(PREFIX)) && path_has_ending(name, ENDING) &&
            span_to_u64(span_slice(name, strlen(PREFIX), KEY_DIGITS), 16, &key) &&
            !map_find(keys, key, &unused) && unlinkat(dirfd(listing), name.data, 0) != 0)
            return error_system(errno, "cannot remove %s/%s", folder, name.data);
    }
    return NULL;
}

/* An empty raw file is what a killed process leaves, so every reader takes it for a loss. */
static struct error *record_loss(const char *folder, bool lost_counts)
{
    AUTO(buffer) path = {0};
    buffer_printf(&path, "%s/" PREFIX "lost-counts.profraw%c", folder, '\0');
    TRY(buffer_check(&path));
    if (lost_counts)
        return file_replace(path.data, SPAN(""));
    if (unlink(path.data) != 0 && errno != ENOENT)
        return error_system(errno, "cannot remove %s", path.data);
    return NULL;
}

struct error *shard_save(const struct count_store *store, bool lost_counts, const char *folder)
{
    TRY(record_loss(folder, lost_counts));
    AUTO(map) keys = {0};
    vector_for_each(sum, &store->sums) {
        const uint64_t key = hash_span((*sum)->key);
        TRY(save_sum(*sum, folder, key));
        TRY_ALLOC(map_add(&keys, key, 0));
    }
    DIR *const listing = opendir(folder);
    if (!listing)
        return error_system(errno, "%s", folder);
    struct error *const error = remove_earlier(listing, folder, &keys);
    closedir(listing);
    return error;
}
