#include "count/ops/correlate_match.h"

#include "base/lock.h"

#include <inttypes.h>

static uint64_t raw_counter_bytes(const struct raw_binary *raw)
{
    return raw->view.header.counter_count * raw_counter_size(raw->view.variant);
}

/* On Windows the counters start after a marker byte, and a raw profile rounds them up to words. */
static bool has_counter_bytes(enum object_format format, uint64_t size,
                              const struct raw_binary *raw)
{
    const uint64_t unit = format == OBJECT_COFF ? raw_counter_size(raw->view.variant) : 1;
    return align_up(size, unit) == raw_counter_bytes(raw);
}

static struct span raw_build_id(const struct raw_binary *raw)
{
    return raw->profile.binary_ids.count ? raw->profile.binary_ids.items[0] : SPAN("");
}

static bool explains_all(const struct raw_binary *raw, const struct probe_table *table)
{
    uint64_t claimed = raw->claimed + (table->counter_skew > 0);
    vector_for_each(probe, &table->probes)
        claimed += (uint64_t)probe->counter_count + probe->bitmap_size;
    return claimed >= raw->view.header.counter_count + raw->view.header.bitmap_size;
}

/* Even equal build ids prove little where a build has fixed the id. */
static struct error *check_fit(const struct raw_binary *raw, struct probe_table *table,
                               const struct object_file *file)
{
    table->counter_size = raw_counter_size(raw->view.variant);
    TRY(probe_table_begin(table, file));
    if (has_counter_bytes(file->format,
                          table->counters.size +
                              (raw->view.header.record_count ? 0 : table->counter_skew),
                          raw) &&
        table->bitmap.size == raw->view.header.bitmap_size &&
        file->pointer_size == raw->view.layout.pointer_size &&
        file->big_endian == raw->view.layout.big_endian)
        return NULL;
    return error_note(error_new(ERROR_MISMATCH,
                                "does not fit %s: it has %" PRIu64 " bytes of counters and %" PRIu64
                                " of bitmaps from a %u-bit program, the binary %" PRIu64
                                " and %" PRIu64 " for a %u-bit one",
                                file->path, raw_counter_bytes(raw), raw->view.header.bitmap_size,
                                raw->view.layout.pointer_size * 8, table->counters.size,
                                table->bitmap.size, file->pointer_size * 8),
                      "pass the very binary that wrote the profile");
}

static struct error *read_sections(const struct match_request *request, const struct binary *binary,
                                   struct probe_table *table)
{
    AUTO(object_file) file = {0};
    TRY(binary_set_open(&request->correlator->binaries, binary, unloaded_probe_sections.records,
                        &file));
    if (!file.format)
        return NULL;
    TRY(check_fit(request->raw, table, &file));
    return probes_from_sections(table, &file, &unloaded_probe_sections,
                                request->raw->view.layout.version);
}

static struct error *read_debug_info(const struct match_request *request,
                                     const struct binary *binary, struct probe_table *table)
{
    AUTO(object_file) file = {0};
    TRY(binary_set_open(&request->correlator->binaries, binary, SECTION_DEBUG_INFO, &file));
    if (!file.format)
        return NULL;
    TRY(check_fit(request->raw, table, &file));
    const struct dwarf_probe_options options = {.max_warnings = request->correlator->max_warnings,
                                                .warnings = request->warnings,
                                                .search = request->correlator->binaries.search};
    return probes_from_dwarf(table, &file, &options);
}

/* Leaves the table without probes if no file of this build has any. One program may use both kinds.
 */
static struct error *read_probes(const struct match_request *request, const struct binary *binary,
                                 struct probe_table *table)
{
    const struct correlation_kinds kinds = request->correlator->kinds;
    table->names = request->names;
    if (kinds.sections)
        TRY(read_sections(request, binary, table));
    if (kinds.debug_info && !explains_all(request->raw, table))
        TRY(read_debug_info(request, binary, table));
    return NULL;
}

static struct error *lacks_probes(struct correlation_kinds kinds, const struct binary *binary)
{
    static const char way_out[] = "pass the unstripped binary or its debug file, or find that with "
                                  "--debug-file-directory or --debuginfod";
    if (!kinds.sections && binary->format != OBJECT_ELF)
        return binary_lacks_debug_info(binary);
    if (!kinds.sections)
        return error_note(error_new(ERROR_MISMATCH,
                                    "%s has no debug info: it was stripped, or built without -g",
                                    binary->path),
                          "%s; for -profile-correlate=binary, use --binary-file", way_out);
    return error_note(
        error_new(
            ERROR_MISMATCH,
            "%s has no %ssection %s: it was stripped, or built without -profile-correlate=binary",
            binary->path, kinds.debug_info ? "debug info and no " : "",
            object_section_name(binary->format, SECTION_CORRELATED_RECORDS)),
        "%s%s", way_out,
        kinds.debug_info ? "" : "; for -profile-correlate=debug-info, use --debug-info");
}

