/* Picks llvm-cov's subcommand, and hands `gcov` on. */
#include "cli/llvm_cov.h"

#include "base/folder.h"
#include "base/number.h"
#include "cli/console.h"
#include "cli/help.h"
#include "format/release.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static const struct {
    const char *name;
    struct error *(*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"export", llvm_cov_export, "Print coverage as JSON or lcov"},
    {"report", llvm_cov_report, "Print a table of totals"},
    {"show", llvm_cov_show, "List sources with their counts, as text or HTML"},
    {"gcov", llvm_cov_gcov, "Hand the arguments on to a real llvm-cov"},
};

static void print_commands(FILE *stream)
{
    fputs(
        "Usage: llvm-cov COMMAND [OPTIONS] ...\n\n"
        "profmill's stand-in for llvm-cov, for the mappings of every LLVM release.\n\nCommands:\n",
        stream);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'llvm-cov COMMAND --help' explains a command.\n", stream);
}

/* Another copy of profmill would only hand the call back. */
static bool is_profmill(const char *path)
{
    char real[PATH_MAX];
    return is_same_file(path, "/proc/self/exe") ||
           (realpath(path, real) && strcmp(basename(real), "profmill") == 0);
}

static void run_if_in_path(const char *name, const char **argv)
{
    const char *const folders = getenv("PATH");
    for (struct span rest = span_of(folders ? folders : ""), folder; rest.size;) {
        span_cut(&rest, ':', &folder);
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%.*s/%s", SPAN_ARGS(folder), name);
        argv[0] = path;
        if (folder.size && !is_profmill(path))
            execv(path, (char **)argv);
        argv[0] = NULL;
    }
}

struct error *llvm_cov_gcov(int argc, char **argv)
{
    /* A wrapper script that is called llvm-cov may lead back here. */
    static const char guard[] = "PROFMILL_HANDED_ON_GCOV";
    const bool was_handed_on = getenv(guard);
    AUTO_FREE struct string_list words = {0};
    TRY_ALLOC(vector_push(&words, NULL) && vector_push(&words, "gcov"));
    for (int i = 1; i <= argc; i++)
        TRY_ALLOC(vector_push(&words, i < argc ? argv[i] : NULL));
    TRY_ALLOC(setenv(guard, "1", true) == 0);
    if (!was_handed_on)
        run_if_in_path("llvm-cov", words.items);
    for (unsigned release = RELEASE_LAST; !was_handed_on && release_find(release); release--) {
        char name[32];
        snprintf(name, sizeof(name), "llvm-cov-%u", release);
        run_if_in_path(name, words.items);
    }
    return error_note(error_new(ERROR_UNSUPPORTED, "llvm-cov gcov is not supported: profmill does "
                                                   "not read gcov's .gcno and .gcda files"),
                      "it hands the command on to a real llvm-cov, but PATH has none");
}

int llvm_cov_main(int argc, char **argv)
{
    if (argc == 0) {
        print_commands(stderr);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return console_finish(commands[i].run(argc, argv));
    const struct span name = span_of(argv[0] + strspn(argv[0], "-"));
    if (span_equal(name, SPAN("version")))
        return print_version();
    if (!is_help_option(name))
        return console_finish(error_note(error_new(ERROR_USAGE, "unknown command '%s'", argv[0]),
                                         "'llvm-cov --help' lists the commands"));
    print_commands(stdout);
    return EXIT_SUCCESS;
}
