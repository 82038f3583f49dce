#include "jobs/heap/dumps.h"

#include "base/folder.h"
#include "heap/codec/raw_read.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct error *heap_dumps_keep_in(struct heap_dumps *dumps, const char *folder)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return error_system(errno, "cannot make the folder %s", folder);
    AUTO(inputs) earlier = {0};
    TRY(inputs_add(&earlier, span_of(folder), 1));
    if (earlier.files.count)
        return error_note(error_new(ERROR_USAGE, "%s: not an empty folder", folder),
                          "its files would count as this run's; give --keep a new name");
    dumps->is_kept = true;
    dumps->folder = realpath(folder, NULL);
    return dumps->folder ? NULL : error_system(errno, "%s", folder);
}

static void append(void *buffer, const void *bytes, size_t size)
{
    buffer_bytes(buffer, bytes, size);
}

static struct error *hold(struct heap_dumps *dumps, struct span dump)
{
    if (!dumps->held_count && (dumps->held = memfd_create("dumps", MFD_CLOEXEC)) < 0)
        return error_system(errno, "cannot keep a heap profile in memory");
    dumps->held_count++;
    while (dump.size) {
        const ssize_t written = write(dumps->held, dump.data, dump.size);
        if (written < 0)
            return error_system(errno, "cannot keep a heap profile in memory");
        dump = span_from(dump, (size_t)written);
    }
    return NULL;
}

struct error *heap_dumps_add(struct heap_dumps *dumps, const struct heap_snapshot *snapshot)
{
    AUTO(buffer) dump = {0};
    heap_snapshot_write(snapshot, (struct heap_snapshot_sink){append, &dump});
    TRY(buffer_check(&dump));
    TRY_ALLOC(map_add(&dumps->ids, snapshot->extension.run_id, 0));
    if (dumps->folder) {
        AUTO(buffer) path = {0};
        buffer_printf(&path, "%s/heap-%06zu.profraw.%u", dumps->folder, dumps->ids.count,
                      snapshot->extension.pid);
        TRY(buffer_check(&path));
        struct error *const error = file_replace(path.data, buffer_contents(&dump));
        if (!error)
            return NULL;
        if (dumps->not_saved)
            error_free(error);
        else
            dumps->not_saved = error;
    }
    return hold(dumps, buffer_contents(&dump));
}

struct error *heap_dumps_add_unseen(struct heap_dumps *dumps, struct span command,
                                    struct heap_extension extension)
{
    const struct heap_snapshot_context *none[] = {NULL};
    struct heap_point_record no_point;
    extension.magic = HEAP_EXTENSION_MAGIC;
    extension.size = sizeof(extension);
    extension.context_size = sizeof(struct heap_extension_context);
    extension.run_id = dumps->ids.count + 1;
    extension.sequence = 1;
    extension.command.count = command.size;
    return heap_dumps_add(dumps, &(struct heap_snapshot){.extension = extension,
                                                         .command = command.data,
                                                         .contexts = {none, none},
                                                         .points = &no_point});
}

struct own_files {
    const struct heap_dumps *dumps;
    size_t count;
};

/* A file that cannot be read stays, so that the report says what is wrong with it. */
static struct error *drop_if_superseded(void *context, const char *path)
{
    struct own_files *const own = context;
    if (!span_starts_with(span_of(basename(path)), SPAN(HEAP_OWN_FILE_NAME)))
        return NULL;
    AUTO(file) file = {0};
    AUTO(heap_raw) raw = {0};
    error_free(file_load(&file, path) ?: heap_raw_open(&raw, file.contents));
    size_t unused;
    if (raw.dumps.count && heap_dump_is_ours(raw.dumps.items) &&
        map_find(&own->dumps->ids, raw.dumps.items[0].extension.run_id, &unused))
        return unlink(path) == 0 ? NULL : error_system(errno, "cannot delete %s", path);
    own->count++;
    return NULL;
}

struct error *heap_dumps_drop_superseded(const struct heap_dumps *dumps, size_t *own_files)
{
    struct own_files own = {dumps, 0};
    if (is_folder(dumps->folder)) /* the command may have cleaned up after us */
        TRY(folder_walk(dumps->folder, drop_if_superseded, &own));
    *own_files = own.count;
    return NULL;
}

struct error *heap_dumps_list(const struct heap_dumps *dumps, struct inputs *inputs)
{
    if (dumps->folder && is_folder(dumps->folder))
        TRY(inputs_add(inputs, span_of(dumps->folder), 1));
    if (!dumps->held_count)
        return NULL;
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", dumps->held);
    return inputs_add(inputs, span_of(path), 1);
}

struct error *heap_dumps_check_kept(const struct heap_dumps *dumps)
{
    if (!dumps->is_kept || !dumps->not_saved)
        return NULL;
    return error_note(error_new(dumps->not_saved->code, "%s", dumps->not_saved->message),
                      "the report is whole, but that folder lacks %zu of %zu raw profiles",
                      dumps->held_count, dumps->ids.count);
}

void heap_dumps_destroy(struct heap_dumps *dumps)
{
    if (dumps->held_count)
        close(dumps->held);
    error_free(dumps->not_saved);
    map_destroy(&dumps->ids);
    free(dumps->folder);
}