static struct error *match_by_id(const struct match_request *request, struct span id,
                                 struct probe_table *table)
{
    const struct binary_set *const set = &request->correlator->binaries;
    const struct binary *const member = binary_set_find(set, id);
    if (!member && !debug_search_was_requested(&set->search))
        return NULL;
    TRY(read_probes(request, member ?: &(struct binary){.build_id = id}, table));
    return member && !table->probes.count ? lacks_probes(request->correlator->kinds, member) : NULL;
}

static struct error *measure_binaries(struct correlator *correlator)
{
    HOLD_LOCK(&correlator->lock);
    while (correlator->counter_sizes.count < correlator->binaries.binaries.count) {
        AUTO(object_file) file = {0};
        TRY(object_file_open(
            &file, correlator->binaries.binaries.items[correlator->counter_sizes.count].path));
        TRY_ALLOC(vector_push(&correlator->counter_sizes,
                              object_file_section(&file, SECTION_COUNTERS).size));
    }
    return NULL;
}

static bool probes_agree(const struct probe_table *a, const struct probe_table *b)
{
    for (size_t i = 0; i < MIN(a->probes.count, b->probes.count); i++) {
        const struct raw_function *const x = &a->probes.items[i], *const y = &b->probes.items[i];
        if (x->symbol.md5 != y->symbol.md5 || x->hash != y->hash ||
            x->counter_offset != y->counter_offset)
            return false;
    }
    return a->probes.count == b->probes.count;
}

/* A folder holds all sorts, but a binary that the user has named must be fit for use. */
static struct error *try_candidate(const struct match_request *request, const struct binary *binary,
                                   struct probe_table *chosen)
{
    AUTO(probe_table) table = {0};
    struct error *const error = read_probes(request, binary, &table);
    if (error && (binary->named || error->code != ERROR_MISMATCH))
        return error;
    const bool has_probes = !error && table.probes.count;
    error_free(error);
    if (!has_probes)
        return binary->named ? lacks_probes(request->correlator->kinds, binary) : NULL;
    if (!chosen->probes.count)
        *chosen = TAKE(table);
    else if (!probes_agree(chosen, &table))
        return error_note(error_new(ERROR_MISMATCH,
                                    "fits both %s and %s, and no build id tells which",
                                    chosen->path, table.path),
                          "link with -Wl,--build-id, or merge each binary's profiles on their own");
    return NULL;
}

/* Among the binaries with a build id, or among those without. */
static struct error *match_by_size(const struct match_request *request, bool with_id,
                                   struct probe_table *table)
{
    struct correlator *const correlator = request->correlator;
    for (size_t i = 0; i < correlator->binaries.binaries.count; i++) {
        const struct binary *const binary = &correlator->binaries.binaries.items[i];
        if ((binary->build_id.size > 0) != with_id)
            continue;
        TRY(measure_binaries(correlator));
        const bool is_only_choice = binary->named && correlator->binaries.binaries.count == 1;
        if (is_only_choice ||
            has_counter_bytes(binary->format, correlator->counter_sizes.items[i], request->raw))
            TRY(try_candidate(request, binary, table));
    }
    if (table->probes.count)
        warning(request->warnings,
                "%s: matched by the size of its counters alone, as %s has no build id; another "
                "program with as many counters would pass too, so link with -Wl,--build-id",
                table->path, with_id ? "the profile" : "it");
    return NULL;
}

static struct error *no_match(const struct match_request *request)
{
    const struct binary_set *const set = &request->correlator->binaries;
    const struct span id = raw_build_id(request->raw);
    AUTO(buffer) text = {0};
    if (id.size)
        buffer_printf(&text, "comes from a binary with build id %s", build_id_text(id).text);
    else
        buffer_printf(&text,
                      "comes from a binary with no build id and %" PRIu64 " bytes of counters",
                      raw_counter_bytes(request->raw));
    if (id.size && debug_search_was_requested(&set->search))
        buffer_text(&text, ", which the search for debug files has not found");
    if (set->binaries.count) {
        buffer_text(&text, id.size ? ", but " : ", and none given fits: ");
        binary_set_describe(set, &text);
    }
    TRY(buffer_check(&text));
    return error_note(
        error_new(ERROR_MISMATCH, "%.*s", SPAN_ARGS(buffer_contents(&text))),
        "pass the very binary that wrote the profile, and its instrumented libraries, "
        "with --debug-info or --binary-file");
}

struct error *correlate_match(const struct match_request *request, struct probe_table *table)
{
    vector_for_each(id, &request->raw->profile.binary_ids)
        if (!table->probes.count)
            TRY(match_by_id(request, *id, table));
    if (!table->probes.count)
        TRY(match_by_size(request, false, table));
    /* The id may have been stripped from the program that ran, and not from its debug file. */
    if (!table->probes.count && !raw_build_id(request->raw).size)
        TRY(match_by_size(request, true, table));
    return table->probes.count ? NULL : no_match(request);
}
