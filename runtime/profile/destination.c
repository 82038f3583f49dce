#include "profile/destination.h"

#include "common/files.h"
#include "profile/api.h"
#include "profile/counters.h"
#include "profile/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* LLVM's runtime sets and heeds the same variable, so the two can share a file. */
#define EMPTIED_VARIABLE "__LLVM_PROFILE_RT_INIT_ONCE"

enum {
    SUFFIX_CAPACITY = 48,
    MOST_ATTEMPTS = 8,
};

static char path_buffer[PATH_MAX];

const char *pmrt_destination_path(const struct destination *destination,
                                  const struct module *module, const char *suffix)
{
    struct pmrt_text path = pmrt_text_in(path_buffer, sizeof(path_buffer));
    pmrt_name_resolve(&destination->name, module, &path);
    pmrt_append_bytes(&path, suffix, strlen(suffix));
    pmrt_folder_mode = __llvm_profile_get_dir_mode();
    return path.overflowed ? NULL : path.data;
}

static const char *describe(int error)
{
    if (error == MIXED_VERSIONS)
        return "the program has objects from compilers with different raw profile versions; build "
               "all instrumented code with one compiler, and link with that one";
    if (error == UNUSABLE_POOL)
        return "it is damaged or holds another program's profile, and was left as it is";
    return error == OTHER_VERSION ? "it holds a profile of another raw version" : strerror(-error);
}

static bool conclude(int result, const char *path)
{
    if (result < 0 && path)
        report_error("Failed to write file \"%s\": %s", path, describe(result));
    else if (result < 0)
        report_error("Failed to write to the file object: %s", describe(result));
    return result >= 0;
}

static bool is_named(int fd, const char *path)
{
    struct stat opened, named;
    return pmrt_stat(fd, &opened) == 0 && pmrt_stat_path(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* Those who wait for the lock meanwhile find the same damage, but the file no longer named. */
static int set_aside(int fd, const char *path)
{
    static char aside[PATH_MAX + SUFFIX_CAPACITY];
    if (!is_named(fd, path))
        return UNUSABLE_POOL;
    struct pmrt_text text = pmrt_text_in(aside, sizeof(aside));
    pmrt_append(&text, "%s.unusable-%u", path, (unsigned)pmrt_unique_number());
    const int moved = pmrt_rename(path, aside);
    if (moved < 0)
        return moved;
    report_warning("\"%s\" is damaged or of another version. It was set aside as \"%s\", and a new "
                   "one is started",
                   path, aside);
    return UNUSABLE_POOL;
}

static int act_on_path(const char *path, bool merging, struct delivery *delivery,
                       file_action *action)
{
    const int fd = pmrt_open(path, O_RDWR | O_CREAT);
    if (fd < 0)
        return fd;
    /* Appending is still worth trying on a file system without locks. */
    int result = pmrt_lock(fd);
    if (result == 0 || !merging)
        result = action(delivery, fd, merging);
    if (result == UNUSABLE_POOL)
        result = set_aside(fd, path);
    pmrt_unlock(fd);
    const int closed = pmrt_close(fd);
    return result < 0 ? result : closed;
}

static bool with_named_file(const struct destination *destination, struct delivery *delivery,
                            file_action *action)
{
    const bool merging = delivery->named_for_module = destination->name.pool_files > 0;
    const char *path = pmrt_destination_path(destination, delivery->module, "");
    int result = path ? UNUSABLE_POOL : -ENAMETOOLONG;
    for (int i = 0; i < MOST_ATTEMPTS && result == UNUSABLE_POOL; i++)
        result = act_on_path(path, merging, delivery, action);
    if (result != OTHER_VERSION)
        return conclude(result, path_buffer);

    char suffix[SUFFIX_CAPACITY];
    struct pmrt_text text = pmrt_text_in(suffix, sizeof(suffix));
    pmrt_append(&text, ".%d.v%d", getpid(), PMRT_RAW_VERSION);
    report_error("\"%s\" holds a profile of another raw version than this module's %d, so this one "
                 "is written beside it, with the ending %s. Build all with one compiler, or put "
                 "%%m in the name",
                 path, PMRT_RAW_VERSION, suffix);
    path = pmrt_destination_path(destination, delivery->module, suffix);
    return conclude(path ? act_on_path(path, false, delivery, action) : -ENAMETOOLONG, path_buffer);
}

/* Forked processes share the open file, so the lock must be the process's. */
static int act_on_stream(FILE *stream, bool merging, struct delivery *delivery, file_action *action)
{
    const int fd = fileno(stream);
    int result = fflush(stream) == 0 ? pmrt_lock_for_process(fd) : -errno;
    if (result < 0)
        return result;
    /* With O_APPEND, every write would go to the end, whatever its offset. */
    const int flags = fcntl(fd, F_GETFL);
    if ((flags & O_APPEND) && fcntl(fd, F_SETFL, flags & ~O_APPEND) != 0)
        result = -errno;
    if (result == 0)
        result = action(delivery, fd, merging);
    if (flags & O_APPEND)
        fcntl(fd, F_SETFL, flags);
    pmrt_unlock_for_process(fd);
    return result;
}

bool pmrt_with_file(const struct destination *destination, struct delivery *delivery,
                    file_action *action)
{
    if (!destination->stream)
        return with_named_file(destination, delivery, action);
    const bool merging =
        destination->merge_into_stream && !(delivery->module->version & VARIANT_TEMPORAL);
    return conclude(act_on_stream(destination->stream, merging, delivery, action), NULL);
}

int pmrt_append_or_merge(struct delivery *delivery, int fd, bool merging)
{
    return merging ? pmrt_merge_into_file(delivery, fd) : pmrt_append_to_file(delivery, fd);
}

bool pmrt_deliver(const struct destination *destination, struct delivery *delivery)
{
    if (destination->stream && !destination->merge_into_stream)
        return conclude(pmrt_write_to_stream(delivery, destination->stream), NULL);
    return pmrt_with_file(destination, delivery, pmrt_append_or_merge);
}

/* A folder of its own shows that a process started, even if it is killed before it can write. */
static void make_own_folder(const struct destination *destination, const struct module *module)
{
    const char *pattern = destination->name.text + destination->name.folder_length;
    const char *process = strstr(pattern, "%p");
    if (process && strchr(process, '/') && pmrt_destination_path(destination, module, ""))
        pmrt_make_parents(path_buffer, pmrt_folder_mode);
}

void pmrt_empty_once(const struct destination *destination, const struct module *module)
{
    if (destination->name.pool_files > 0 || getenv(EMPTIED_VARIABLE)) {
        make_own_folder(destination, module);
        return;
    }
    setenv(EMPTIED_VARIABLE, EMPTIED_VARIABLE, true);
    const char *path = pmrt_destination_path(destination, module, "");
    struct stat status;
    const bool exists = path && pmrt_stat_path(path, &status) == 0;
    if (!path || (exists && !S_ISREG(status.st_mode)))
        return;
    /* An earlier run may still have the file mapped, and would crash if it shrank. */
    if (exists && pmrt_counting.continuous)
        pmrt_unlink(path);
    const int fd = pmrt_open(path, O_WRONLY | O_CREAT | O_TRUNC);
    if (fd >= 0)
        pmrt_close(fd);
}
