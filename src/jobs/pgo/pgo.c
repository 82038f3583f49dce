#include "jobs/pgo/pgo.h"

#include "base/folder.h"
#include "jobs/merge/write.h"
#include "jobs/pgo/heap.h"
#include "jobs/pgo/steps.h"
#include "jobs/run/run.h"

#include <errno.h>

/* Two programs of a project may each have a main(), of which the profile fits one. */
#define MISMATCH_IS_NO_ERROR "-Wno-error=backend-plugin"

enum {
    FIRST_RELEASE_WITH_HINTS = 19
};

/* A build that used less of the counts has as good as missed the profile. */
static const double LEAST_USED_SHARE = 0.05;

static struct error *add_words(struct word_list *list, const char *const *words)
{
    for (; *words; words++)
        TRY_ALLOC(vector_push(list, *words));
    return NULL;
}

static struct error *build_plain(struct pgo_job *job)
{
    pgo_step(job, "building without a profile");
    AUTO(build_job) build = {0};
    TRY(pgo_build(job, &build, (struct build_options){.purpose = "by clang or rustc"}));
    const char *const prefix = arena_printf(&job->memory, "%s/plain-", job->folder);
    TRY_ALLOC(prefix);
    TRY(saved_build_make(&job->plain, &build.binaries, prefix));
    const struct measured_command command = {job->options.measure, job->log};
    TRY(pgo_keep_output(job, measure_check(command, &job->plain)));
    return pgo_end_pass(&build);
}

/* Adds the counts of all training commands to those that the job has. */
static struct error *train(struct pgo_job *job)
{
    const struct warnings *const warnings = job->options.warnings;
    const struct merge_options options = MERGE_DEFAULTS(warnings);
    AUTO(merge_job) merge = {0};
    TRY(merge_begin(&merge, &options));
    for (size_t i = 0; i < job->options.training_count; i++) {
        const char *script;
        TRY(pgo_training_script(job, i, &script));
        AUTO(run_job) run = {0};
        TRY(run_job_execute(&run, &(struct run_options){.argv = WORDS("sh", "-c", script),
                                                        .sink = run_sink_into(&merge),
                                                        .warnings = warnings}));
        TRY(pgo_check_training(job, i, run.child.status));
        struct error *const none = run_job_check_profiles(&run);
        if (none)
            return error_note(
                error_context(pgo_keep_output(job, none), "'%s'", job->options.trainings[i]),
                "the training must run a program that the build makes");
    }
    AUTO(merge_result) earlier = TAKE(job->profile);
    if (earlier.counts.functions.count)
        TRY(merge_add_profile(&merge, &earlier.counts, 1, "the first pass"));
    return merge_finish(&merge, &job->profile);
}

static struct error *check_compilers(const struct pgo_job *job, const struct build_job *build)
{
    if (build->optimized_compiles == 0)
        warning(job->options.warnings,
                "the build does not optimize, so a profile gains next to nothing; give it -O2, "
                "a release build type or --release");
    if (!build->clang_compiles && (job->options.context_sensitive || job->options.heap))
        return error_new(ERROR_USAGE, "--%s needs clang, but the build uses only rustc",
                         job->options.heap ? "heap" : "context-sensitive");
    if (job->options.heap && job->release < FIRST_RELEASE_WITH_HINTS)
        return error_new(ERROR_USAGE, "--heap needs clang %d or later, but the build uses %u",
                         FIRST_RELEASE_WITH_HINTS, job->release);
    return NULL;
}

static struct error *collect_counts(struct pgo_job *job)
{
    pgo_step(job, "building with instrumentation");
    AUTO(build_job) build = {0};
    TRY(pgo_build(job, &build,
                  (struct build_options){
                      .clang_flags = WORDS("-fprofile-generate", ASK_ANCESTORS),
                      .rustc_flags = WORDS("-Cprofile-generate", "-Clink-arg=" ASK_ANCESTORS),
                      .purpose = "with instrumentation",
                      .warnings = job->options.warnings}));
    TRY(build_job_release(&build, &job->release));
    TRY(check_compilers(job, &build));
    pgo_step(job, "training");
    TRY(train(job));
    TRY(static_names_shorten(&job->static_names, &job->profile.counts, job->options.warnings));
    TRY(pgo_end_pass(&build));
    job->uninstrumented_files = build.stale.count + build.by_gcc.count;
    return NULL;
}

