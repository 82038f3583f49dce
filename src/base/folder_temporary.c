/* This is apart from folder.c so that the library, which reads no environment, does not link it. */
#include "base/folder.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct error *folder_make_temporary(const char *name, char **path)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof(pattern), "%s/%s-XXXXXX", parent, name);
    if (!mkdtemp(pattern) || !(*path = realpath(pattern, NULL)))
        return error_system(errno, "cannot make a temporary folder in %s", parent);
    return NULL;
}
