#include "profile/destination.h"

#include "common/files.h"
#include "common/kernel.h"
#include "profile/api.h"
#include "profile/counters.h"
#include "profile/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* LLVM's runtime sets and heeds the same variable, so the two can share a file. */
#define EMPTIED_VARIABLE "__LLVM_PROFILE_RT_INIT_ONCE"

enum {
    SUFFIX_CAPACITY = 48,
    MOST_ATTEMPTS = 8,
};

static char path_buffer[PATH_MAX];
PMRT_LARGE char pmrt_aside[PATH_MAX + SUFFIX_CAPACITY];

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
    if (!is_named(fd, path))
        return UNUSABLE_POOL;
    struct pmrt_text text = pmrt_text_in(pmrt_aside, sizeof(pmrt_aside));
    pmrt_append(&text, "%s.unusable-%u", path, (unsigned)pmrt_unique_number());
    const int moved = pmrt_rename(path, text.data);
    if (moved < 0)
        return moved;
    report_warning("\"%s\" is damaged or of another version. It was set aside as \"%s\", and a new "
                   "one is started",
                   path, text.data);
    return UNUSABLE_POOL;
}

/*
 * LLVM cannot correlate the profile of nothing that a pool is while its first run is written. So
 * a pool without records gets its name only afterwards, where the file system allows that.
 */
static bool start_unnamed(struct delivery *delivery, file_action *action)
{
    struct stat status;
    if (record_count(delivery->module) > 0 || pmrt_stat_path(path_buffer, &status) != -ENOENT)
        return false;
    const int fd = pmrt_open_unnamed(path_buffer);
    if (fd < 0)
        return false;
    const bool started = action(delivery, fd, true) == 0 && pmrt_give_name(fd, path_buffer) == 0;
    pmrt_close(fd);
    return started;
}

static int act_on_path(const struct name *name, struct delivery *delivery, file_action *action)
{
    const char *path = path_buffer;
    const bool merging = name->pool_files > 0;
    if (merging && start_unnamed(delivery, action))
        return 0;
    const int fd = pmrt_open(path, O_RDWR | O_CREAT);
    if (fd < 0)
        return fd;
    /* On a file system without locks, appending is still worth trying. */
    const bool safe = pmrt_lock(fd) == 0 || !merging || name->file_per_run;
    int result = safe ? action(delivery, fd, merging) : UNLOCKABLE_POOL;
    if (result == UNUSABLE_POOL)
        result = set_aside(fd, path);
    pmrt_unlock(fd);
    const int closed = pmrt_close(fd);
    return result < 0 ? result : closed;
}

static int act_on_name(const struct destination *destination, const char *suffix,
                       struct delivery *delivery, file_action *action)
{
    int result = pmrt_destination_path(destination, delivery->module, suffix) ? UNUSABLE_POOL
                                                                              : -ENAMETOOLONG;
    for (int i = 0; i < MOST_ATTEMPTS && result == UNUSABLE_POOL; i++)
        result = act_on_path(&destination->name, delivery, action);
    return result;
}

static bool with_named_file(struct destination *destination, struct delivery *delivery,
                            file_action *action)
{
    char buffer[SUFFIX_CAPACITY];
    struct pmrt_text suffix = pmrt_text_in(buffer, sizeof(buffer));
    delivery->named_for_module = destination->name.pool_files > 0;
    const int result = act_on_name(destination, "", delivery, action);
    /* After giving up its privileges, a server may write only in the folder that it moved to. */
    if (result == -EACCES && destination->name.folder_length > 0 && !destination->name.from_here) {
        destination->name.from_here = true;
        destination->name.from_here = act_on_name(destination, "", delivery, action) >= 0;
        if (destination->name.from_here)
            return true;
        pmrt_destination_path(destination, delivery->module, "");
    }
    if (delivery->is_quiet)
        return result >= 0;
    if (result == UNLOCKABLE_POOL) {
        report_warning("\"%s\" cannot be locked, so each run writes a file of its own",
                       path_buffer);
        destination->name.file_per_run = true;
    } else if (result == OTHER_VERSION) {
        pmrt_append(&suffix, ".%d.v%d", pmrt_pid(), PMRT_RAW_VERSION);
        report_error("\"%s\" holds a profile of another raw version than this module's %d, so this "
                     "one is written beside it, with the ending %s. Build all with one compiler, "
                     "or put %%m in the name",
                     path_buffer, PMRT_RAW_VERSION, suffix.data);
    } else {
        return conclude(result, path_buffer);
    }
    return conclude(act_on_name(destination, suffix.data, delivery, action), path_buffer);
}

static int act_on_stream(FILE *stream, bool merging, struct delivery *delivery, file_action *action)
{
    const int fd = fileno(stream);
    int result = fflush(stream) == 0 ? pmrt_lock(fd) : -errno;
    if (result < 0)
        return result;
    /* With O_APPEND, every write would go to the end, whatever its offset. */
    const int flags = (int)pmrt_syscall(SYS_fcntl, fd, F_GETFL);
    if (flags & O_APPEND)
        result = (int)pmrt_syscall(SYS_fcntl, fd, F_SETFL, flags & ~O_APPEND);
    if (result == 0)
        result = action(delivery, fd, merging);
    if (flags & O_APPEND)
        pmrt_syscall(SYS_fcntl, fd, F_SETFL, flags);
    pmrt_unlock(fd);
    return result;
}

bool pmrt_with_file(struct destination *destination, struct delivery *delivery, file_action *action)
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

bool pmrt_deliver(struct destination *destination, struct delivery *delivery)
{
    if (destination->stream && !destination->merge_into_stream)
        return conclude(pmrt_write_to_stream(delivery, destination->stream), NULL);
    return pmrt_with_file(destination, delivery, pmrt_append_or_merge);
}

/*
 * The program may later lose the right to make the folder. A folder of its own also shows that a
 * process started, even if it is killed before it can write.
 */
static void make_folder(const struct destination *destination, const struct module *module)
{
    const char *pattern = destination->name.text + destination->name.folder_length;
    const char *process = strstr(pattern, "%p"), *last_slash = strrchr(pattern, '/');
    const bool is_own = process && last_slash && process < last_slash;
    if (last_slash && (is_own || destination->name.pool_files > 0) &&
        pmrt_destination_path(destination, module, ""))
        pmrt_make_parents(path_buffer, pmrt_folder_mode);
}

void pmrt_empty_once(const struct destination *destination, const struct module *module)
{
    if (destination->name.pool_files > 0 || getenv(EMPTIED_VARIABLE)) {
        make_folder(destination, module);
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
