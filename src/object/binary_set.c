#include "object/binary_set.h"

#include "base/folder.h"
#include "base/hash.h"

enum {
    DESCRIBED_LIMIT = 3
};

struct folder_scan {
    struct binary_set *set;
    const struct warnings *warnings;
};

static struct error *require_linked(const struct object_file *file)
{
    if (file->is_linked)
        return NULL;
    return error_note(error_new(ERROR_UNSUPPORTED, "%s: not a linked file", file->path),
                      "pass the executable or shared library, not a .o, .dwo, .dwp or core file");
}

static struct error *add_file(struct binary_set *set, const char *path, bool named)
{
    AUTO(object_file) file = {0};
    TRY(object_file_open(&file, path));
    TRY(require_linked(&file));
    const struct binary binary = {
        .path = arena_copy_span(&set->arena, span_of(path)).data,
        .build_id = arena_copy_span(&set->arena, file.build_id),
        .named = named,
        .format = file.format,
    };
    TRY_ALLOC(binary.path && binary.build_id.data && vector_push(&set->binaries, binary));
    if (binary.build_id.size)
        TRY_ALLOC(map_add(&set->by_id, hash_span(binary.build_id), set->binaries.count - 1));
    return NULL;
}

static struct error *add_from_folder(void *context, const char *path)
{
    const struct folder_scan *const scan = context;
    struct error *const error = add_file(scan->set, path, false);
    if (!error || error->code == ERROR_NO_MEMORY)
        return error;
    if (error->code != ERROR_UNSUPPORTED)
        warning(scan->warnings, "%s", error->message);
    error_free(error);
    return NULL;
}

struct error *binary_set_add(struct binary_set *set, const char *path,
                             const struct warnings *warnings)
{
    if (!is_folder(path))
        return add_file(set, path, true);
    const size_t before = set->binaries.count;
    TRY(folder_walk(path, add_from_folder, &(struct folder_scan){set, warnings}));
    if (set->binaries.count > before)
        return NULL;
    return error_new(ERROR_USAGE, "%s: the folder holds no executable or shared library", path);
}

void binary_set_destroy(struct binary_set *set)
{
    vector_destroy(&set->binaries);
    map_destroy(&set->by_id);
    arena_destroy(&set->arena);
}

/* The first member with this id that was added after `previous`, which may be NULL. */
static const struct binary *next_with_id(const struct binary_set *set, struct span build_id,
                                         const struct binary *previous)
{
    const struct binary *next = NULL;
    struct map_search search = map_search(&set->by_id, hash_span(build_id));
    for (size_t i; map_next(&search, &i);) {
        const struct binary *const binary = &set->binaries.items[i];
        if ((!previous || binary > previous) && (!next || binary < next) &&
            span_equal(binary->build_id, build_id))
            next = binary;
    }
    return next;
}

const struct binary *binary_set_find(const struct binary_set *set, struct span build_id)
{
    return next_with_id(set, build_id, NULL);
}

static struct error *open_or_follow_link(const struct binary_set *set, const struct binary *binary,
                                         enum section_role section, struct object_file *found)
{
    AUTO(object_file) file = {0};
    TRY(object_file_open(&file, binary->path));
    if (!object_file_holds(&file, section))
        return debug_search_by_link(&set->search, &file, section, found);
    *found = TAKE(file);
    return NULL;
}

struct error *binary_set_open(const struct binary_set *set, const struct binary *binary,
                              enum section_role section, struct object_file *found)
{
    if (binary->path)
        TRY(open_or_follow_link(set, binary, section, found));
    const struct binary *copy = NULL;
    while (!found->format && (copy = next_with_id(set, binary->build_id, copy)))
        if (copy != binary)
            TRY(open_or_follow_link(set, copy, section, found));
    if (!found->format)
        TRY(debug_search_by_id(&set->search, binary->build_id, section, found));
    if (found->format && binary->path)
        TRY_ALLOC(found->stripped_path =
                      arena_copy_span(&found->arena, span_of(binary->path)).data);
    return NULL;
}

struct error *binary_lacks_debug_info(const struct binary *binary)
{
    if (binary->format > OBJECT_ELF)
        return error_note(error_new(ERROR_MISMATCH,
                                    "%s: the debug info of a %s file is not supported",
                                    binary->path, object_format_name(binary->format)),
                          "for counts, build with -profile-correlate=binary and use --binary-file");
    return error_note(
        error_new(ERROR_MISMATCH, "%s: no debug info: it was stripped, or built without -g",
                  binary->path),
        "pass the unstripped binary or its debug file (build id %s), or say where that is with "
        "--debug-file-directory or --debuginfod",
        build_id_text(binary->build_id).text);
}

void binary_set_describe(const struct binary_set *set, struct buffer *out)
{
    const size_t count = set->binaries.count;
    for (size_t i = 0; i < MIN(count, (size_t)DESCRIBED_LIMIT); i++) {
        const struct binary *const binary = &set->binaries.items[i];
        buffer_printf(out, "%s%s has ", i ? ", " : "", binary->path);
        if (binary->build_id.size)
            buffer_printf(out, "build id %s", build_id_text(binary->build_id).text);
        else
            buffer_text(out, "no build id");
    }
    if (count > DESCRIBED_LIMIT)
        buffer_printf(out, ", and so on for %zu more", count - DESCRIBED_LIMIT);
}