static struct error *write_profile(struct pgo_job *job, const char *path)
{
    const struct merge_output output = {.release = release_find(job->release)};
    return merge_write(&job->profile, &output, path, job->options.warnings);
}

static struct error *collect_context_counts(struct pgo_job *job)
{
    pgo_step(job, "building with context-sensitive instrumentation");
    const char *const path = arena_printf(&job->memory, "%s/first.profdata", job->folder);
    const char *const use = arena_printf(&job->memory, "-fprofile-use=%s", path ?: "");
    TRY_ALLOC(path && use);
    TRY(write_profile(job, path));
    AUTO(build_job) build = {0};
    TRY(pgo_build(job, &build,
                  (struct build_options){
                      .clang_flags = WORDS(use, "-fcs-profile-generate", ASK_ANCESTORS, "-mllvm",
                                           job->static_names.llvm_option, MISMATCH_IS_NO_ERROR),
                      .purpose = "with instrumentation"}));
    pgo_step(job, "training again");
    TRY(train(job));
    return pgo_end_pass(&build);
}

/* Writes the profile, and sets the flags that use it. Compilers run in many folders. */
static struct error *offer_profile(struct pgo_job *job, const char *file)
{
    TRY(write_profile(job, file));
    AUTO_FREE char *path = realpath(file, NULL);
    if (!path)
        return error_system(errno, "%s", file);
    job->clang_flags.count = job->rustc_flags.count = 0;
    const char *const for_clang = arena_printf(&job->memory, "-fprofile-use=%s", path);
    const char *const for_rustc = arena_printf(&job->memory, "-Cprofile-use=%s", path);
    TRY_ALLOC(for_clang && for_rustc);
    TRY(add_words(&job->rustc_flags, WORDS(for_rustc)));
    /* A link has no use for -mllvm, and the project may build with -Werror. */
    TRY(add_words(&job->clang_flags, WORDS(for_clang, "-mllvm", job->static_names.llvm_option,
                                           MISMATCH_IS_NO_ERROR, "-Qunused-arguments")));
    return job->options.heap ? pgo_add_heap_flags(job, path) : NULL;
}

static struct error *with_more(const struct word_list *flags, const char *const *more,
                               struct word_list *all)
{
    vector_for_each(flag, flags)
        TRY_ALLOC(vector_push(all, *flag));
    TRY(add_words(all, more));
    TRY_ALLOC(vector_push(all, NULL));
    return NULL;
}

static struct error *prove(struct pgo_job *job, const struct build_job *build)
{
    const struct profile *const counts = &job->profile.counts;
    TRY(profile_usage_measure(&job->usage, counts, false, &build->messages));
    TRY(profile_usage_measure(&job->context_usage, counts, true, &build->messages));
    if (!build->clang_compiles)
        job->clang_flags.count = 0;
    if (!build->rustc_compiles)
        job->rustc_flags.count = 0;
    job->has_built = true;
    const struct profile_usage *const passes[] = {&job->usage, &job->context_usage};
    for (size_t i = 0; i < 1U + job->options.context_sensitive; i++)
        if (passes[i]->used <= LEAST_USED_SHARE * passes[i]->total)
            return error_note(
                error_new(ERROR_MISMATCH, "the build used next to none of the profile"),
                "it must compile the same code with the same flags each time, and the training "
                "must run that code");
    return NULL;
}

