/* The steps of C and C++ tools: clang gets the flags; of gcc and ar the job only takes note. */
#include "jobs/build/step_internal.h"
#include "jobs/wrap/compiler.h"

#include <unistd.h>

#define SOURCE "[!-]*.@(c|i|C|cc|cp|cpp|CPP|cxx|c++|ii|cppm|ixx|m|mm)"
#define LINKED "[!-]*.@(o|obj|a|so|so.+([0-9.]))"
#define PROBE_PATH "*@(CMakeFiles/@(CMakeScratch|CMakeTmp|*/CompilerId)|meson-private)*"

/*
 * Whether a build system is only testing the compiler. It must see the plain one: CMake would
 * store our runtime as a library that every link needs.
 */
static bool is_probe(const struct compiler_call *call)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    return (here && word_fits(here, PROBE_PATH)) || call_find(call, PROBE_PATH) ||
           call_find(call, "?(*/)conftest*([0-9]).*");
}

static bool generates_code(const struct compiler_call *call)
{
    return call_find(call, "@([!-]*|-)") &&
           !call_find(call, "-@(E|M|MM|fsyntax-only|###|cc1*|-version|-help|?(-)print-*|dump*)") &&
           !is_probe(call);
}

static bool compiles(const struct compiler_call *call)
{
    return call_find(call, SOURCE) || call_find(call, "-x?(c*|objective-c*)");
}

/* Code for a kernel's BPF or for bare metal has nowhere to put a profile. */
static bool is_for_linux(const struct compiler_call *call)
{
    const char *const target = call_value(call, "--target") ?: call_value(call, "-target");
    return !target || strstr(target, "linux");
}

static const char *named_output(const struct compiler_call *call)
{
    return call_value(call, "-o") ?: call_value(call, "--output");
}

static void log_inputs(struct step *step)
{
    vector_for_each(word, &step->call.expanded)
        if (word_fits(*word, LINKED))
            step_log_file(step, LOG_INPUT, *word);
}

/* The file that the linker takes for -lNAME, if it lies in a folder that the call names. */
static struct error *log_library(struct step *step, const char *name)
{
    struct compiler_call *const call = &step->call;
    const char *const *endings = WORDS(".so", ".a");
    if (call_find(call, "@(-static|--static|-static-pie)"))
        endings++;
    for (size_t i = 1; i < call->expanded.count; i++) {
        const char *const folder = call_value_at(call, i, "-L");
        for (const char *const *ending = endings; folder && *ending; ending++) {
            const char *const path =
                *name == ':' ? arena_printf(&call->memory, "%s/%s", folder, name + 1)
                             : arena_printf(&call->memory, "%s/lib%s%s", folder, name, *ending);
            TRY_ALLOC(path);
            if (access(path, F_OK) == 0) {
                step_log_file(step, LOG_INPUT, path);
                return NULL;
            }
        }
    }
    return NULL;
}

static struct error *log_libraries(struct step *step)
{
    for (size_t i = 1; i < step->call.expanded.count; i++) {
        const char *const name = call_value_at(&step->call, i, "-l");
        if (name)
            TRY(log_library(step, name));
    }
    return NULL;
}

static struct error *log_objects(struct step *step)
{
    const char *const output = named_output(&step->call);
    if (output) {
        step_log_file(step, LOG_OBJECT, output);
        return NULL;
    }
    vector_for_each(word, &step->call.expanded) {
        if (!word_fits(*word, SOURCE))
            continue;
        AUTO_FREE char *object = strdup(basename(*word));
        TRY_ALLOC(object);
        memcpy(strrchr(object, '.'), ".o", sizeof(".o"));
        step_log_file(step, LOG_OBJECT, object);
    }
    return NULL;
}

/*
 * clang names a static function after its file's last part. So a/util.c and b/util.c may each have
 * a "util.c:helper", and the linker would keep only one of their coverage mappings.
 */
static struct error *name_by_path(struct step *step)
{
    const char *const root = step_setting(step, SETTING_SOURCE_ROOT);
    size_t sources = 0;
    vector_for_each(word, &step->call.expanded)
        sources += word_fits(*word, SOURCE);
    if (!root || sources != 1)
        return NULL;
    AUTO_FREE char *real = realpath(call_find(&step->call, SOURCE), NULL);
    if (!real || !span_starts_with(span_of(real), span_of(root)))
        return NULL;
    return call_add(&step->call,
                    WORDS("-Xclang", "-main-file-name", "-Xclang", real + strlen(root)));
}

struct error *step_clang(struct step *step)
{
    struct compiler_call *const call = &step->call;
    const bool has_source = compiles(call);
    /* A partial link would take in a runtime of its own. */
    if (!generates_code(call) || !is_for_linux(call) || call_find(call, "-r"))
        return step_run_unchanged(step);
    const bool links = clang_may_link(call);
    if (!links && !has_source)
        return step_run_unchanged(step);

    TRY(step_add_flags(step, SETTING_CLANG_FLAG));
    TRY(name_by_path(step));
    /* Each call gets all the flags, and a project may build with -Werror. */
    TRY(call_add(call, WORDS("-Qunused-arguments")));
    if (links)
        TRY(call_add(call, WORDS("-Wl,--build-id")));
    if (links && call_is_on(call, "-f?(no-)lto?(=*)"))
        TRY(step_add_flags(step, SETTING_LTO_FLAG));
    TRY(step_run_wrapped(step));

    if (has_source)
        entry_write(&step->log, LOG_CLANG_COMPILE, SPAN(""));
    if (has_source && !word_fits(call_find(call, "-O*") ?: "-O0", "-O0"))
        entry_write(&step->log, LOG_OPTIMIZED, SPAN(""));
    if (!links)
        return log_objects(step);
    step_log_file(step, LOG_BINARY, named_output(call) ?: "a.out");
    if (call_find(call, "-flto=thin"))
        entry_write(&step->log, LOG_THIN_LTO, SPAN(""));
    log_inputs(step);
    return log_libraries(step);
}

struct error *step_gcc(struct step *step)
{
    const struct compiler_call *const call = &step->call;
    TRY(step_run_unchanged(step));
    if (generates_code(call) && (compiles(call) || clang_may_link(call)))
        step_log_file(step, LOG_GCC_OUTPUT,
                      named_output(call) ?: call_find(call, SOURCE) ?: "a.out");
    return NULL;
}

struct error *step_ar(struct step *step)
{
    TRY(step_run_unchanged(step));
    if (!is_probe(&step->call))
        log_inputs(step);
    return NULL;
}
