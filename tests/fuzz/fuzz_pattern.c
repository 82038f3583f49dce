/* File-name patterns, as the profile runtime takes them from LLVM_PROFILE_FILE. */
#define PMRT_RAW_VERSION 10

/* NOLINTBEGIN(bugprone-suspicious-include): the archives are built without sanitizers */
#include "common/build_id.c"
#include "common/files.c"
#include "common/text.c"
#include "profile/module.c"
#include "profile/name.c"
#include "profile/signature.c"
/* NOLINTEND(bugprone-suspicious-include) */

struct counting_state pmrt_counting;

static void check_expansion(const struct name *name, size_t capacity)
{
    const struct module module = pmrt_own_module();
    char *buffer = malloc(capacity);
    if (!buffer)
        return;
    struct pmrt_text path = pmrt_text_in(buffer, capacity);
    pmrt_name_resolve(name, &module, &path);
    if (path.length != strlen(buffer) || (!path.overflowed && buffer[0] != '/'))
        abort();
    free(buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct name name;
    char *pattern = strndup((const char *)data, size);
    if (!pattern)
        return 0;
    setenv("TMPDIR", size % 2 ? "/temporary" : "relative", true);
    pmrt_name_set(&name, pattern, NAME_ENVIRONMENT);
    free(pattern);
    check_expansion(&name, PATH_MAX);
    check_expansion(&name, 1 + size % 64);
    return 0;
}