static struct error *measure(struct pgo_job *job, const struct build_job *build)
{
    pgo_step(job, "measuring");
    const char *const prefix = arena_printf(&job->memory, "%s/optimized-", job->folder);
    TRY_ALLOC(prefix);
    AUTO(saved_build) optimized = {0};
    TRY(saved_build_make(&optimized, &build->binaries, prefix));
    const struct measured_command command = {job->options.measure, job->log};
    return pgo_keep_output(
        job, measure_speedup(command, job->options.runs, &job->plain, &optimized, &job->speedup));
}

/* The job stays active, or a command such as `cargo run` would build the plain program again. */
static struct error *use_optimized_build(struct pgo_job *job, const struct build_job *build)
{
    TRY(prove(job, build));
    if (job->options.heap)
        TRY(pgo_check_hints(job, build));
    return job->options.measure ? measure(job, build) : NULL;
}

static struct error *first_error(struct error *first, struct error *second)
{
    if (first)
        error_free(second);
    return first ?: second;
}

static struct error *build_optimized(struct pgo_job *job)
{
    pgo_step(job, "building with the profile");
    /* A build that cleans up first may delete any profile in the project. */
    const char *const copy = arena_printf(&job->memory, "%s/last.profdata", job->folder);
    TRY_ALLOC(copy);
    TRY(offer_profile(job, copy));
    AUTO_FREE struct word_list clang = {0};
    AUTO_FREE struct word_list rustc = {0};
    TRY(with_more(&job->clang_flags, WORDS("-mllvm", USAGE_LLVM_OPTION), &clang));
    TRY(with_more(&job->rustc_flags, WORDS("-Cllvm-args=" USAGE_LLVM_OPTION), &rustc));
    struct build_options options = {.clang_flags = clang.items,
                                    .rustc_flags = rustc.items,
                                    .message_pattern = USAGE_MESSAGE_PATTERN,
                                    .purpose = "with the profile",
                                    .warnings = job->options.warnings};
    /* With LTO the linker applies the second pass. On one thread its messages do not mix. */
    const char *const *const lto =
        WORDS("-Wl,-plugin-opt=" USAGE_LLVM_OPTION ",-plugin-opt=jobs=1");
    if (job->options.context_sensitive)
        options.lto_flags = lto;
    AUTO(build_job) build = {0};
    struct error *const unbuilt = pgo_build(job, &build, options);
    /* The training is worth keeping even if the build has failed. */
    TRY(first_error(unbuilt, offer_profile(job, job->options.output)));
    struct error *const error = use_optimized_build(job, &build);
    return first_error(error, build_job_finish(&build));
}

static struct error *run_steps(struct pgo_job *job)
{
    if (job->options.measure)
        TRY(build_plain(job));
    TRY(collect_counts(job));
    if (job->options.context_sensitive)
        TRY(collect_context_counts(job));
    if (job->options.heap)
        TRY(pgo_collect_heap(job));
    return build_optimized(job);
}

struct error *pgo_run(struct pgo_job *job, const struct pgo_options *options)
{
    job->options = *options;
    job->step_count = 3 + (options->measure ? 2U : 0) + (options->context_sensitive ? 2U : 0) +
                      (options->heap ? 3U : 0);
    TRY(check_writable(options->output));
    TRY(folder_make_temporary("profmill-pgo", &job->folder));
    TRY_ALLOC(job->log = arena_printf(&job->memory, "%s/output", job->folder));
    struct error *const error = run_steps(job);
    return error_context(error, "step %u, %s", job->step, job->step_title);
}

void pgo_job_destroy(struct pgo_job *job)
{
    if (job->folder)
        folder_remove(job->folder);
    free(job->folder);
    profile_usage_destroy(&job->usage);
    profile_usage_destroy(&job->context_usage);
    vector_destroy(&job->clang_flags);
    vector_destroy(&job->rustc_flags);
    file_destroy(&job->failed_output);
    merge_result_destroy(&job->profile);
    heap_profile_destroy(&job->heap);
    hint_sites_destroy(&job->hints);
    saved_build_destroy(&job->plain);
    arena_destroy(&job->memory);
}
