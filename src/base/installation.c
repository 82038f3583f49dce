#include "base/installation.h"

#include "base/cleanup.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

struct error *installed_runtime(const char *name, char **path)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_system(errno, "cannot tell where profmill is installed: /proc/self/exe");
    char *joined;
    TRY_ALLOC(asprintf(&joined, "%s/lib/profmill/%s", dirname(dirname(program)), name) >= 0);
    AUTO_FREE char *found = joined;
    if (access(found, R_OK) != 0)
        return error_note(error_system(errno, "%s", found),
                          "bin/profmill needs the lib/profmill that was installed beside it");
    *path = TAKE(found);
    return NULL;
}
