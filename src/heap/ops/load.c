#include "heap/ops/load.h"

#include "base/hash.h"
#include "base/lock.h"
#include "common/file_kind.h"
#include "common/indexed_header.h"
#include "heap/codec/indexed_read.h"
#include "heap/codec/yaml_read.h"

#include <inttypes.h>

static bool is_for_people(const struct heap_loader *loader)
{
    return loader->options.detail == HEAP_DETAIL_SOURCE;
}

struct error *heap_loader_begin(struct heap_loader *loader, const struct heap_load_options *options)
{
    loader->options = *options;
    loader->merger.always_combine = is_for_people(loader);
    loader->merger.keeps_all_peaks = options->processes.apart;
    loader->binaries.detail = options->detail;
    loader->binaries.search = is_for_people(loader) || !options->binary_count;
    loader->binaries.given.search = options->search;
    for (size_t i = 0; i < options->binary_count; i++)
        TRY(binary_set_add(&loader->binaries.given, options->binaries[i], options->warnings));
    vector_for_each(binary, &loader->binaries.given.binaries)
        binary->named &= !options->binaries_may_be_unused;
    if (options->command)
        TRY(heap_programs_of_command(&loader->binaries.ran, options->command,
                                     options->command_path));
    return NULL;
}

static struct heap_profile empty_run(const struct heap_loader *loader)
{
    return (struct heap_profile){.fields = loader->options.fields ?: HEAP_ALL_FIELDS,
                                 .keeps_usage = is_for_people(loader)};
}

/* A forked child that is killed takes with it the counts of its accesses to its parent's blocks. */
static struct error *note_access_counts(struct heap_loader *loader, const struct heap_dump *dump)
{
    const uint64_t flags = dump->extension.flags;
    const bool is_counted = !(flags & HEAP_NO_ACCESS_COUNTS);
    if (!heap_dump_is_ours(dump) || !dump->segments.count || !(is_counted || flags & HEAP_FORKED))
        return NULL;
    const struct heap_segment *const program = dump->segments.items;
    const uint64_t key =
        hash_span(program->build_id.size ? program->build_id : span_of(program->path ?: ""));
    HOLD_LOCK(&loader->lock);
    struct map *const own = is_counted ? &loader->counted_programs : &loader->uncounted_forks;
    struct map *const other = is_counted ? &loader->uncounted_forks : &loader->counted_programs;
    size_t unused;
    loader->lacks_accesses_of_forks |= map_find(other, key, &unused);
    TRY_ALLOC(map_find(own, key, &unused) || map_add(own, key, 0));
    return NULL;
}

struct error *heap_loader_read_raw(struct heap_loader *loader, const struct file *file,
                                   const char *path, const struct heap_raw *raw,
                                   struct heap_profile *part)
{
    AUTO(heap_merger) runs = {.keeps_all_peaks = loader->options.processes.apart};
    for (size_t first = 0, count; first < raw->dumps.count; first += count) {
        count = heap_raw_run_length(raw, first);
        AUTO(heap_profile) run = empty_run(loader);
        const struct heap_run dumps = {file,
                                       path,
                                       &raw->dumps.items[first],
                                       count,
                                       &loader->options.processes,
                                       loader->options.find_growth};
        TRY(heap_symbolize(&loader->binaries, dumps, &run));
        if (!run.origin.runs)
            continue;
        TRY(note_access_counts(loader, dumps.dumps));
        TRY(heap_merger_add(&runs, &run, 1));
    }
    return heap_merger_finish(&runs, part);
}

bool heap_recognize(struct span contents)
{
    const enum file_kind kind = file_kind_of(contents);
    return kind == FILE_HEAP_RAW || (kind == FILE_INDEXED && indexed_has_heap_data(contents)) ||
           (kind == FILE_TEXT && heap_yaml_recognize(contents));
}

