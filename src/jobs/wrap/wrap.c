#include "jobs/wrap/wrap.h"

#include "jobs/wrap/hints.h"
#include "jobs/wrap/link_flags.h"

static struct error *add_clang_compile_flags(struct compiler_call *call)
{
    /* Most counts are differences of counters, so one lost update gives a count to dead code. */
    if (call_is_on(call, "-f?(no-)coverage-mapping") && !call_find(call, "-fprofile-update=*"))
        TRY(call_add(call, WORDS("-fprofile-update=atomic")));
    if (!call_is_on(call, "-f?(no-)memory-profile?(=*)"))
        return NULL;
    /* Without these, stacks lose frames and a site is credited to its caller. */
    if (!call_find(call, "-f?(no-)omit-frame-pointer"))
        TRY(call_add(call, WORDS("-fno-omit-frame-pointer")));
    if (!call_find(call, "-f?(no-)optimize-sibling-calls"))
        TRY(call_add(call, WORDS("-fno-optimize-sibling-calls")));
    return NULL;
}

/* Rustc makes coverage counters atomic by itself only from 1.72 on. */
static struct error *add_rustc_compile_flags(struct compiler_call *call)
{
    const struct rustc_call rustc = rustc_call_read(call);
    if (!rustc.coverage || !rustc.generates_code || call_find(call, "*-atomic-counter-update-*"))
        return NULL;
    return call_add(call, WORDS("-Cllvm-args=-instrprof-atomic-counter-update-all"));
}

static struct error *add_runtimes(struct compiler_call *call, struct link_job *job,
                                  const struct warnings *warnings)
{
    AUTO(link_flags) flags = {0};
    job->is_for_one_link = true;
    struct error *const error = link_flags_for(job, &flags);
    if (error && error->code == ERROR_UNSUPPORTED) {
        warning(warnings, "profmill wrap links LLVM's own runtime: %s", error->message);
        error_free(error);
        return NULL;
    }
    TRY(error);
    TRY_ALLOC(vector_push(&flags.words, NULL));
    return call_add(call, flags.words.items);
}

struct error *wrap_call(struct compiler_call *call, const struct warnings *warnings)
{
    if (call_find(call, "-cc1*"))
        return NULL;
    TRY(call->rustc ? add_rustc_compile_flags(call) : add_clang_compile_flags(call));
    TRY(add_hint_flags(call, warnings));
    struct link_job job = {0};
    /* A build may call wrap twice over, or have the result of `profmill flags` already. */
    if (!call_find(call, "*profmill_profile_v*"))
        TRY(compiler_link_job(call, &job));
    return job.profile || job.heap ? add_runtimes(call, &job, warnings) : NULL;
}

struct error *wrap_plain_rustc_link(struct compiler_call *call, const struct warnings *warnings)
{
    struct link_job job = {.profile = true};
    TRY(compiler_identify(call, &job));
    TRY(add_runtimes(call, &job, warnings));
    return call_add(call, WORDS("-Clink-arg=-u__llvm_profile_runtime"));
}
