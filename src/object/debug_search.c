#include "object/debug_search.h"

#include "base/cleanup.h"
#include "base/folder.h"
#include "object/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* A dwz file may hold nothing but strings. */
#define ANY_SECTION SECTION_ROLE_COUNT

struct wanted {
    enum section_role section;
    struct span build_id;
    uint32_t checksum; /* of the whole file; it stands in for a missing build id */
    struct object_file *found;
};

static bool is_wanted(const struct wanted *wanted, const struct object_file *file)
{
    if (wanted->section != ANY_SECTION && !object_file_holds(file, wanted->section))
        return false;
    if (wanted->build_id.size)
        return span_equal(file->build_id, wanted->build_id);
    return libdeflate_crc32(0, file->contents.data, file->contents.size) == wanted->checksum;
}

/* Does nothing once a file is found. */
PRINTF_LIKE(2, 3)
static struct error *try_path(const struct wanted *wanted, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    if (wanted->found->format || length >= PATH_MAX || access(path, F_OK) != 0 || is_folder(path))
        return NULL;
    AUTO(object_file) file = {0};
    TRY(object_file_open(&file, path));
    if (is_wanted(wanted, &file))
        *wanted->found = TAKE(file);
    return NULL;
}

/* NULL after the last. */
static const char *folder_at(const struct debug_search *search, size_t index)
{
    if (index < search->folder_count)
        return search->folders[index];
    return index ? NULL : "/usr/lib/debug";
}

static struct error *try_debuginfod(const struct wanted *wanted, enum debuginfod_kind kind)
{
    if (wanted->found->format)
        return NULL;
    AUTO_FREE char *path = NULL;
    TRY(debuginfod_fetch(wanted->build_id, kind, &path));
    return path ? try_path(wanted, "%s", path) : NULL;
}

struct error *debug_search_by_id(const struct debug_search *search, struct span build_id,
                                 enum section_role section, struct object_file *found)
{
    if (!build_id.size)
        return NULL;
    const struct wanted wanted = {.section = section, .build_id = build_id, .found = found};
    const struct build_id_text id = build_id_text(build_id);
    const char *folder;
    for (size_t i = 0; (folder = folder_at(search, i)); i++) {
        TRY(try_path(&wanted, "%s/.build-id/%.2s/%s.debug", folder, id.text, id.text + 2));
        TRY(try_path(&wanted, "%s/.build-id/%.2s/%s", folder, id.text, id.text + 2));
    }
    if (!search->debuginfod)
        return NULL;
    TRY(try_debuginfod(&wanted, DEBUGINFOD_DEBUG_FILE));
    return try_debuginfod(&wanted, DEBUGINFOD_EXECUTABLE);
}

struct error *debug_search_by_link(const struct debug_search *search,
                                   const struct object_file *binary, enum section_role section,
                                   struct object_file *found)
{
    struct wanted wanted = {.section = section, .build_id = binary->build_id, .found = found};
    const char *const name =
        binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &wanted.checksum) : NULL;
    if (!name)
        return NULL;
    char real_path[PATH_MAX];
    if (!realpath(binary->path, real_path))
        return error_system(errno, "%s", binary->path);
    const char *const home = dirname(real_path);
    TRY(try_path(&wanted, "%s/%s", home, name));
    TRY(try_path(&wanted, "%s/.debug/%s", home, name));
    const char *folder;
    for (size_t i = 0; (folder = folder_at(search, i)); i++) {
        TRY(try_path(&wanted, "%s%s/%s", folder, home, name));
        TRY(try_path(&wanted, "%s/%s", folder, name));
    }
    return NULL;
}

struct error *debug_search_dwz(const struct debug_search *search, const struct object_file *file,
                               const char *name, struct span build_id, struct object_file *found)
{
    const struct wanted wanted = {.section = ANY_SECTION, .build_id = build_id, .found = found};
    char real_path[PATH_MAX];
    if (*name == '/')
        TRY(try_path(&wanted, "%s", name));
    else if (realpath(file->path, real_path))
        TRY(try_path(&wanted, "%s/%s", dirname(real_path), name));
    return debug_search_by_id(search, build_id, ANY_SECTION, found);
}
