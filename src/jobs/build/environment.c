#include "jobs/build/environment.h"

#include "base/hash.h"
#include "base/installation.h"
#include "format/build_hook.h"
#include "jobs/build/folder.h"
#include "jobs/process.h"
#include "jobs/wrap/call.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

struct saved_variable {
    const char *name;
    const char *value; /* NULL if it was not set */
};

struct error *build_environment_set(struct build_job *job, const char *name, const char *value)
{
    TRY_ALLOC(name && value);
    const char *old = getenv(name);
    TRY_ALLOC(!old || (old = arena_printf(&job->memory, "%s", old)));
    TRY_ALLOC(vector_push(&job->saved, (struct saved_variable){name, old}));
    TRY_ALLOC(setenv(name, value, 1) == 0);
    return NULL;
}

void build_environment_leave(struct build_job *job, size_t kept)
{
    while (job->saved.count > kept) {
        const struct saved_variable saved = job->saved.items[--job->saved.count];
        if (saved.value)
            setenv(saved.name, saved.value, 1);
        else
            unsetenv(saved.name);
    }
}

static struct error *append(struct build_job *job, const char *name, const char *separator,
                            const char *more)
{
    TRY_ALLOC(name && more);
    const char *const old = getenv(name) ?: "";
    return build_environment_set(
        job, name, arena_printf(&job->memory, "%s%s%s", old, *old ? separator : "", more));
}

static struct error *link_into_folder(struct build_job *job, const char *target, const char *name,
                                      const char **path)
{
    TRY_ALLOC(*path = arena_printf(&job->memory, "%s/%s", job->folder, name));
    return symlink(target, *path) == 0 ? NULL : error_system(errno, "%s", *path);
}

static struct error *preload_hook(struct build_job *job)
{
    AUTO_FREE char *installed = NULL;
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    TRY(installed_runtime("libprofmill_hook.so", &installed));
    TRY_ALLOC(program);
    const char *step, *hook = installed;
    TRY(link_into_folder(job, program, BUILD_STEP_PROGRAM, &step));
    /* LD_PRELOAD has no way to quote these. */
    if (strpbrk(hook, " :"))
        TRY(link_into_folder(job, installed, "hook.so", &hook));
    TRY(append(job, "LD_PRELOAD", ":", hook));
    /* The hook overrides nothing, so a shared sanitizer may come after it. */
    TRY(append(job, "ASAN_OPTIONS", ":", "verify_asan_link_order=0"));
    return build_environment_set(job, BUILD_FOLDER_VARIABLE, job->folder);
}

/* The first line that a command prints, or NULL if it cannot run or fails. */
static char *first_line_of(struct build_job *job, const char *const *argv)
{
    AUTO_FREE char *text = NULL;
    int status = 1;
    error_free(process_capture(argv, CAPTURE_OUTPUT, &text, &status));
    return text && status == 0 ? arena_printf(&job->memory, "%.*s", (int)strcspn(text, "\n"), text)
                               : NULL;
}

/*
 * Cargo takes flags from one source only, and a [target] table in its configuration comes before
 * [build]. To see which applies, it is offered a flag in [build] with which a crate fails.
 */
static struct error *has_target_rustflags(struct build_job *job, bool *has)
{
    const char *const manifest = arena_printf(&job->memory, "%s/Cargo.toml", job->folder);
    const char *const source = arena_printf(&job->memory, "%s/empty.rs", job->folder);
    TRY_ALLOC(manifest && source);
    TRY(file_replace(manifest, SPAN("[package]\nname = 'empty'\nversion = '0.0.0'\n"
                                    "[lib]\npath = 'empty.rs'\n[workspace]\n")));
    TRY(file_replace(source, SPAN("#[cfg(offered)] compile_error!(\"\");\n")));
    const size_t before = job->saved.count;
    TRY(build_environment_set(job, "CARGO_BUILD_RUSTFLAGS", "--cfg=offered"));
    *has = first_line_of(job, WORDS("cargo", "check", "--offline", "--manifest-path", manifest,
                                    "--target-dir", job->folder));
    build_environment_leave(job, before);
    return NULL;
}

static const char *target_rustflags_variable(struct build_job *job)
{
    AUTO_FREE char *about = NULL;
    error_free(process_capture(WORDS("cargo", "-vV"), CAPTURE_OUTPUT, &about, NULL));
    char *host = about ? strstr(about, "\nhost: ") : NULL;
    if (!host)
        return "CARGO_BUILD_RUSTFLAGS";
    host += strlen("\nhost: ");
    host[strcspn(host, "\n")] = '\0';
    for (char *c = host; *c; c++)
        *c = isalnum((unsigned char)*c) ? (char)toupper((unsigned char)*c) : '_';
    return arena_printf(&job->memory, "CARGO_TARGET_%s_RUSTFLAGS", host);
}

/* Adds the marker to the flags in cargo's configuration. The hook adds it to RUSTFLAGS. */
static struct error *mark_cargo_builds(struct build_job *job)
{
    if (getenv("CARGO_ENCODED_RUSTFLAGS") || getenv("RUSTFLAGS"))
        return NULL;
    bool by_target = false;
    TRY(has_target_rustflags(job, &by_target));
    return append(job, by_target ? target_rustflags_variable(job) : "CARGO_BUILD_RUSTFLAGS", " ",
                  CARGO_MARKER);
}

static struct error *separate_cargo_target(struct build_job *job)
{
    const char *target = getenv("CARGO_TARGET_DIR") ?: getenv("CARGO_BUILD_TARGET_DIR");
    if (!target) {
        char *const manifest = first_line_of(
            job, WORDS("cargo", "locate-project", "--workspace", "--message-format=plain"));
        TRY_ALLOC(target =
                      arena_printf(&job->memory, "%s/target", manifest ? dirname(manifest) : "."));
    }
    return build_environment_set(job, "CARGO_TARGET_DIR",
                                 arena_printf(&job->memory, "%s/profmill", target));
}

/* Equal flags give an equal text, so that cargo can keep a project's dependencies between jobs. */
static const char *describe_flags(struct build_job *job)
{
    const char *text = "";
    for (const char *const *flag = job->options.rustc_flags; text && flag && *flag; flag++)
        text = arena_printf(&job->memory, "%s %s", text, *flag);
    return text ? arena_printf(&job->memory, "%" PRIx64, hash_span(span_of(text))) : NULL;
}

struct error *build_environment_enter(struct build_job *job)
{
    /* A cache would hand out objects without the flags, or keep ours for an ordinary build. */
    TRY(build_environment_set(job, "CCACHE_DISABLE", "1"));
    TRY(build_environment_set(job, "SCCACHE_C_CUSTOM_CACHE_BUSTER", job->folder));
    TRY(build_environment_set(job, "RUSTC_WRAPPER", ""));
    TRY(mark_cargo_builds(job));
    TRY(build_environment_set(job, CARGO_FLAGS_VARIABLE, describe_flags(job)));
    if (job->options.separate_cargo_target)
        TRY(separate_cargo_target(job));
    return preload_hook(job);
}
