/*
 * Preloaded into every process of a build. When the process turns out to be a compiler, profmill
 * takes its place before it starts. So it does not matter how the build finds or starts compilers.
 * No function is overridden, and any other program runs as it would.
 */
#include "format/build_hook.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define VERSION "?(-+([0-9.]))"

static const struct {
    char *kind;
    const char *pattern;
} tools[] = {
    {"clang", "?(*-)clang?(++)" VERSION},
    {"rustc", "rustc" VERSION},
    {"gcc", "?(*-)@(gcc|g++|cc|c++)" VERSION},
    {"ar", "?(*-)ar" VERSION},
};

static void hand_over(const char *folder, char *kind, int argc, char **argv)
{
    char *program;
    char **const words = (char **)calloc((size_t)argc + 3, sizeof(*words));
    if (words && asprintf(&program, "%s/" BUILD_STEP_PROGRAM, folder) >= 0) {
        words[0] = program;
        words[1] = kind;
        memcpy((void *)(words + 2), (void *)argv, (size_t)argc * sizeof(*words));
        /* The path as it was called, since clang++ is only a link to clang. */
        words[2] = (char *)getauxval(AT_EXECFN);
        execv(program, words);
    }
    /* The job has ended, and this process outlives it. */
    free((void *)words);
}

/* Such a variable overrides cargo's configuration, and the build command itself may set it. */
static void mark_rustflags(const char *name, const char *separator)
{
    const char *const flags = getenv(name);
    char *marked;
    if (!flags || strstr(flags, CARGO_MARKER) ||
        asprintf(&marked, "%s%s" CARGO_MARKER, flags, *flags ? separator : "") < 0)
        return;
    setenv(name, marked, 1);
    free(marked);
}

static void look_at_process(const char *folder, int argc, char **argv)
{
    char path[PATH_MAX];
    const ssize_t size = readlink("/proc/self/exe", path, sizeof(path) - 1);
    if (size < 0)
        return;
    path[size] = '\0';
    const char *const name = basename(path);
    /* A build script of cargo is no test, and its C compiler need not be on rustc's LLVM. */
    if (fnmatch("build-script-*", name, 0) == 0) {
        setenv("LLVM_PROFILE_FILE", "/dev/null", 1);
        unsetenv(BUILD_FOLDER_VARIABLE);
        return;
    }
    if (strcmp(name, "cargo") == 0) {
        mark_rustflags("RUSTFLAGS", " ");
        mark_rustflags("CARGO_ENCODED_RUSTFLAGS", "\x1f");
    }
    for (size_t i = 0; i < sizeof(tools) / sizeof(tools[0]); i++)
        if (fnmatch(tools[i].pattern, name, FNM_EXTMATCH) == 0)
            hand_over(folder, tools[i].kind, argc, argv);
}

/* glibc gives a constructor the arguments of main(). */
__attribute__((constructor)) static void start(int argc, char **argv)
{
    const int saved_errno = errno;
    const char *const folder = getenv(BUILD_FOLDER_VARIABLE);
    if (folder)
        look_at_process(folder, argc, argv);
    errno = saved_errno;
}
