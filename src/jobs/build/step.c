#include "jobs/build/step.h"

#include "format/build_hook.h"
#include "jobs/build/step_internal.h"
#include "jobs/process.h"
#include "jobs/wrap/wrap.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct error *step_add_flags(struct step *step, enum entry_kind kind)
{
    enum entry_kind found;
    const char *text;
    for (struct span rest = step->settings; entry_next(&rest, &found, &text);)
        if (found == kind)
            TRY(call_add(&step->call, WORDS(text)));
    return NULL;
}

const char *step_setting(const struct step *step, enum entry_kind kind)
{
    enum entry_kind found;
    const char *text;
    for (struct span rest = step->settings; entry_next(&rest, &found, &text);)
        if (found == kind)
            return text;
    return NULL;
}

void step_log_file(struct step *step, enum entry_kind kind, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    if (real && !word_fits(real, "/dev/*([!/])"))
        entry_write(&step->log, kind, span_of(real));
}

static struct error *run_call(struct step *step, struct process_streams streams)
{
    AUTO_FREE struct word_list argv = {0};
    TRY(call_command(&step->call, NULL, &argv));
    return process_run(argv.items, streams, &step->status);
}

struct error *step_run_unchanged(struct step *step)
{
    return run_call(step, PROCESS_OWN_STREAMS);
}

static struct error *log_messages(struct step *step, struct span errors, const char *pattern)
{
    AUTO(buffer) text = {0};
    while (errors.size) {
        struct span line;
        span_cut(&errors, '\n', &line);
        text.size = 0;
        buffer_span(&text, line);
        buffer_char(&text, '\0');
        TRY(buffer_check(&text));
        if (word_fits(text.data, pattern))
            entry_write(&step->log, LOG_MESSAGE, span_of(text.data));
    }
    return NULL;
}

/* The job says each warning once, and also where it hides the build's output. */
static void log_warning(void *log, const char *message)
{
    entry_write(log, LOG_WARNING, span_of(message));
}

struct warnings step_warnings(struct step *step)
{
    return (struct warnings){.emit = log_warning, .context = &step->log};
}

struct error *step_run_wrapped(struct step *step)
{
    const struct warnings warnings = step_warnings(step);
    TRY(wrap_call(&step->call, &warnings));
    step_log_file(step, LOG_COMPILER, step->call.words.items[0]);
    const char *const pattern = step_setting(step, SETTING_MESSAGE_PATTERN);
    if (!pattern)
        return step_run_unchanged(step);
    CLEANUP(close_descriptor) const int kept = open(step->folder, O_TMPFILE | O_RDWR, 0600);
    if (kept < 0)
        return error_system(errno, "cannot make a file in %s", step->folder);
    TRY(run_call(step, (struct process_streams){STDIN_FILENO, STDOUT_FILENO, kept}));
    AUTO(file) errors = {0};
    lseek(kept, 0, SEEK_SET);
    TRY(file_load_descriptor(&errors, kept, "the compiler's messages"));
    if (step->status == 0)
        return log_messages(step, errors.contents, pattern);
    (void)!write(STDERR_FILENO, errors.contents.data, errors.contents.size);
    return NULL;
}

/* One write with O_APPEND keeps the entries of parallel steps apart. */
static struct error *append_log(int folder, const struct buffer *log)
{
    TRY(buffer_check(log));
    CLEANUP(close_descriptor) const int file = openat(folder, BUILD_LOG, O_WRONLY | O_APPEND);
    if (file < 0 || write(file, log->data, log->size) != (ssize_t)log->size)
        return error_system(errno, "cannot write the build's log");
    return NULL;
}

static struct error *run_tool(struct step *step, const char *kind)
{
    if (strcmp(kind, "clang") == 0)
        return step_clang(step);
    if (strcmp(kind, "rustc") == 0)
        return step_rustc(step);
    return strcmp(kind, "gcc") == 0 ? step_gcc(step) : step_ar(step);
}

static void step_destroy(struct step *step)
{
    compiler_call_destroy(&step->call);
    buffer_destroy(&step->log);
}

struct error *build_step(const char *const *argv, int *status)
{
    const char *const variable = getenv(BUILD_FOLDER_VARIABLE);
    if (!variable || !argv[0] || !argv[1])
        return error_new(ERROR_USAGE, BUILD_STEP_PROGRAM " is only for profmill's own use");
    AUTO_FREE char *path = strdup(variable);
    TRY_ALLOC(path);
    unsetenv(BUILD_FOLDER_VARIABLE); /* what the tool starts is its own business */

    CLEANUP(close_descriptor) const int folder = open(path, O_DIRECTORY | O_CLOEXEC);
    CLEANUP(close_descriptor) const int file = openat(folder, BUILD_SETTINGS, O_CLOEXEC);
    if (file < 0)
        return error_system(errno, "%s/" BUILD_SETTINGS, path);
    /* The project may itself be a compiler, which its tests then run. */
    struct stat start;
    if (fstat(file, &start) == 0 && !is_older(argv[1], start.st_mtim))
        return process_run(argv + 1, PROCESS_OWN_STREAMS, status);
    /* A procedural macro in rustc is no test. */
    TRY_ALLOC(setenv("LLVM_PROFILE_FILE", "/dev/null", 1) == 0);

    AUTO(file) settings = {0};
    TRY(file_load_descriptor(&settings, file, BUILD_SETTINGS));

    AUTO(step) step = {.folder = path, .settings = settings.contents};
    TRY(call_open(&step.call, argv + 1));
    TRY(run_tool(&step, argv[0]));
    *status = step.status;
    return step.status == 0 && step.log.size ? append_log(folder, &step.log) : NULL;
}
