#include "object/debuginfod.h"

#include "object/elf_file.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
#define SYMBOL(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static struct error *fetch_failure(int errnum, struct span build_id)
{
    if (errnum == ENOSYS)
        return error_note(error_new(ERROR_USAGE, "--debuginfod has no server to ask"),
                          "set " DEBUGINFOD_URLS_ENV_VAR);
    return error_note(
        error_system(errnum, "debuginfod cannot fetch build id %s", build_id_text(build_id).text),
        "check the servers in " DEBUGINFOD_URLS_ENV_VAR);
}

struct error *debuginfod_fetch(struct span build_id, enum debuginfod_kind kind, char **path)
{
    /* Never closed: libcurl and its TLS library do not survive being unloaded. */
    void *const library = dlopen(LIBRARY, RTLD_LAZY);
    if (!library)
        return error_note(error_new(ERROR_UNSUPPORTED, "--debuginfod: %s", dlerror()),
                          "install the debuginfod client library (Debian: libdebuginfod1)");
    const __auto_type find = kind == DEBUGINFOD_EXECUTABLE
                                 ? SYMBOL(library, debuginfod_find_executable)
                                 : SYMBOL(library, debuginfod_find_debuginfo);
    debuginfod_client *const client = SYMBOL(library, debuginfod_begin)();
    TRY_ALLOC(client);
    const int result = find(client, (const unsigned char *)build_id.data, (int)build_id.size, path);
    SYMBOL(library, debuginfod_end)(client);
    if (result >= 0)
        close(result);
    return result >= 0 || result == -ENOENT ? NULL : fetch_failure(-result, build_id);
}
