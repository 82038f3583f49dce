/* Takes any bytes as a sample profile through every conversion, writer and report. */
#include "sample/ops/layout.h"
#include "sample/report/show.h"

enum {
    /* A small file can repeat long names and deep indentation often enough to fill memory. */
    INPUT_LIMIT = 16 * 1024
};

static const struct warnings silence;

static struct error *load(struct span contents, struct sample_file *file)
{
    TRY(sample_read(contents, &file->profile, &file->summary));
    return sample_profile_normalize(&file->profile, &silence);
}

/* Whatever the extensible writer accepts must come back with the same samples. */
static struct error *check_round_trip(const struct sample_profile *profile, bool compress)
{
    AUTO(buffer) bytes = {0};
    AUTO(sample_file) again = {0};
    TRY(sample_write(profile, &(struct sample_write_options){.compress = compress}, &silence,
                     &bytes));
    if (load(buffer_contents(&bytes), &again) ||
        again.profile.functions.count != profile->functions.count)
        abort();
    for (size_t i = 0; i < profile->functions.count; i++)
        if (sample_body_statistics(again.profile.functions.items[i].body, 0).sum !=
            sample_body_statistics(profile->functions.items[i].body, 0).sum)
            abort();
    return NULL;
}

static struct error *report(struct sample_file *base, struct sample_file *test)
{
    AUTO(buffer) out = {0};
    AUTO(sample_overlap) overlap = {0};
    TRY(sample_show_functions(&base->profile, &out));
    TRY(sample_show_json(&base->profile, &out));
    TRY(sample_show_hot_functions(base, 0, &out));
    TRY(sample_overlap_measure((struct sample_file *[]){base, test},
                               &(struct sample_overlap_options){0}, &overlap));
    return sample_show_overlap(&overlap, (const char *[]){"base", "test"}, &out);
}

static struct error *convert(struct sample_profile *profile, size_t choice)
{
    const struct sample_cold_options cold = {choice & 4, choice & 8, 1 + choice / 16 % 2, 100};
    TRY(sample_reduce_cold(profile, &cold, &silence));
    TRY(choice & 1 ? sample_flatten(profile, &silence)
                   : sample_nest(profile, choice & 2, &silence));
    const struct sample_write_options options = {
        .encoding = (enum sample_encoding)(choice % 3),
        .split = choice % 5 == 0,
        .size_limit = 600,
    };
    AUTO(buffer) bytes = {0};
    return sample_write(profile, &options, &silence, &bytes);
}

static struct error *exercise(struct span contents)
{
    AUTO(sample_file) base = {0};
    AUTO(sample_file) sum = {0};
    TRY(load(contents, &base));
    TRY(check_round_trip(&base.profile, contents.size % 16 == 0));
    TRY(sample_profile_add(&sum.profile, &base.profile, 1));
    TRY(sample_profile_add(&sum.profile, &base.profile, 3));
    TRY(sample_profile_normalize(&sum.profile, &silence));
    TRY(report(&base, &sum));
    return convert(&sum.profile, contents.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= INPUT_LIMIT)
        error_free(exercise((struct span){(const char *)data, size}));
    return 0;
}
