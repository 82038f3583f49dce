#include "base/folder.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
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
