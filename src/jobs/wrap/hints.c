#include "jobs/wrap/hints.h"

#include "base/installation.h"
#include "jobs/process.h"
#include "jobs/wrap/compiler.h"

#define JEMALLOC "libjemalloc.so.2"

enum {
    FIRST_RELEASE_THAT_CHANGES_HINTS = 19
};

/* Clang finds a profile's calls by the linkage name, the line and the column. */
static struct error *add_debug_info(struct compiler_call *call)
{
    const char *const level =
        call_find(call, "-g?(?(gdb|lldb)?([0-3])|dwarf?(-[2-5])|mlt|line-tables-only)");
    const bool has_none = !level || word_fits(level, "*0");
    if (has_none)
        TRY(call_add(call, WORDS("-gline-tables-only")));
    if (has_none || word_fits(level, "@(*1|-gmlt|-gline-tables-only)"))
        TRY(call_add(call, WORDS("-fdebug-info-for-profiling")));
    return NULL;
}

static struct error *add_compile_flags(struct compiler_call *call)
{
    TRY(add_debug_info(call));
    /* Also with LTO: once a call is inlined among destructors, LLVM can no longer hint it. */
    return call_add(call, WORDS("-mllvm", "-optimize-hot-cold-new"));
}

/* Only link-time optimization can clone a function that has both hot and cold callers. */
static struct error *add_lto_flags(struct compiler_call *call)
{
    struct link_job compiler = {0};
    TRY(compiler_identify(call, &compiler));
    /* Without this, a cold clone keeps the hint "ambiguous" that the compile gave its call. */
    if (compiler.llvm >= FIRST_RELEASE_THAT_CHANGES_HINTS)
        TRY(call_add(call, WORDS("-Wl,-plugin-opt=-optimize-existing-hot-cold-new")));
    return call_add(call, WORDS("-Wl,-plugin-opt=-optimize-hot-cold-new",
                                "-Wl,-plugin-opt=-supports-hot-cold-new",
                                "-Wl,-plugin-opt=-enable-memprof-context-disambiguation"));
}

static struct error *add_jemalloc(struct compiler_call *call, const struct warnings *warnings)
{
    /* The allocator is the choice of the program, and not of a library in it. */
    if (call_find(call, "@(-shared|-r|-fsanitize=*|*@(-l|lib)@(je|tc|mi)malloc*)"))
        return NULL;
    AUTO_FREE struct word_list argv = {0};
    AUTO_FREE char *plan = NULL;
    TRY(call_command(call, WORDS("-###"), &argv));
    TRY(process_capture(argv.items, CAPTURE_ERRORS, &plan, NULL));
    if (!strstr(plan, "\"-lstdc++\"") && !strstr(plan, "\"-lc++\""))
        return NULL;
    if (call_find(call, "@(-static|--static|-static-pie)")) {
        warning(warnings, "cold hints have no effect in a static program; leave out -static");
        return NULL;
    }
    AUTO_FREE char *path = NULL;
    argv.count = 0;
    TRY(call_command(call, WORDS("-print-file-name=" JEMALLOC), &argv));
    TRY(process_capture(argv.items, CAPTURE_OUTPUT, &path, NULL));
    if (path[0] == '/')
        return call_add(call, WORDS("-l:" JEMALLOC));
    warning(warnings, "cold hints have no effect without jemalloc; install " JEMALLOC);
    return NULL;
}

struct error *add_hint_flags(struct compiler_call *call, const struct warnings *warnings)
{
    if (!call_find(call, "-fmemory-profile-use=*"))
        return NULL;
    AUTO_FREE char *archive = NULL;
    struct error *const missing = installed_runtime("libprofmill_hints.a", &archive);
    if (missing) {
        warning(warnings,
                "no block gets a hint, since profmill was built without jemalloc's "
                "header: %s",
                missing->message);
        error_free(missing);
        return NULL;
    }
    /* A call may compile, link or do both, and a project may build with -Werror. */
    TRY(call_add(call, WORDS("--start-no-unused-arguments")));
    TRY(add_compile_flags(call));
    TRY(call_add(call, WORDS("--end-no-unused-arguments")));
    if (!clang_may_link(call))
        return NULL;
    if (call_is_on(call, "-f?(no-)lto?(=*)"))
        TRY(add_lto_flags(call));
    TRY(call_add(call, WORDS("-Xlinker", archive)));
    return add_jemalloc(call, warnings);
}
