#define PMRT_DEFINES_ANCESTORS
#include "profile/ancestors.h"

#include "common/files.h"
#include "common/store.h"
#include "common/text.h"
#include "format/store_counts.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#define FILE_VARIABLE "LLVM_PROFILE_FILE"

enum {
    ENVIRONMENT_LIMIT = 4 << 20,
    GENERATION_LIMIT = 64,
};

static char store_address[PATH_MAX], file_name[PATH_MAX];

static void proc_path(char *path, size_t capacity, int pid, const char *entry)
{
    struct pmrt_text text = pmrt_text_in(path, capacity);
    pmrt_append(&text, "/proc/%d/%s", pid, entry);
}

static void take_value(const char *entry, const char *prefix, char value[PATH_MAX])
{
    const size_t size = strlen(prefix);
    if (strncmp(entry, prefix, size) != 0)
        return;
    struct pmrt_text text = pmrt_text_in(value, PATH_MAX);
    pmrt_append_bytes(&text, entry + size, strlen(entry + size));
}

/* Another user must not choose what we write, not even by way of the environment of their sudo. */
static bool is_trusted(int pid)
{
    char path[48];
    struct stat status;
    proc_path(path, sizeof(path), pid, ".");
    if (pmrt_stat_path(path, &status) != 0 || status.st_uid != getauxval(AT_EUID))
        return false;
    Elf64_auxv_t vector[64];
    proc_path(path, sizeof(path), pid, "auxv");
    const size_t count = pmrt_read_text(path, (char *)vector, sizeof(vector)) / sizeof(*vector);
    for (size_t i = 0; i < count; i++)
        if (vector[i].a_type == AT_SECURE)
            return !vector[i].a_un.a_val;
    return false;
}

static bool read_environment(int pid, char *text)
{
    if (!is_trusted(pid))
        return false;
    char path[48];
    proc_path(path, sizeof(path), pid, "environ");
    const size_t size = pmrt_read_text(path, text, ENVIRONMENT_LIMIT);
    *file_name = '\0';
    for (const char *entry = text; entry < text + size; entry += strlen(entry) + 1) {
        take_value(entry, STORE_COUNTS_VARIABLE "=", store_address);
        take_value(entry, FILE_VARIABLE "=", file_name);
    }
    return *store_address;
}

static void search_ancestors(void)
{
    char *const text = pmrt_allocate(ENVIRONMENT_LIMIT);
    int pid = text ? pmrt_parent_of("/proc/self/stat") : 0;
    for (int i = 0; i < GENERATION_LIMIT && pid > 0 && !read_environment(pid, text); i++) {
        char path[48];
        proc_path(path, sizeof(path), pid, "stat");
        pid = pmrt_parent_of(path);
    }
    pmrt_release(text, ENVIRONMENT_LIMIT);
}

const char *pmrt_ancestor_variable(const char *name)
{
    static bool has_searched;
    if (!has_searched && !getenv(FILE_VARIABLE) && !getenv(STORE_COUNTS_VARIABLE) &&
        !getauxval(AT_SECURE))
        search_ancestors();
    has_searched = true;
    if (!*store_address || !*file_name)
        return NULL;
    return strcmp(name, FILE_VARIABLE) == 0 ? file_name : store_address;
}
