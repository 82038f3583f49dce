#include "jobs/build/build.h"

#include "base/folder.h"
#include "jobs/build/environment.h"
#include "jobs/build/folder.h"
#include "jobs/process.h"
#include "jobs/wrap/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const struct build_options build_for_coverage = {
    .clang_flags = WORDS("-fprofile-instr-generate", "-fcoverage-mapping", ASK_ANCESTORS),
    .rustc_flags = WORDS("-Cinstrument-coverage", "-Clink-arg=" ASK_ANCESTORS),
    .purpose = "with coverage",
};

bool is_cargo_command(const char *const *argv)
{
    return argv[0] && word_fits(basename(argv[0]), "cargo?(-nextest)");
}

static void write_flags(struct buffer *out, enum entry_kind kind, const char *const *flags)
{
    for (; flags && *flags; flags++)
        entry_write(out, kind, span_of(*flags));
}

static struct error *write_settings(struct build_job *job)
{
    AUTO(buffer) settings = {0};
    write_flags(&settings, SETTING_CLANG_FLAG, job->options.clang_flags);
    write_flags(&settings, SETTING_LTO_FLAG, job->options.lto_flags);
    write_flags(&settings, SETTING_RUSTC_FLAG, job->options.rustc_flags);
    write_flags(&settings, SETTING_MESSAGE_PATTERN, WORDS(job->options.message_pattern));
    write_flags(&settings, SETTING_SOURCE_ROOT, WORDS(job->options.source_root));
    const char *const path = arena_printf(&job->memory, "%s/" BUILD_SETTINGS, job->folder);
    const char *const log = arena_printf(&job->memory, "%s/" BUILD_LOG, job->folder);
    TRY_ALLOC(path && log);
    TRY(file_replace_with_buffer(path, &settings));
    return file_replace(log, SPAN(""));
}

struct error *build_job_start(struct build_job *job, const struct build_options *options)
{
    job->options = *options;
    TRY(folder_make_temporary("profmill-build", &job->folder));
    TRY(write_settings(job));
    return build_environment_enter(job);
}

struct error *build_job_run(struct build_job *job, const char *command, const char *log)
{
    CLEANUP(close_descriptor)
    const int output = log ? open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                           : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    if (output < 0)
        return error_system(errno, "%s", log ?: "standard error");
    const size_t before = job->saved.count;
    TRY(build_environment_set(job, "LLVM_PROFILE_FILE", "/dev/null"));
    TRY(build_environment_set(job, "MEMPROF_OPTIONS",
                              arena_printf(&job->memory, "log_path='%s/heap'", job->folder)));
    struct error *const error =
        process_run_shell(command, (struct process_streams){STDIN_FILENO, output, output});
    build_environment_leave(job, before);
    return error;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool path_list_has(const struct path_list *paths, const char *path)
{
    return paths->count && bsearch((const void *)&path, (const void *)paths->items, paths->count,
                                   sizeof(path), compare_texts);
}

static void sort_distinct(struct path_list *texts)
{
    vector_sort(texts, compare_texts);
    size_t kept = 0;
    vector_for_each(text, texts)
        if (kept == 0 || strcmp(*text, texts->items[kept - 1]) != 0)
            texts->items[kept++] = *text;
    texts->count = kept;
}

static struct path_list *list_for(struct build_job *job, enum entry_kind kind)
{
    switch (kind) {
    case LOG_OBJECT:
        return &job->objects;
    case LOG_BINARY:
        return &job->binaries;
    case LOG_INPUT:
        return &job->stale;
    case LOG_GCC_OUTPUT:
        return &job->by_gcc;
    case LOG_MESSAGE:
        return &job->messages;
    case LOG_COMPILER:
        return &job->compilers;
    case LOG_WARNING:
        return &job->warnings;
    default:
        return NULL;
    }
}

static struct error *read_log(struct build_job *job)
{
    const char *const path = arena_printf(&job->memory, "%s/" BUILD_LOG, job->folder);
    TRY_ALLOC(path);
    struct path_list *const lists[] = {&job->objects,  &job->binaries, &job->stale,    &job->by_gcc,
                                       &job->messages, &job->warnings, &job->compilers};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        lists[i]->count = 0;
    job->clang_compiles = job->rustc_compiles = job->optimized_compiles = 0;
    TRY(file_load(&job->log, path));
    enum entry_kind kind;
    const char *text;
    for (struct span rest = job->log.contents; entry_next(&rest, &kind, &text);) {
        job->clang_compiles += kind == LOG_CLANG_COMPILE;
        job->rustc_compiles += kind == LOG_RUSTC_COMPILE;
        job->optimized_compiles += kind == LOG_OPTIMIZED;
        job->has_thin_lto |= kind == LOG_THIN_LTO;
        job->has_unmarked_crates |= kind == LOG_UNMARKED;
        struct path_list *const list = list_for(job, kind);
        /* The build may have deleted a file again. */
        if (list && (kind == LOG_MESSAGE || kind == LOG_WARNING || access(text, F_OK) == 0))
            TRY_ALLOC(vector_push(list, text));
    }
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        sort_distinct(lists[i]);
    return NULL;
}

/* Of the inputs of links, keeps the objects, and the project's libraries, from before the job. */
static struct error *find_stale_inputs(struct build_job *job)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *const settings = arena_printf(&job->memory, "%s/" BUILD_SETTINGS, job->folder);
    const char *const project = arena_printf(&job->memory, "%s/", here ?: "");
    TRY_ALLOC(settings && project);
    struct stat start;
    if (stat(settings, &start) != 0)
        return error_system(errno, "%s", settings);
    size_t kept = 0;
    vector_for_each(path, &job->stale) {
        const bool is_own = span_starts_with(span_of(*path), span_of(project)) ||
                            (word_fits(*path, "*.o") && !word_fits(*path, "*/?([Sr])crt*([!/])"));
        if (is_own && is_older(*path, start.st_mtim))
            job->stale.items[kept++] = *path;
    }
    job->stale.count = kept;
    return NULL;
}

