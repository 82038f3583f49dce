#include "common/file_kind.h"
#include "common/indexed_header.h"
#include "count/codec/binary_ids.h"
#include "count/codec/profile_read.h"
#include "count/codec/raw_part.h"
#include "jobs/check/check.h"

#include <inttypes.h>

static void describe_variant(struct finding *finding, uint64_t variant)
{
    static const struct {
        uint64_t bit;
        const char *text;
    } traits[] = {
        {VARIANT_CONTEXT_SENSITIVE, ", context-sensitive"},
        {VARIANT_BYTE_COVERAGE, ", single-byte coverage"},
        {VARIANT_ENTRY_ONLY, ", function entries only"},
        {VARIANT_TEMPORAL, ", temporal"},
    };
    buffer_text(&finding->nature, variant & VARIANT_IR ? ", IR level" : ", front end");
    for (size_t i = 0; i < ARRAY_SIZE(traits); i++)
        if (variant & traits[i].bit)
            buffer_text(&finding->nature, traits[i].text);
}

/* Returns 0 if the file ends before it. */
static unsigned describe_version(struct finding *finding, const char *kind, struct span contents)
{
    const unsigned version = file_format_version(contents);
    buffer_text(&finding->nature, kind);
    if (version)
        buffer_printf(&finding->nature, ", version %u", version);
    return version;
}

static struct error *add_raw_ids(struct finding *finding, const struct raw_view *view)
{
    if (!view->header.magic || view->binary_ids.size < view->header.binary_ids_size)
        return NULL;
    AUTO(profile) holder = {0};
    TRY(binary_ids_read(raw_view_cursor(view, view->binary_ids), &holder));
    vector_for_each(id, &holder.binary_ids)
        finding_add_id(finding, *id);
    return NULL;
}

static struct error *describe_raw_parts(struct span contents, struct finding *finding)
{
    struct cursor in = cursor_of(contents);
    size_t profiles = 0, functions = 0;
    bool is_lightweight = false;
    do {
        struct raw_part part;
        struct error *const error = raw_part_take(&in, &part);
        const struct raw_header *const header = &part.view.header;
        if (profiles++ == 0 && header->magic)
            describe_variant(finding, part.view.variant);
        if (error) {
            error_free(add_raw_ids(finding, &part.view));
            return profiles > 1
                       ? error_context(error, "profile %zu, from byte %zu", profiles, part.start)
                       : error;
        }
        TRY(add_raw_ids(finding, &part.view));
        functions += header->record_count;
        is_lightweight |= header->counter_count && !header->record_count;
    } while (raw_skip_padding(&in));
    if (profiles > 1)
        finding_add_count(finding, profiles, "profile");
    if (functions || !is_lightweight)
        finding_add_count(finding, functions, "function");
    buffer_text(&finding->nature, is_lightweight ? ", lightweight (needs its binary)" : "");
    return NULL;
}

struct error *check_raw(const struct checker *checker, struct span contents, const char *path,
                        struct finding *finding)
{
    finding->readers = readers_of_raw(describe_version(finding, "raw count profile", contents));
    TRY(describe_raw_parts(contents, finding));
    struct error *const error = merge_add_memory(checker->job, contents, 1, path);
    if (!error || checker->sums)
        return error;
    /* The merger finds a conflict only in a file that is whole. */
    if (error->code != ERROR_CONFLICT && (error->code != ERROR_MISMATCH || checker->has_binaries))
        return error;
    error_free(error);
    return NULL;
}

static uint64_t largest_count(const struct function *function)
{
    uint64_t largest = function_is_pseudo(function) ? 0 : function_max_count(function);
    for (size_t i = 0; i < function_site_count(function); i++)
        for (uint32_t j = 0; j < function->sites[i].count; j++)
            largest = MAX(largest, function->sites[i].items[j].count);
    return largest;
}

