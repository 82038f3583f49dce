/* Another checkout gives the same programs other build ids, but the same function names. */
#include "jobs/cov/binaries.h"

#include "object/object_file.h"

static int compare_md5s(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct error *read_names(struct cov_binary *binary, struct name_cache *cache)
{
    AUTO(object_file) file = {0};
    TRY(object_file_open(&file, binary->path));
    AUTO_FREE struct symbol_vector names = {0};
    const enum section_role roles[] = {SECTION_NAMES, SECTION_CORRELATED_NAMES};
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        struct span section;
        TRY(object_file_read(&file, roles[i], &section));
        TRY(error_context(name_section_list(cursor_of(section), cache, &names), "%s",
                          binary->path));
    }
    vector_for_each(name, &names)
        TRY_ALLOC(vector_push(&binary->name_md5s, name->md5));
    vector_sort(&binary->name_md5s, compare_md5s);
    return NULL;
}

static bool has_function(const struct cov_binary *binary, const struct function *function)
{
    return binary->name_md5s.count &&
           bsearch(&function->name_md5, binary->name_md5s.items, binary->name_md5s.count,
                   sizeof(uint64_t), compare_md5s);
}

static bool has_all_functions(const struct cov_binary *binary, const struct profile *profile)
{
    vector_for_each(function, &profile->functions)
        if (!has_function(binary, function))
            return false;
    return true;
}

static struct error *check_each_function(const struct cov_binaries *binaries,
                                         const struct binary_sum *sum)
{
    vector_for_each(function, &sum->profile.functions) {
        size_t i = 0;
        while (i < binaries->instrumented.count &&
               !has_function(&binaries->instrumented.items[i], function))
            i++;
        if (i == binaries->instrumented.count)
            return error_new(ERROR_MISMATCH, "%s: cannot find the binary in which %.*s ran",
                             sum->source, SPAN_ARGS(function->name));
    }
    return NULL;
}

struct error *cov_binaries_by_names(struct cov_binaries *binaries, const struct binary_sum *sum,
                                    const struct warnings *warnings, struct input_places *inputs)
{
    if (!binaries->has_read_names) {
        AUTO(name_cache) cache = {0};
        vector_for_each(binary, &binaries->instrumented)
            TRY(read_names(binary, &cache));
        binaries->has_read_names = true;
        warning_note(warnings,
                     "profiles such as %s lack the build ids of these binaries, and so go by "
                     "function name and hash",
                     sum->source);
    }
    /* The profile of a single binary belongs to one that has all the functions that ran. */
    if (sum->profile.binary_ids.count == 1)
        vector_for_each(binary, &binaries->instrumented)
            if (binary->has_mapping && has_all_functions(binary, &sum->profile))
                TRY_ALLOC(vector_push(inputs, binary->input));
    if (inputs->count)
        return NULL;
    for (size_t i = 0; i < binaries->inputs.count; i++)
        TRY_ALLOC(vector_push(inputs, i));
    return check_each_function(binaries, sum);
}