#define REBUILD_ADVICE "'make -B', 'make clean all' or 'cmake --build FOLDER --clean-first'"
#define CLANG_ADVICE                                                                             \
    "choose clang: 'make CC=clang CXX=clang++', or configure a new build folder with those two " \
    "set"

static struct error *explain_empty_build(const struct build_job *job)
{
    const char *const purpose = job->options.purpose;
    if (job->has_unmarked_crates)
        return error_note(error_new(ERROR_USAGE,
                                    "nothing was compiled %s: a [target] table of cargo's "
                                    "configuration overrides profmill's flag",
                                    purpose),
                          "put that table's rustflags in the variable RUSTFLAGS");
    if (job->by_gcc.count)
        return error_note(
            error_new(ERROR_USAGE, "nothing was compiled %s: the compiler is gcc", purpose),
            CLANG_ADVICE);
    return error_note(error_new(ERROR_USAGE, "nothing was compiled %s", purpose),
                      "if the build was up to date, give a command that compiles everything "
                      "again, such as " REBUILD_ADVICE "; a build that clears its environment "
                      "or runs in a container cannot be reached");
}

struct error *build_job_update(struct build_job *job)
{
    TRY(read_log(job));
    TRY(find_stale_inputs(job));
    return job->clang_compiles + job->rustc_compiles ? NULL : explain_empty_build(job);
}

struct error *build_job_finish(struct build_job *job)
{
    build_environment_leave(job, 0);
    job->is_finished = true;
    TRY(build_job_update(job));
    const struct build_options *const options = &job->options;
    if (!options->warnings)
        return NULL;
    vector_for_each(message, &job->warnings)
        warning(options->warnings, "%s", *message);
    if (job->by_gcc.count)
        warning(options->warnings, "gcc built %zu file%s, and so not %s, such as %s; " CLANG_ADVICE,
                job->by_gcc.count, plural(job->by_gcc.count), options->purpose,
                job->by_gcc.items[0]);
    if (job->stale.count)
        warning(options->warnings,
                "the build linked %zu older file%s that it did not compile %s, such as %s; if it "
                "has the source, compile everything again, as with " REBUILD_ADVICE,
                job->stale.count, plural(job->stale.count), options->purpose, job->stale.items[0]);
    return NULL;
}

struct error *build_job_release(const struct build_job *job, unsigned *release)
{
    *release = 0;
    vector_for_each(compiler, &job->compilers) {
        AUTO(compiler_call) call = {0};
        struct link_job identity = {0};
        TRY(call_open(&call, WORDS(*compiler)));
        TRY(compiler_identify(&call, &identity));
        *release = *release ? MIN(*release, identity.llvm) : identity.llvm;
    }
    return NULL;
}

static void date_back(const char *path)
{
    /* Not 0, which make and ninja take for a missing file. */
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = 86400}};
    utimensat(AT_FDCWD, path, times, 0);
}

/* Libtool makes X.o and .libs/X.o, but the target that make knows is X.lo. */
static void date_back_libtool_target(const char *object)
{
    const char *const name = basename(object);
    size_t folder = (size_t)(name - object);
    if (word_fits(object, "*/.libs/*([!/])"))
        folder -= strlen(".libs/");
    AUTO(buffer) target = {0};
    buffer_printf(&target, "%.*s%.*slo%c", (int)folder, object, (int)strlen(name) - 1, name, '\0');
    if (!target.failed)
        date_back(target.data);
}

void build_job_outdate(const struct build_job *job)
{
    vector_for_each(path, &job->objects) {
        date_back(*path);
        date_back_libtool_target(*path);
    }
    vector_for_each(path, &job->binaries)
        date_back(*path);
}

void build_job_destroy(struct build_job *job)
{
    build_environment_leave(job, 0);
    if (job->folder && !job->is_finished) {
        error_free(read_log(job));
        build_job_outdate(job);
    }
    if (job->folder)
        folder_remove(job->folder);
    free(job->folder);
    vector_destroy(&job->binaries);
    vector_destroy(&job->objects);
    vector_destroy(&job->stale);
    vector_destroy(&job->by_gcc);
    vector_destroy(&job->messages);
    vector_destroy(&job->warnings);
    vector_destroy(&job->compilers);
    vector_destroy(&job->saved);
    file_destroy(&job->log);
    arena_destroy(&job->memory);
    *job = (struct build_job){0};
}