static void look_for_excess(const struct profile *profile, struct finding *finding)
{
    const struct function *worst = NULL;
    uint64_t largest = 0;
    size_t count = 0;
    vector_for_each(function, &profile->functions) {
        const uint64_t own = largest_count(function);
        count += own > RAW_COUNT_PLAUSIBLE;
        if (own > largest)
            worst = function;
        largest = MAX(largest, own);
    }
    if (!worst || count == 0)
        return;
    finding->verdict = VERDICT_IMPLAUSIBLE;
    finding->problem = error_note(
        error_new(ERROR_MALFORMED,
                  "%zu function%s counted past 2^56; %.*s has the largest count, %" PRIu64, count,
                  plural(count), SPAN_ARGS(worst->name), largest),
        "a program overwrote its counters, or a merge had huge weights; a compiler would take all "
        "else for cold");
}

static uint64_t total_by_pass(const struct profile *profile, bool context_sensitive)
{
    uint64_t total = 0;
    vector_for_each(function, &profile->functions)
        if (!!(function->hash & HASH_CONTEXT_SENSITIVE) == context_sensitive &&
            !function_is_pseudo(function))
            total = saturating_add(total, function_total(function));
    return total;
}

/*
 * The stored total is the one thing in the format that a changed counter contradicts. LLVM's leaves
 * out each front-end function whose hash happens to have the bit of the second IR pass.
 */
static struct error *check_summary(struct cursor *in, const struct profile *profile,
                                   bool context_sensitive)
{
    const size_t offset = in->offset;
    const uint64_t field_count = cursor_u64(in), entry_count = cursor_u64(in);
    const struct span fields = cursor_take_array(in, field_count, 8);
    cursor_take_array(in, entry_count, 3 * sizeof(uint64_t));
    if (fields.size / 8 <= INDEXED_SUMMARY_TOTAL)
        return NULL;
    const uint64_t stored = load_u64(fields.data + INDEXED_SUMMARY_TOTAL * sizeof(uint64_t));
    const uint64_t of_pass = total_by_pass(profile, context_sensitive);
    const uint64_t total = profile->variant & VARIANT_CONTEXT_SENSITIVE
                               ? of_pass
                               : saturating_add(of_pass, total_by_pass(profile, true));
    if (stored == total || stored == of_pass || total == UINT64_MAX)
        return NULL;
    return malformed_at(
        offset, "the summary has a total of %" PRIu64 ", but the counters add up to %" PRIu64,
        stored, total);
}

static struct error *check_summaries(struct span contents, const struct profile *profile)
{
    struct cursor in = cursor_of(contents);
    struct indexed_header header;
    TRY(indexed_header_take(&in, &header));
    if (!indexed_has(header.version, INDEXED_SUMMARY))
        return NULL;
    TRY(check_summary(&in, profile, false));
    return profile->variant & VARIANT_CONTEXT_SENSITIVE ? check_summary(&in, profile, true) : NULL;
}

static void describe_profile(const struct profile *profile, struct finding *finding)
{
    if (profile->functions.count)
        describe_variant(finding, profile->variant);
    finding_add_count(finding, profile->functions.count, "function");
    vector_for_each(id, &profile->binary_ids)
        finding_add_id(finding, *id);
    look_for_excess(profile, finding);
}

struct error *check_indexed(const struct checker *checker, struct span contents, const char *path,
                            struct finding *finding)
{
    finding->readers = readers_of_indexed(describe_version(finding, "indexed profile", contents),
                                          file_version_word(contents) & VARIANT_MASK);
    AUTO(profile) profile = {0};
    TRY(profile_read(contents, &profile));
    describe_profile(&profile, finding);
    if (finding->verdict == VERDICT_WHOLE)
        TRY(check_summaries(contents, &profile));
    if (profile.variant & VARIANT_HEAP)
        TRY(check_heap_section(contents, finding));
    return checker->sums ? merge_add_profile(checker->job, &profile, 1, path) : NULL;
}

struct error *check_count_text(const struct checker *checker, struct span contents,
                               const char *path, struct finding *finding)
{
    buffer_text(&finding->nature, "count profile in text");
    AUTO(profile) profile = {0};
    TRY(text_read(contents, &profile));
    describe_profile(&profile, finding);
    bool has_bitmaps = false, has_vtables = false;
    vector_for_each(function, &profile.functions) {
        has_bitmaps |= function->bitmap_size > 0;
        has_vtables |= function->site_counts[VALUE_VTABLE] > 0;
    }
    finding->readers = readers_of_text(profile.variant, has_bitmaps, has_vtables);
    return checker->sums ? merge_add_profile(checker->job, &profile, 1, path) : NULL;
}
