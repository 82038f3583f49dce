/*
 * Clang's rules for what it links are many and change, so clang itself is asked, with -###. Rustc's
 * are few, and it has no such option.
 */
#include "jobs/wrap/compiler.h"

#include "jobs/process.h"

#include <stdio.h>
#include <unistd.h>

bool clang_may_link(const struct compiler_call *call)
{
    return !call_find(call, "-@(c|S|E|M|MM|fsyntax-only|-precompile|-analyze)");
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

struct error *compiler_identify(const struct compiler_call *call, struct link_job *job)
{
    AUTO_FREE char *answer = NULL;
    job->by_rustc = call->rustc;
    TRY(process_capture(call->rustc ? WORDS(call->rustc, "-vV")
                                    : WORDS(call->words.items[0], "--version"),
                        CAPTURE_OUTPUT, &answer, NULL));
    read_identity(job, answer);
    return NULL;
}

/* Notes what the job needs of one word in the commands that clang would run. */
static void read_planned_word(struct link_job *job, const char *word)
{
    static const char *const libraries[] = {"-lpthread", "-lrt", "-lm", "-ldl", "-lresolv"};
    job->profile |= strcmp(word, "-u__llvm_profile_runtime") == 0;
    /* Any object may have been built with --coverage, so the archive stays if it is installed. */
    job->gcov |= word_fits(word, "*/libclang_rt.profile*.a") && access(word, R_OK) == 0;
    /* With -shared-libsan, the program and its libraries share LLVM's own runtime. */
    job->heap |= word_fits(word, "*/libclang_rt.memprof?(-@(x86_64|aarch64)).a");
    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
        const char **slot = job->heap_libraries;
        while (*slot && *slot != libraries[i])
            slot++;
        if (strcmp(word, libraries[i]) == 0)
            *slot = libraries[i];
    }
}

static struct error *clang_link_job(const struct compiler_call *call, struct link_job *job)
{
    if (!clang_may_link(call) ||
        !call_find(call, "-@(fprofile-generate|fprofile-instr-generate|fcs-profile-generate|"
                         "fcreate-profile|forder-file-instrumentation|fmemory-profile|-config)*"))
        return NULL;
    AUTO_FREE struct word_list argv = {0};
    AUTO_FREE char *answer = NULL;
    TRY(call_command(call, WORDS("-###"), &argv));
    TRY(process_capture(argv.items, CAPTURE_OUTPUT | CAPTURE_ERRORS, &answer, NULL));
    read_identity(job, answer);
    job->is_dynamic_program = strstr(answer, "\"-dynamic-linker\"");
    job->is_library = strstr(answer, "\"-shared\"");
    job->has_sysroot = strstr(answer, "\"--sysroot=");
    job->lacks_libc = !strstr(answer, "\"-lc\"");
    for (char *rest = answer, *word; (word = strsep(&rest, "\""));)
        read_planned_word(job, word);
    job->is_static = call_find(call, "@(-static|--static|-static-pie)");
    return NULL;
}

struct rustc_call rustc_call_read(const struct compiler_call *call)
{
    struct rustc_call rustc = {0};
    bool names_output = false, emits_link = false, emits_object = false;
    bool names_type = false, linked_type = call_find(call, "--test");
    bool only_answers =
        call->expanded.count < 2 || call_find(call, "@(-V|-vV|-Vv|--version|-h|--help|--explain*)");
    for (size_t i = 1; i < call->expanded.count; i++) {
        const char *value = call_value_at(call, i, "-C") ?: call_value_at(call, i, "--codegen");
        if (value && word_fits(value, "instrument[-_]coverage?(=*)"))
            rustc.coverage = !word_fits(value, "*=@(n|no|off|false|0)");
        rustc.pgo |= value && word_fits(value, "profile[-_]generate?(=*)");
        if ((value = call_value_at(call, i, "--emit"))) {
            names_output = true;
            emits_link |= word_fits(value, "?(*,)link?([,=]*)");
            emits_object |= word_fits(value, "?(*,)obj?([,=]*)");
        }
        if ((value = call_value_at(call, i, "--crate-type"))) {
            names_type = true;
            linked_type |= word_fits(value, "*@(bin|dylib|proc-macro)*");
        }
        if ((value = call_value_at(call, i, "--print")))
            only_answers |= !word_fits(value, "@(link-args|native-static-libs)*");
    }
    emits_link |= !names_output;
    rustc.generates_code = !only_answers && (emits_link || emits_object);
    rustc.links = !only_answers && emits_link && (linked_type || !names_type);
    return rustc;
}

static struct error *rustc_link_job(const struct compiler_call *call, struct link_job *job)
{
    const struct rustc_call rustc = rustc_call_read(call);
    if (!rustc.links || !(rustc.coverage || rustc.pgo))
        return NULL;
    TRY(compiler_identify(call, job));
    const char *const target = call_value(call, "--target");
    if (target)
        set_target(job, target);
    job->is_static = call_find(call, "*@(+crt-static|link-arg*-static)*");
    job->has_sysroot = call_find(call, "*@(linker=|link-arg*--sysroot)*");
    job->profile = true;
    return NULL;
}

struct error *compiler_link_job(const struct compiler_call *call, struct link_job *job)
{
    return call->rustc ? rustc_link_job(call, job) : clang_link_job(call, job);
}
