#include "jobs/pgo/static_names.h"

#include "base/hash.h"
#include "count/ops/edit.h"

#include <stdio.h>

/* As clang does it: up to `count` slashes go, with all that comes before them. */
static struct span strip_folders(struct span name, unsigned count)
{
    for (const char *slash; count && (slash = memchr(name.data, '/', name.size)); count--)
        name = span_from(name, (size_t)(slash - name.data) + 1);
    return name;
}

static unsigned greatest_depth(const struct profile *profile)
{
    unsigned greatest = 0;
    vector_for_each(function, &profile->functions) {
        unsigned depth = 0;
        for (size_t i = 0; i < function->name.size; i++)
            depth += function->name.data[i] == '/';
        greatest = MAX(greatest, depth);
    }
    return greatest;
}

/* A function that would share its counts if `count` folders were stripped, or NULL. */
static struct error *find_clash(const struct profile *profile, unsigned count,
                                const struct function **clash)
{
    AUTO(map) seen = {0};
    *clash = NULL;
    for (size_t i = 0; i < profile->functions.count && !*clash; i++) {
        const struct function *const function = &profile->functions.items[i];
        const uint64_t key = hash_span(strip_folders(function->name, count)) ^ function->hash;
        size_t other;
        if (!map_find(&seen, key, &other))
            TRY_ALLOC(map_add(&seen, key, i));
        else if (function_ran(function) || function_ran(&profile->functions.items[other]))
            *clash = function;
    }
    return NULL;
}

static bool is_absolute(const struct function *function)
{
    return span_starts_with(function->name, SPAN("/"));
}

/* `clash` is what keeps more folders from being stripped. */
static enum path_dependence dependence_of(const struct profile *profile,
                                          const struct function *clash)
{
    if (is_absolute(clash))
        return PATH_DEPTH_IN_OPTION;
    vector_for_each(function, &profile->functions)
        if (is_absolute(function))
            return PATH_IN_PROFILE;
    return PATH_INDEPENDENT;
}

static struct error *strip_names(struct profile *profile, unsigned count,
                                 const struct warnings *warnings)
{
    AUTO(symbols) symbols = {0};
    AUTO(remapping) remapping = {0};
    TRY(profile_names(profile, &symbols));
    vector_for_each(symbol, &symbols.list) {
        const struct span stripped = strip_folders(symbol->name, count);
        if (stripped.size < symbol->name.size)
            TRY(remapping_add(&remapping, symbol->md5, stripped));
    }
    return profile_remap(profile, &remapping, warnings);
}

struct error *static_names_shorten(struct static_names *names, struct profile *profile,
                                   const struct warnings *warnings)
{
    *names = (struct static_names){.llvm_option = "-static-func-full-module-prefix=false"};
    unsigned count = greatest_depth(profile);
    for (; count > 0; count--) {
        const struct function *clash;
        TRY(find_clash(profile, count, &clash));
        if (!clash)
            break;
        snprintf(names->llvm_option, sizeof(names->llvm_option),
                 "-static-func-strip-dirname-prefix=%u", count - 1);
        names->dependence = dependence_of(profile, clash);
    }
    return strip_names(profile, count, warnings);
}
