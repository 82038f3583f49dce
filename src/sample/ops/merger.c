#include "sample/ops/merger.h"

#include "base/lines.h"
#include "base/lock.h"
#include "sample/codec/codec.h"

/* May take the contents of `input`. */
static struct error *add_profile(struct sample_merger *merger, struct sample_profile *input,
                                 uint64_t weight, const char *path)
{
    HOLD_LOCK(&merger->lock);
    if (merger->first_path) {
        const char *const kind = sample_traits_conflict(merger->sum.traits, input->traits);
        if (kind)
            return error_new(ERROR_CONFLICT, "cannot merge %s with %s: only one of them is %s",
                             merger->first_path, path, kind);
    } else {
        merger->first_path = path;
        if (weight == 1) {
            merger->sum = TAKE(*input);
            return NULL;
        }
    }
    return sample_profile_add(&merger->sum, input, weight);
}

struct error *sample_merger_add(struct sample_merger *merger, const struct file *file,
                                uint64_t weight, const char *path)
{
    AUTO(sample_file) input = {0};
    TRY(error_context(sample_read(file->contents, &input.profile, &input.summary), "%s", path));
    TRY(file_check_size(file, path));
    return add_profile(merger, &input.profile, weight, path);
}

static const struct sample_name *remap(const void *remapping, struct sample_names *names,
                                       const struct sample_name *name)
{
    const struct symbol *const renamed = remapping_find(remapping, sample_name_md5(name));
    return renamed ? sample_name_of_text(names, renamed->name) : name;
}

struct error *sample_merger_finish(struct sample_merger *merger, const struct remapping *remapping,
                                   const struct warnings *warnings)
{
    if (remapping->new_names.count)
        TRY(sample_profile_rename(&merger->sum, remap, remapping));
    TRY(sample_profile_reveal_names(&merger->sum, &merger->sum.names));
    return sample_profile_normalize(&merger->sum, warnings);
}

void sample_merger_destroy(struct sample_merger *merger)
{
    sample_profile_destroy(&merger->sum);
}

struct error *sample_filter(struct sample_profile *profile, const struct name_filter *filter)
{
    AUTO(buffer) text = {0};
    size_t kept = 0;
    vector_for_each(function, &profile->functions) {
        const struct sample_name *const leaf = sample_context_leaf(function->context);
        text.size = 0;
        sample_print_context(&text, function->context);
        TRY(buffer_check(&text));
        const struct span name = buffer_contents(&text);
        if (leaf->is_md5 ? name_filter_keeps_md5(filter, name, leaf->key)
                         : name_filter_keeps(filter, name))
            profile->functions.items[kept++] = *function;
    }
    profile->functions.count = kept;
    return sample_profile_index(profile);
}

struct error *sample_load_symbols(struct sample_profile *profile, const char *path)
{
    AUTO(file) file = {0};
    struct lines lines;
    TRY(file_load(&file, path));
    TRY(error_context(lines_open(&lines, file.contents), "%s", path));
    for (struct span line; lines_next_content(&lines, &line);)
        TRY_ALLOC(sample_name_of_text(&profile->symbols, line));
    return NULL;
}
