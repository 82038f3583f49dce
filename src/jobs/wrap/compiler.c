/*
 * Clang's rules for what it links are many and change, so clang itself is asked, with -###. Rustc's
 * are few, and it has no such option.
 */
#include "jobs/wrap/compiler.h"

#include "base/file.h"
#include "base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_one_of(const char *word, const char *const *choices)
{
    while (*choices && strcmp(word, *choices) != 0)
        choices++;
    return *choices;
}

static bool starts_with_one_of(const char *word, const char *const *prefixes)
{
    while (*prefixes && !span_starts_with(span_of(word), span_of(*prefixes)))
        prefixes++;
    return *prefixes;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool has_word(const struct compiler_call *call, const char *const *choices)
{
    for (size_t i = 1; i < call->expanded_count; i++)
        if (is_one_of(call->expanded[i], choices))
            return true;
    return false;
}

bool compiler_may_link(const char *const *words, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (is_one_of(words[i], WORDS("-c", "-S", "-E", "-M", "-MM", "-fsyntax-only")))
            return false;
        i += starts_with_one_of(words[i], WORDS("-X", "-mllvm"));
    }
    return true;
}

size_t compiler_options_end(const struct compiler_call *call)
{
    size_t end = 1;
    while (end < call->count && strcmp(call->words[end], "--") != 0)
        end++;
    return end;
}

static int spawn_into(pid_t *child, const char *const *argv, int output)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
        ?: posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO)
        ?: posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
        ?: posix_spawnp(child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Runs the words with `question` put in at `at`, and gives all that was printed as a string. */
static struct error *ask(const char *const *words, size_t count, size_t at, const char *question,
                         char **answer)
{
    AUTO_VECTOR(const char *) argv = {0};
    for (size_t i = 0; i <= count; i++) {
        TRY_ALLOC(i != at || vector_push(&argv, question));
        TRY_ALLOC(vector_push(&argv, i < count ? words[i] : NULL));
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot run %s", words[0]);
    pid_t child = 0;
    const int failure = spawn_into(&child, argv.items, ends[1]);
    close(ends[1]);
    AUTO(file) output = {0};
    struct error *const error = failure ? error_system(failure, "cannot run %s", words[0])
                                        : file_load_descriptor(&output, ends[0], words[0]);
    close(ends[0]);
    if (!failure)
        waitpid(child, NULL, 0);
    TRY(error);
    TRY_ALLOC(*answer = strndup(output.contents.data, output.contents.size));
    return NULL;
}

static const char *after(const char *text, const char *label)
{
    const char *const found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

static void set_target(struct link_job *job, const char *text)
{
    snprintf(job->target, sizeof(job->target), "%.*s", (int)strcspn(text, "\r\n"), text);
}

static void read_identity(struct link_job *job, const char *answer)
{
    const char *const release = after(answer, job->by_rustc ? "LLVM version: " : "clang version ");
    job->llvm = (unsigned)strtoul(release, NULL, 10);
    set_target(job, after(answer, job->by_rustc ? "\nhost: " : "\nTarget: "));
}

static bool fits(const char *word, const char *pattern)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static bool is_rustc(const char *path)
{
    return fits(basename(path), "@(rustc|rustc-[0-9]*|clippy-driver)");
}

struct error *compiler_identify(const char *compiler, struct link_job *job)
{
    AUTO_FREE char *answer = NULL;
    job->by_rustc = is_rustc(compiler);
    TRY(ask(&compiler, 1, 1, job->by_rustc ? "-vV" : "--version", &answer));
    read_identity(job, answer);
    return NULL;
}

static bool asks_clang_to_instrument(const struct compiler_call *call)
{
    for (size_t i = 1; i < call->expanded_count; i++)
        if (starts_with_one_of(call->expanded[i],
                               WORDS("-fprofile-generate", "-fprofile-instr-generate",
                                     "-fcs-profile-generate", "-fcreate-profile",
                                     "-forder-file-instrumentation", "-fmemory-profile",
                                     "--config")))
            return true;
    return false;
}

static struct error *clang_link_job(const struct compiler_call *call, struct link_job *job)
{
    if (!compiler_may_link(call->expanded, call->expanded_count) || !asks_clang_to_instrument(call))
        return NULL;
    AUTO_FREE char *answer = NULL;
    TRY(ask(call->words, call->count, compiler_options_end(call), "-###", &answer));
    read_identity(job, answer);
    job->profile = strstr(answer, "\"-u__llvm_profile_runtime\"");
    job->heap = strstr(answer, "/libclang_rt.memprof") && !strstr(answer, "memprof-preinit");
    job->gcov = has_word(call, WORDS("--coverage", "-coverage", "-fprofile-arcs"));
    job->is_static = has_word(call, WORDS("-static", "--static", "-static-pie"));
    return NULL;
}

/* The value if word `i` is this option, in any of the ways that rustc lets one write it. */
static const char *rustc_option(const struct compiler_call *call, size_t i, const char *name)
{
    if (!span_starts_with(span_of(call->expanded[i]), span_of(name)))
        return NULL;
    const char *const rest = call->expanded[i] + strlen(name);
    if (*rest == '\0')
        return i + 1 < call->expanded_count ? call->expanded[i + 1] : NULL;
    if (name[1] != '-')
        return rest;
    return *rest == '=' ? rest + 1 : NULL;
}

struct rustc_call {
    bool coverage, pgo;
    bool names_output, emits_link;
    bool names_type, linked_type;
    const char *target;
};

static void read_rustc_word(struct rustc_call *rustc, const struct compiler_call *call, size_t i)
{
    const char *value = rustc_option(call, i, "-C") ?: rustc_option(call, i, "--codegen");
    if (value && fits(value, "instrument[-_]coverage?(=*)"))
        rustc->coverage = !fits(value, "*=@(n|no|off|false|0)");
    rustc->pgo |= value && fits(value, "profile[-_]generate?(=*)");
    if ((value = rustc_option(call, i, "--emit"))) {
        rustc->names_output = true;
        rustc->emits_link |= fits(value, "?(*,)link?([,=]*)");
    }
    if ((value = rustc_option(call, i, "--crate-type"))) {
        rustc->names_type = true;
        rustc->linked_type |= fits(value, "*@(bin|dylib|proc-macro)*");
    }
    rustc->linked_type |= strcmp(call->expanded[i], "--test") == 0;
    rustc->target = rustc_option(call, i, "--target") ?: rustc->target;
}

static struct error *rustc_link_job(const struct compiler_call *call, const char *compiler,
                                    struct link_job *job)
{
    struct rustc_call rustc = {0};
    for (size_t i = 1; i < call->expanded_count; i++) {
        const char *const printed = rustc_option(call, i, "--print");
        if (printed && !starts_with_one_of(printed, WORDS("link-args", "native-static-libs")))
            return NULL;
        read_rustc_word(&rustc, call, i);
    }
    if (!(rustc.coverage || rustc.pgo) || (rustc.names_output && !rustc.emits_link) ||
        (rustc.names_type && !rustc.linked_type))
        return NULL;
    TRY(compiler_identify(compiler, job));
    if (rustc.target)
        set_target(job, rustc.target);
    job->profile = true;
    return NULL;
}

struct error *compiler_link_job(const struct compiler_call *call, struct link_job *job)
{
    /* Cargo puts a workspace's own wrapper between us and rustc. */
    for (size_t i = 0; i < 2 && i < call->count; i++)
        if (is_rustc(call->words[i]))
            return rustc_link_job(call, call->words[i], job);
    return clang_link_job(call, job);
}
