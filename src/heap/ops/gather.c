#include "heap/ops/gather.h"

#include "base/hash.h"
#include "common/file_kind.h"

#include <glob.h>
#include <libgen.h>
#include <sys/stat.h>

enum {
    SEARCH_DEPTH = 3,    /* reaches target/release/app */
    SEARCH_LIMIT = 5000, /* files; a level that has more is the last */
};

struct gathering {
    struct heap_loader loader;
    struct map searched;     /* the hashes of folders' names */
    size_t command_binaries; /* the first of the nearby ones */
};

static void gathering_destroy(struct gathering *work)
{
    heap_loader_destroy(&work->loader);
    map_destroy(&work->searched);
}

static struct error *ignore_unless_fatal(struct error *error)
{
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    error_free(error);
    return NULL;
}

static struct error *offer_if_binary(struct gathering *work, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(status.st_mode & S_IXUSR || strstr(path, ".so")))
        return NULL;
    return ignore_unless_fatal(
        binary_set_add(&work->loader.binaries.nearby, path, &(struct warnings){0}));
}

/* Any word may be a program, as in "env X=1 app". */
static struct error *offer_command(struct gathering *work, const char *const *word)
{
    AUTO(buffer) path = {0};
    for (; word && *word; word++) {
        TRY(offer_if_binary(work, *word));
        for (struct span rest = span_of(getenv("PATH") ?: ""), folder; rest.size; path.size = 0) {
            span_cut(&rest, ':', &folder);
            buffer_printf(&path, "%.*s/%s", (int)folder.size, folder.data, *word);
            TRY(buffer_check(&path));
            TRY(offer_if_binary(work, path.data));
        }
    }
    return NULL;
}

static struct error *search_folder(struct gathering *work, const char *folder)
{
    size_t unused;
    if (map_find(&work->searched, hash_span(span_of(folder)), &unused))
        return NULL;
    TRY_ALLOC(map_add(&work->searched, hash_span(span_of(folder)), 0));
    AUTO(buffer) pattern = {0};
    for (const char *c = folder; *c; c++)
        buffer_printf(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    for (size_t depth = 0, seen = 0; depth < SEARCH_DEPTH && seen < SEARCH_LIMIT; depth++) {
        buffer_printf(&pattern, "/*");
        TRY(buffer_check(&pattern));
        CLEANUP(globfree) glob_t found = {0};
        TRY_ALLOC(glob(pattern.data, 0, NULL, &found) != GLOB_NOSPACE);
        for (size_t i = 0; i < MIN(found.gl_pathc, SEARCH_LIMIT); i++)
            TRY(offer_if_binary(work, found.gl_pathv[i]));
        seen += found.gl_pathc;
    }
    return NULL;
}

static bool is_at_recorded_path(const struct heap_segment *segment)
{
    AUTO(elf_file) file = {0};
    if (segment->path)
        error_free(elf_file_open(&file, segment->path));
    return file.elf && span_equal(file.build_id, segment->build_id);
}

static struct error *search_if_needed(struct gathering *work, const char *path,
                                      const struct heap_segment *program)
{
    if (!program->build_id.size || is_at_recorded_path(program))
        return NULL;
    AUTO_FREE char *copy = strdup(path);
    TRY_ALLOC(copy);
    TRY(search_folder(work, dirname(copy)));
    return search_folder(work, ".");
}

/*
 * Without a build id a program is matched by the size of its code, which another build may share.
 * That is safe only for binaries that are known to have run.
 */
static struct error *trust_command(struct gathering *work, const struct heap_dump *dump)
{
    struct heap_binaries *const binaries = &work->loader.binaries;
    if (heap_dump_is_ours(dump) || dump->segments.items[0].build_id.size ||
        binaries->given.binaries.count)
        return NULL;
    for (size_t i = 0; i < work->command_binaries; i++) {
        TRY(binary_set_add(&binaries->given, binaries->nearby.binaries.items[i].path,
                           work->loader.options.warnings));
        binaries->given.binaries.items[i].named = false;
    }
    binaries->has_read_code = false;
    return NULL;
}

/* Without paths or binaries, a report would be a list of bare addresses. */
static struct error *require_program(struct heap_binaries *binaries, const struct heap_dump *dump)
{
    if (heap_dump_is_ours(dump) || binaries->given.binaries.count)
        return NULL;
    AUTO(heap_layout) layout = {0};
    TRY(heap_binaries_match(binaries, dump, &layout));
    if (layout.mappings.count && layout.mappings.items[0].module->binary.path)
        return NULL;
    return error_note(error_new(ERROR_MISMATCH,
                                "cannot find the program that wrote it (build id: %s)",
                                build_id_text(dump->segments.items[0].build_id).text),
                      "pass the very build that ran with --profiled-binary");
}

static struct error *read_file(struct gathering *work, const char *path, const struct file *file,
                               struct heap_profile *part)
{
    if (file_kind_of(file->contents) != FILE_HEAP_RAW)
        return heap_loader_read(&work->loader, file, part);
    AUTO(heap_raw) raw = {0};
    TRY(heap_raw_open(&raw, file->contents));
    vector_for_each(dump, &raw.dumps) {
        if (!dump->segments.count)
            continue;
        TRY(search_if_needed(work, path, &dump->segments.items[0]));
        TRY(trust_command(work, dump));
        TRY(require_program(&work->loader.binaries, dump));
    }
    return heap_loader_read_raw(&work->loader, file, &raw, part);
}

static struct error *add_path(struct gathering *work, const char *path)
{
    AUTO(file) file = {0};
    TRY(file_load(&file, path));
    AUTO(heap_profile) part = {0};
    TRY(error_context(read_file(work, path, &file, &part), "%s", path));
    return heap_loader_add(&work->loader, &part, 1);
}

static void warn_about_lost_binaries(const struct heap_loader *loader)
{
    vector_for_each(module, &loader->binaries.modules)
        if (!(*module)->binary.path && (*module)->places.count && (*module)->name[0] == '/')
            warning(loader->options.warnings,
                    "%s was rebuilt or removed after the run, so its frames have no names; "
                    "--profiled-binary takes a copy of the old build",
                    (*module)->name);
}

struct error *heap_gather(const struct inputs *inputs, const struct heap_gather_options *options,
                          struct heap_profile *profile)
{
    AUTO(gathering) work = {0};
    TRY(heap_loader_begin(&work.loader, &options->load));
    TRY(offer_command(&work, options->command));
    work.command_binaries = work.loader.binaries.nearby.binaries.count;
    vector_for_each(binary, &work.loader.binaries.given.binaries)
        binary->named &= !options->binaries_serve_others;
    vector_for_each(input, &inputs->files) {
        struct error *const error = add_path(&work, input->path);
        if (!error)
            continue;
        if (!options->skipped || error->code == ERROR_NO_MEMORY ||
            ++*options->skipped == inputs->files.count)
            return error;
        warning(options->load.warnings, "%s; it is left out", error->message);
        error_free(error);
    }
    warn_about_lost_binaries(&work.loader);
    struct error *const error = heap_loader_finish(&work.loader, profile);
    /* A compiler has no use for a run that allocated nothing, but for a person that is an answer.
     */
    return profile->origin.raw_runs && !profile->origin.raw_stacks ? ignore_unless_fatal(error)
                                                                   : error;
}
