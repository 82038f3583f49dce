/* `profmill wrap` and `profmill flags`: two ways to get the runtimes into a program. */
#include "jobs/wrap/wrap.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "jobs/build/step.h"
#include "jobs/wrap/link_flags.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static const struct command_line wrap_line = {
    .usage = "wrap COMPILER [ARGUMENTS...]",
    .description =
        "Runs clang, clang++ or rustc. If the call links an instrumented program or library, it\n"
        "gets profmill's runtime in place of LLVM's. A compile for coverage or for a heap profile\n"
        "gets the flags that right counts and stacks need. Any other call is passed on as it "
        "is.\n\n"
        "  make CC='profmill wrap clang'\n"
        "  cmake -DCMAKE_C_{COMPILER,LINKER}_LAUNCHER=profmill-wrap ...\n"
        "  RUSTC_WRAPPER=profmill-wrap cargo test",
    .operands_end_options = true,
};

static const struct command_line flags_line = {
    .usage = "flags [COMPILER [ARGUMENTS...]]",
    .description =
        "Prints the link flags that put profmill's runtime in place of LLVM's. The compiler is\n"
        "clang unless named. The flags are for the profile runtime, or for the heap runtime if\n"
        "the arguments have -fmemory-profile; name both kinds of instrumentation to get both.\n\n"
        "  clang -fprofile-generate main.o $(profmill flags clang)",
    .operands_end_options = true,
};

/* The compiler's arguments are not ours to read, not even its @files. */
static struct error *check_own_options(const struct command_line *line, int argc, char **argv)
{
    AUTO_FREE struct string_list none = {0};
    if (argc < 2 || argv[1][0] != '-')
        return NULL;
    TRY(command_line_parse(line, 2, argv, &none));
    return error_new(ERROR_USAGE, "the compiler must come first");
}

/* Returns only on failure. */
static struct error *wrap(int argc, char **argv)
{
    TRY(check_own_options(&wrap_line, argc, argv));
    if (argc < 2)
        return error_note(error_new(ERROR_USAGE, "no compiler is named"),
                          "for example: profmill wrap clang -fprofile-generate main.c");
    AUTO(compiler_call) call = {0};
    AUTO_FREE struct word_list command = {0};
    TRY(call_open(&call, (const char *const *)argv + 1));
    TRY(wrap_call(&call, &console_warnings));
    TRY(call_command(&call, NULL, &command));
    execvp(argv[1], (char *const *)command.items);
    return error_system(errno, "cannot run %s", argv[1]);
}

int wrap_command(int argc, char **argv)
{
    return console_finish(wrap(argc, argv));
}

int build_step_command(int argc, char **argv)
{
    (void)argc;
    int status = 0;
    struct error *const error = build_step((const char *const *)argv + 1, &status);
    return error ? console_finish(error) : status;
}

/* What a link with these arguments needs, or without any that matter, the profile runtime. */
static struct error *job_for_flags(int argc, char **argv, struct link_job *job)
{
    AUTO(compiler_call) call = {0};
    TRY(call_open(&call, argc > 1 ? (const char *const *)argv + 1 : WORDS("clang")));
    TRY(call_add(&call, WORDS("/dev/null"))); /* clang plans no link without an input */
    TRY(compiler_link_job(&call, job));
    if (job->llvm > 0)
        return NULL;
    job->profile = true;
    return compiler_identify(&call, job);
}

static struct error *print_flags(int argc, char **argv)
{
    struct link_job job = {0};
    AUTO(link_flags) flags = {0};
    TRY(check_own_options(&flags_line, argc, argv));
    TRY(job_for_flags(argc, argv, &job));
    TRY(link_flags_for(&job, &flags));
    for (size_t i = 0; i < flags.words.count; i++) {
        const char *const word = flags.words.items[i];
        printf("%s%s", i > 0 ? " " : "", word);
        if (strpbrk(word, " \t\n"))
            warning(&console_warnings, "a shell would split '%s'; use 'profmill wrap'", word);
    }
    return puts("") < 0 || fflush(stdout) != 0 ? error_system(errno, "standard output") : NULL;
}

int flags_command(int argc, char **argv)
{
    return console_finish(print_flags(argc, argv));
}