static struct error *read_yaml(struct heap_loader *loader, const struct file *file,
                               const char *path, struct heap_profile *part)
{
    TRY(heap_yaml_read(file->contents, part));
    if (part->records.count || part->data_access.data.count)
        return NULL;
    HOLD_LOCK(&loader->lock);
    TRY_ALLOC(vector_push(&loader->recordless_paths, NULL));
    TRY_ALLOC(loader->recordless_paths.items[loader->recordless_paths.count - 1] = strdup(path));
    return NULL;
}

static struct error *read_any(struct heap_loader *loader, const struct file *file, const char *path,
                              struct heap_profile *part)
{
    const enum file_kind kind = file_kind_of(file->contents);
    if (kind == FILE_HEAP_RAW) {
        AUTO(heap_raw) raw = {0};
        TRY(heap_raw_open(&raw, file->contents));
        return heap_loader_read_raw(loader, file, path, &raw, part);
    }
    *part = empty_run(loader);
    const struct heap_selection *const selection = &loader->options.processes;
    if ((selection->apart || selection->pattern_count) && heap_recognize(file->contents))
        return error_new(ERROR_UNSUPPORTED, "only raw heap profiles tell their processes apart");
    if (kind == FILE_EMPTY)
        return NULL;
    if (kind == FILE_TEXT && heap_yaml_recognize(file->contents))
        return read_yaml(loader, file, path, part);
    if (kind != FILE_INDEXED)
        return error_new(ERROR_UNSUPPORTED, "not a heap profile, but %s", file_kind_name(kind));
    struct heap_section section;
    TRY(heap_section_open(&section, file->contents));
    return heap_section_read(&section, part);
}

struct error *heap_loader_read(struct heap_loader *loader, const struct file *file,
                               const char *path, struct heap_profile *part)
{
    return error_context(read_any(loader, file, path, part), "%s", path);
}

struct error *heap_loader_add(struct heap_loader *loader, struct heap_profile *part,
                              uint64_t weight)
{
    if (!part->origin.runs)
        return NULL;
    HOLD_LOCK(&loader->lock);
    struct error *const error = heap_merger_add(&loader->merger, part, weight);
    if (error && error->code != ERROR_NO_MEMORY)
        error->code = ERROR_CONFLICT; /* the total is past a limit, so skipping is no way out */
    return error;
}

struct error *heap_loader_add_file(struct heap_loader *loader, const struct file *file,
                                   const char *path, uint64_t weight)
{
    AUTO(heap_profile) part = {0};
    TRY(heap_loader_read(loader, file, path, &part));
    return heap_loader_add(loader, &part, weight);
}

struct error *heap_file_is_empty(const char *path)
{
    return error_note(error_new(ERROR_TRUNCATED, "%s: the file is empty", path),
                      "a process leaves such a file if it is killed before it writes its profile");
}

static struct error *missing_part(const struct heap_module *module)
{
    return error_note(error_new(ERROR_MISMATCH,
                                "%s: part of its debug info is in %s, which is missing or newer",
                                module->name, module->symbolizer.missing_part),
                      "put that file where it was built; .dwo files or their .dwp may also lie "
                      "beside the binary");
}

/* Why some frames of a module were dropped or have no source place, or NULL. */
static struct error *shortcoming_of(const struct heap_module *module)
{
    if (module->binary.path && heap_module_lacks_debug_info(module))
        return binary_lacks_debug_info(&module->binary);
    return module->symbolizer.missing_part ? missing_part(module) : NULL;
}

static struct error *explain_nothing_left(const struct heap_loader *loader, uint64_t count)
{
    if (!count)
        return error_note(error_new(ERROR_MISMATCH, "the heap profile holds no allocation"),
                          "compile and link with -fmemory-profile, and run code that allocates");
    vector_for_each(module, &loader->binaries.modules)
        TRY(error_context(shortcoming_of(*module), "no context of the heap profile is left"));
    return error_note(
        error_new(ERROR_MISMATCH,
                  "no context of the heap profile is left: all frames of its %" PRIu64
                  " stack%s are the runtime's, or in code without debug info",
                  count, plural(count)),
        "compile with -g (or -gmlt -fdebug-info-for-profiling) and -fno-omit-frame-pointer, and "
        "name each shared library that allocates with --profiled-binary");
}

