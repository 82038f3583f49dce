/* The step of rustc, whether cargo, rustdoc or a makefile calls it. */
#include "format/build_hook.h"
#include "jobs/build/step_internal.h"
#include "jobs/process.h"
#include "jobs/wrap/compiler.h"
#include "jobs/wrap/wrap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUILD_ID "-Clink-arg=-Wl,--build-id"

/* Rustdoc compiles each documentation test in a folder that it then deletes. */
static bool is_doctest(const struct compiler_call *call)
{
    const char *const output = call_value(call, "-o");
    return output && word_fits(output, "*/rustdoctest*/*");
}

/* Cargo sets the variable for its own calls and for the tests that it runs, which may call rustc.
 */
static bool is_from_cargo(const struct compiler_call *call)
{
    const char *const crate = getenv("CARGO_CRATE_NAME");
    const char *const named = call_value(call, "--crate-name");
    return crate && named && strcmp(crate, named) == 0;
}

/* Build scripts and procedural macros run only while cargo builds. */
static bool is_for_the_build(const struct compiler_call *call)
{
    return word_fits(call_value(call, "--crate-name"), "build_script_*") ||
           strcmp(call_value(call, "--crate-type") ?: "", "proc-macro") == 0;
}

static const char *codegen_option(const struct compiler_call *call, const char *prefix)
{
    for (size_t i = 1; i < call->expanded.count; i++) {
        const char *const value = call_value_at(call, i, "-C");
        if (value && span_starts_with(span_of(value), span_of(prefix)))
            return value + strlen(prefix);
    }
    return "";
}

/*
 * Cargo does not see our flags, so the crate is made to depend on a variable that stands for them.
 * The project's own crates depend on the job itself: each job then sees them linked.
 */
static struct error *add_cargo_dependency(const struct step *step)
{
    const struct compiler_call *const call = &step->call;
    AUTO(buffer) path = {0};
    buffer_printf(&path, "%s/%s%s.d%c", call_value(call, "--out-dir") ?: ".",
                  call_value(call, "--crate-name"), codegen_option(call, "extra-filename="), '\0');
    TRY(buffer_check(&path));
    const bool is_own = !call_value(call, "--cap-lints");
    const char *const name = is_own ? BUILD_FOLDER_VARIABLE : CARGO_FLAGS_VARIABLE;
    const char *const value = is_own ? step->folder : getenv(CARGO_FLAGS_VARIABLE);
    CLEANUP(close_descriptor) const int file = open(path.data, O_WRONLY | O_APPEND);
    if (file < 0 || dprintf(file, "\n# env-dep:%s=%s\n", name, value ?: "") < 0)
        return error_system(errno, "%s", path.data);
    return NULL;
}

static struct error *log_binaries(struct step *step)
{
    const char *const output = call_value(&step->call, "-o");
    if (output) {
        step_log_file(step, LOG_BINARY, output);
        return NULL;
    }
    AUTO_FREE struct word_list argv = {0};
    AUTO_FREE char *names = NULL;
    TRY(call_command(&step->call, WORDS("--print=file-names"), &argv));
    TRY(process_capture(argv.items, CAPTURE_OUTPUT, &names, NULL));
    for (char *rest = names, *name; (name = strsep(&rest, "\n"));) {
        if (word_fits(name, "?(*.rlib|*.a|*.rmeta)"))
            continue;
        AUTO(buffer) path = {0};
        buffer_printf(&path, "%s/%s%c", call_value(&step->call, "--out-dir") ?: ".", name, '\0');
        TRY(buffer_check(&path));
        step_log_file(step, LOG_BINARY, path.data);
    }
    return NULL;
}

/* The test's own lines are in no source file, so it gets no flags. Its counts need the binary. */
static struct error *step_doctest(struct step *step)
{
    const char *const flag = step_setting(step, SETTING_RUSTC_FLAG) ?: "";
    if (!word_fits(flag, "-C@(instrument-coverage|profile-generate)") ||
        !rustc_call_read(&step->call).links)
        return step_run_unchanged(step);
    const struct warnings warnings = step_warnings(step);
    TRY(wrap_plain_rustc_link(&step->call, &warnings));
    TRY(call_add(&step->call, WORDS(BUILD_ID)));
    TRY(step_run_unchanged(step));
    const char *const output = call_value(&step->call, "-o");
    struct stat status;
    if (stat(output, &status) != 0)
        return NULL;
    AUTO(buffer) kept = {0};
    buffer_printf(&kept, "%s/doctest-%ju%c", step->folder, (uintmax_t)status.st_ino, '\0');
    TRY(buffer_check(&kept));
    if (link(output, kept.data) == 0)
        step_log_file(step, LOG_BINARY, kept.data);
    return NULL;
}

/* An empty job server leaves rustc one thread, so that the messages of LLVM do not mix. */
static struct error *allow_one_thread(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return error_system(errno, "cannot make a pipe");
    char flags[64];
    snprintf(flags, sizeof(flags), "--jobserver-auth=%d,%d", ends[0], ends[1]);
    TRY_ALLOC(setenv("CARGO_MAKEFLAGS", flags, 1) == 0);
    return NULL;
}

struct error *step_rustc(struct step *step)
{
    struct compiler_call *const call = &step->call;
    call->rustc = call->words.items[0];
    if (is_doctest(call))
        return step_doctest(step);
    const struct rustc_call rustc = rustc_call_read(call);
    const bool from_cargo = is_from_cargo(call);
    if (!rustc.generates_code || (from_cargo && is_for_the_build(call)))
        return step_run_unchanged(step);
    /* Without the marker, cargo would later take the result for an ordinary one. */
    if (from_cargo && !call_find(call, CARGO_MARKER)) {
        entry_write(&step->log, LOG_UNMARKED, SPAN(""));
        return step_run_unchanged(step);
    }

    TRY(step_add_flags(step, SETTING_RUSTC_FLAG));
    TRY(call_add(call, WORDS(BUILD_ID)));
    if (step_setting(step, SETTING_MESSAGE_PATTERN))
        TRY(allow_one_thread());
    TRY(step_run_wrapped(step));
    if (step->status != 0)
        return NULL;
    entry_write(&step->log, LOG_RUSTC_COMPILE, SPAN(""));
    if (call_find(call, "-O") || word_fits(codegen_option(call, "opt-level="), "[1-3sz]"))
        entry_write(&step->log, LOG_OPTIMIZED, SPAN(""));
    if (from_cargo)
        TRY(add_cargo_dependency(step));
    return rustc.links ? log_binaries(step) : NULL;
}
