#include "base/folder.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fts.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Returns the last part of the path, or NULL if the folder that holds it cannot be examined. */
static const char *stat_parent(const char *path, struct stat *parent)
{
    const char *const slash = strrchr(path, '/');
    const char *const name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof(folder), "%.*s.", (int)(name - path), path);
    return stat(folder, parent) == 0 ? name : NULL;
}

bool is_same_destination(const char *a, const char *b)
{
    struct stat first, second;
    const char *const name = stat_parent(a, &first), *const other = stat_parent(b, &second);
    return is_same_file(a, b) || (name && other && strcmp(name, other) == 0 &&
                                  first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

struct error *check_spares_input(const char *output, const char *input)
{
    if (!is_same_file(output, input))
        return NULL;
    return error_new(ERROR_USAGE, "%s: the output would replace the profile", output);
}

struct error *check_writable(const char *path)
{
    if (!*path || is_folder(path))
        return error_system(*path ? EISDIR : ENOENT, "cannot write %s", *path ? path : "''");
    AUTO_FREE char *copy = strdup(path);
    TRY_ALLOC(copy);
    if (access(path, W_OK) != 0 && (errno != ENOENT || access(dirname(copy), W_OK | X_OK) != 0))
        return error_system(errno, "cannot write %s", path);
    return NULL;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct error *walk(FTS *tree, const char *folder, file_visitor *visit, void *context)
{
    for (;;) {
        errno = 0;
        const FTSENT *const entry = fts_read(tree);
        if (!entry)
            return errno ? error_system(errno, "%s", folder) : NULL;
        if (entry->fts_info == FTS_F)
            TRY(visit(context, entry->fts_path));
        else if (entry->fts_errno && entry->fts_info != FTS_SLNONE)
            return error_system(entry->fts_errno, "%s", entry->fts_path);
    }
}

struct error *folder_walk(const char *folder, file_visitor *visit, void *context)
{
    char *const roots[] = {(char *)folder, NULL};
    FTS *const tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!tree)
        return error_system(errno, "%s", folder);
    struct error *const error = walk(tree, folder, visit, context);
    fts_close(tree);
    return error;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    (void)remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

struct error *folder_make_parents(const char *path)
{
    const char *const slash = strrchr(path, '/');
    if (!slash || slash == path)
        return NULL;
    AUTO_FREE char *folder = strndup(path, (size_t)(slash - path));
    TRY_ALLOC(folder);
    int failure = mkdir(folder, 0777) ? errno : 0;
    if (failure == ENOENT) {
        TRY(folder_make_parents(folder));
        failure = mkdir(folder, 0777) ? errno : 0;
    }
    if (failure && !is_folder(folder))
        return error_system(failure, "cannot make the folder %s", folder);
    return NULL;
}