static void warn_about_binaries(const struct heap_loader *loader)
{
    const struct warnings *const warnings = loader->options.warnings;
    vector_for_each(binary, &loader->binaries.given.binaries)
        if (binary->named && !heap_binaries_used(&loader->binaries, binary))
            warning(warnings, "%s (build id %s) is in none of the heap profiles", binary->path,
                    build_id_text(binary->build_id).text);
    const uint64_t partial = loader->binaries.runs_without_program;
    if (partial)
        warning(warnings,
                "the program of %" PRIu64 " run%s was not given, or has been rebuilt, so only "
                "frames in libraries are kept; pass the very build with --profiled-binary",
                partial, plural(partial));
    vector_for_each(module, &loader->binaries.modules) {
        if (!(*module)->binary.path && (*module)->places.count && (*module)->name[0] == '/')
            warning(warnings,
                    "%s was rebuilt or removed after the run, so its frames %s; "
                    "--profiled-binary takes a copy of the old build",
                    (*module)->name, is_for_people(loader) ? "have no names" : "are dropped");
        struct error *const shortcoming = shortcoming_of(*module);
        if (shortcoming && ((*module)->binary.named || (*module)->symbolizer.missing_part))
            warning(warnings, "%s; %s", shortcoming->message,
                    is_for_people(loader) ? "its frames have no source lines"
                                          : "its frames are dropped");
        error_free(shortcoming);
    }
}

/* Our runtime writes the same raw version for every clang, so only the binaries can tell. */
static unsigned oldest_compiler(const struct heap_binaries *binaries)
{
    unsigned oldest = 0;
    vector_for_each(module, &binaries->modules) {
        const unsigned release = (*module)->symbolizer.clang_release;
        if (release && (!oldest || release < oldest))
            oldest = release;
    }
    return oldest;
}

static void withhold_cold_verdicts(struct heap_profile *profile, const struct warnings *warnings)
{
    warning(warnings,
            "a forked process was killed or still runs, so its accesses to its parent's blocks are "
            "unknown and nothing counts as cold; let it exit, or leave its file out");
    for (size_t i = 0; i < profile->contexts.count; i++) {
        struct heap_block block = heap_block_of(profile, i);
        block.total_lifetime_access_density =
            MAX(block.total_lifetime_access_density,
                saturating_multiply(block.alloc_count, HEAP_NEUTRAL_DENSITY));
        heap_block_store(profile, i, &block);
    }
    vector_for_each(usage, &profile->usages)
        usage->accesses_unknown = true;
}

struct error *heap_loader_finish(struct heap_loader *loader, struct heap_profile *profile)
{
    TRY(heap_merger_finish(&loader->merger, profile));
    struct heap_origin *const origin = &profile->origin;
    vector_for_each(path, &loader->recordless_paths)
        warning(loader->options.warnings, "%s: the heap profile has no records", *path);
    if (!origin->raw_runs)
        return NULL;
    if (!profile->contexts.count && (origin->raw_stacks || !is_for_people(loader)))
        return explain_nothing_left(loader, origin->raw_stacks);
    warn_about_binaries(loader);
    if (loader->lacks_accesses_of_forks)
        withhold_cold_verdicts(profile, loader->options.warnings);
    origin->release = origin->release ?: oldest_compiler(&loader->binaries);
    if (origin->cut_stacks)
        warning(loader->options.warnings,
                "%" PRIu64 " of %" PRIu64 " stacks were cut at %" PRIu64
                " frames; MEMPROF_OPTIONS=malloc_context_size=N raises the limit",
                origin->cut_stacks, origin->raw_stacks, origin->stack_limit);
    return NULL;
}

void heap_loader_destroy(struct heap_loader *loader)
{
    heap_binaries_destroy(&loader->binaries);
    heap_merger_destroy(&loader->merger);
    vector_for_each(path, &loader->recordless_paths)
        free(*path);
    vector_destroy(&loader->recordless_paths);
    map_destroy(&loader->counted_programs);
    map_destroy(&loader->uncounted_forks);
}
