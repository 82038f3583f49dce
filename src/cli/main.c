/* Picks the subcommand. */
#include "base/number.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/llvm_cov.h"
#include "cli/process.h"
#include "cli/response_file.h"
#include "format/build_hook.h"

#include <stdio.h>

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

static const struct command commands[] = {
    {"pgo", pgo_command, "Build a project, train it, and build it again with the profile"},
    {"cov", cov_command, "Show what tests cover: 'cov run' and 'cov report'"},
    {"run", run_command, "Run a command, and merge the profiles of all its processes"},
    {"merge", merge_command, "Add profiles up into one that a compiler or llvm-cov can use"},
    {"show", show_command, "Print what a profile holds"},
    {"top", top_command, "List the hottest functions"},
    {"check", check_command, "Say whether profiles are whole, and whether they fit a new build"},
    {"heap", heap_command, "Show where memory goes: 'heap run', 'heap snapshot', 'heap report'"},
    {"overlap", overlap_command, "Measure how alike two profiles are"},
    {"order", order_command, "Order functions for a quick start, from temporal traces"},
    {"wrap", wrap_command, "Run a compiler, and have it link profmill's runtimes"},
    {"flags", flags_command, "Print the flags that link profmill's runtimes"},
};

static void print_commands(FILE *stream)
{
    fputs("Usage: profmill COMMAND [OPTIONS] ...\n\n"
          "Works with the profiles of programs built by clang or rustc.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'profmill COMMAND --help' explains a command.\n", stream);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    const struct span name = span_of(argv[0] + strspn(argv[0], "-"));
    if (span_equal(name, SPAN("version")))
        return print_version();
    if (!is_help_option(name))
        return console_finish(error_note(error_new(ERROR_USAGE, "unknown command '%s'", argv[0]),
                                         "'profmill --help' lists the commands"));
    print_commands(stdout);
    return EXIT_SUCCESS;
}

/* As in LLVM, an @file may hold the command too. */
static struct error *expand_command(int argc, char **argv, struct string_list *words)
{
    if (argc > 1)
        TRY(response_file_expand(argv[1], words));
    for (int i = 2; i < argc; i++)
        TRY_ALLOC(vector_push(words, argv[i]));
    TRY_ALLOC(vector_push(words, NULL));
    return NULL;
}

int main(int argc, char **argv)
{
    /* For settings such as RUSTC_WRAPPER, which take one word. */
    if (argc > 0 && strcmp(basename(argv[0]), "profmill-wrap") == 0)
        return wrap_command(argc, argv);
    if (argc > 0 && strcmp(basename(argv[0]), BUILD_STEP_PROGRAM) == 0)
        return build_step_command(argc, argv);
    /* Bazel links its coverage tool under this name. */
    if (argc > 0 && strcmp(basename(argv[0]), "gcov") == 0)
        return console_finish(llvm_cov_gcov(argc, argv));
    /* Distributions and toolchains add to these names, as in llvm-profdata-22. */
    if (argc > 0 &&
        (strstr(basename(argv[0]), "llvm-profdata") || strstr(basename(argv[0]), "llvm-cov")))
        console_use_llvm_style();
    prepare_process();
    AUTO_FREE struct string_list words = {0};
    struct error *const error = expand_command(argc, argv, &words);
    if (error)
        return console_finish(error);
    if (argc > 0 && strstr(basename(argv[0]), "llvm-cov"))
        return llvm_cov_main((int)words.count - 1, (char **)words.items);
    if (!words.items[0]) {
        print_commands(stderr);
        return EXIT_FAILURE;
    }
    return dispatch((int)words.count - 1, (char **)words.items);
}
