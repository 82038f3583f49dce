#include "jobs/wrap/link_flags.h"

#include "base/buffer.h"
#include "base/installation.h"
#include "format/release.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>

#ifdef __aarch64__
#define OWN_TARGETS "aarch64-*linux?(-gnu)"
#else
#define OWN_TARGETS "x86_64-*linux?(-gnu)"
#endif

/* runtime/profile/fork_wraps.c has the wrappers, and says why. */
#define FORK_WRAPS                                                                               \
    "-Wl,-u,pmrt_fork_wraps,--wrap=fork,--wrap=clone,--wrap=syscall,--wrap=execl,--wrap=execle," \
    "--wrap=execlp,--wrap=execv,--wrap=execve,--wrap=execvp,--wrap=execvpe,--wrap=fexecve"

enum {
    FIRST_RELEASE = 14
};

/* Adds the word that `prefix` and `rest` make. */
static struct error *add(struct link_flags *flags, const char *prefix, const char *rest)
{
    char *const word = arena_alloc(&flags->memory, strlen(prefix) + strlen(rest) + 1);
    TRY_ALLOC(word);
    stpcpy(stpcpy(word, prefix), rest);
    TRY_ALLOC(vector_push(&flags->words, word));
    return NULL;
}

/* Passed to the linker, a path is safe from an earlier -x. Only -Xlinker lets it hold a comma. */
static struct error *add_for_linker(struct link_flags *flags, const char *option, const char *path)
{
    AUTO(buffer) word = {0};
    buffer_printf(&word, "%s%s%c", option, path, '\0');
    TRY(buffer_check(&word));
    if (!strchr(path, ','))
        return add(flags, "-Wl,", word.data);
    TRY(add(flags, "-Xlinker", ""));
    return add(flags, word.data, "");
}

/*
 * Wraps the calls that old C libraries lack, or is NULL. Our references to them are weak, so a
 * static link must ask for _Fork, and that fails with a libc that is older than this machine's.
 */
static const char *newer_wraps(const struct link_job *job)
{
    if (!job->is_for_one_link)
        return NULL;
    if (job->is_static)
        return job->has_sysroot || !dlsym(RTLD_DEFAULT, "_Fork") ? NULL
                                                                 : "-Wl,-u,_Fork,--wrap=_Fork";
    return job->is_dynamic_program || job->is_library || job->by_rustc
               ? "-Wl,--wrap=_Fork,--wrap=execveat"
               : NULL;
}

/* Given as a linker argument, the archive would come after rustc's own runtime and go unused. */
static struct error *add_for_rustc(const struct link_job *job, struct link_flags *flags,
                                   char *archive, const char *library)
{
    TRY(add(flags, "-Lnative=", dirname(archive)));
    /* See add_signal_calls(). Rustc keeps a library from exporting them. */
    if (job->is_for_one_link)
        TRY(add(flags, "-lstatic=profmill_signals", ""));
    TRY(add(flags, "-lstatic=", library));
    TRY(add(flags, "-Clink-arg=", FORK_WRAPS));
    if (newer_wraps(job))
        TRY(add(flags, "-Clink-arg=", newer_wraps(job)));
    /* The standard library comes later, and must get the archive's sigaction too. */
    return add(flags, "-Clink-arg=-usigaction", "");
}

/* Lets the program's libraries see SIG_DFL where the handler of write_on_signal stands. */
static struct error *add_signal_calls(struct link_flags *flags)
{
    AUTO_FREE char *archive = NULL;
    TRY(installed_runtime("libprofmill_signals.a", &archive));
    TRY(add(flags, "-Wl,-u,pmrt_exported_calls", ""));
    return add_for_linker(flags, "", archive);
}

static struct error *add_wrappers(const struct link_job *job, struct link_flags *flags)
{
    TRY(add(flags, FORK_WRAPS, ""));
    if (newer_wraps(job))
        TRY(add(flags, newer_wraps(job), ""));
    if (!job->is_for_one_link)
        return NULL;
    return job->is_dynamic_program && !job->is_library && !job->heap ? add_signal_calls(flags)
                                                                     : NULL;
}

static struct error *add_profile_runtime(const struct link_job *job, struct link_flags *flags)
{
    char library[32], name[48];
    snprintf(library, sizeof(library), "profmill_profile_v%u",
             release_find(job->llvm)->raw_version);
    snprintf(name, sizeof(name), "lib%s.a", library);
    AUTO_FREE char *archive = NULL;
    TRY(installed_runtime(name, &archive));
    if (job->by_rustc)
        return add_for_rustc(job, flags, archive, library);
    /* For gcov, LLVM's archive stays. It comes after ours, and so gives only what ours lacks. */
    if (!job->gcov)
        TRY(add(flags, "-noprofilelib", ""));
    TRY(add(flags, "-Wl,-u,__llvm_profile_runtime", ""));
    if (!job->lacks_libc)
        TRY(add_wrappers(job, flags));
    return add_for_linker(flags, "", archive);
}

static struct error *add_heap_runtime(const struct link_job *job, struct link_flags *flags)
{
    if (job->is_static)
        return error_note(error_new(ERROR_USAGE, "-fmemory-profile cannot be linked statically"),
                          "the heap runtime replaces calls of the shared libc; leave out -static");
    AUTO_FREE char *archive = NULL;
    AUTO_FREE char *exports = NULL;
    TRY(installed_runtime("libprofmill_heap.a", &archive));
    TRY(installed_runtime("libprofmill_heap.syms", &exports));
    TRY(add(flags, "-fno-sanitize-link-runtime", ""));
    TRY(add(flags, "-Wl,--build-id,--whole-archive", ""));
    TRY(add_for_linker(flags, "", archive));
    TRY(add(flags, "-Wl,--no-whole-archive", ""));
    /* A program may rely on what comes with LLVM's runtime, such as -lm. */
    for (const char *const *library = job->heap_libraries; *library; library++)
        TRY(add(flags, *library, ""));
    return add_for_linker(flags, "--dynamic-list=", exports);
}

struct error *link_flags_for(const struct link_job *job, struct link_flags *flags)
{
    if (job->llvm == 0)
        return error_new(ERROR_UNSUPPORTED, "the compiler is neither clang nor rustc");
    if (job->llvm < FIRST_RELEASE || job->llvm > RELEASE_LAST)
        return error_new(ERROR_UNSUPPORTED,
                         "the runtimes are for LLVM %d to %d, but the compiler is on LLVM %u",
                         FIRST_RELEASE, RELEASE_LAST, job->llvm);
    if (fnmatch(OWN_TARGETS, job->target, FNM_EXTMATCH) != 0)
        return error_new(ERROR_UNSUPPORTED, "the installed runtimes are not for the target %s",
                         job->target);
    /* The heap runtime is linked whole, so it goes first and the other takes what they share. */
    if (job->heap)
        TRY(add_heap_runtime(job, flags));
    return job->profile ? add_profile_runtime(job, flags) : NULL;
}

void link_flags_destroy(struct link_flags *flags)
{
    vector_destroy(&flags->words);
    arena_destroy(&flags->memory);
}
