/* Writes the text encoding of sample profiles, which sample_text_read.c describes. */
#include "sample/codec/encodings.h"

struct text_writer {
    struct buffer *out;
    bool checksums;
    struct sample_entries targets;
};

static void text_writer_destroy(struct text_writer *writer)
{
    vector_destroy(&writer->targets);
}

static struct error *garbled(struct span name)
{
    return error_note(
        error_new(ERROR_UNSUPPORTED, "the name '%.*s' cannot be written as text", SPAN_ARGS(name)),
        "--extbinary holds any name");
}

static size_t leading_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Digits after a location start its count, unless they are a whole name, as an MD5 is. */
static bool survives_as_callee(struct span name)
{
    const size_t digits = leading_digits(name.data);
    return digits == 0 || digits == name.size;
}

static void start_line(struct buffer *out, size_t depth, uint64_t location)
{
    buffer_repeat(out, ' ', depth);
    sample_print_location(out, location);
    buffer_text(out, ": ");
}

static void write_vtables(struct buffer *out, size_t depth, struct sample_list run)
{
    if (!run.count)
        return;
    start_line(out, depth, run.items->location);
    buffer_text(out, "vtables ");
    vector_for_each(vtable, &run) {
        sample_print_count(out, vtable->name, vtable->count);
        buffer_char(out, ' ');
    }
    buffer_char(out, '\n');
}

/* Vtables follow the samples or else the callees of their location, and so are written once. */
static bool has_lines_at(const struct sample_body *body, uint64_t location)
{
    return sample_list_find(&body->lines, location, NULL);
}

static struct error *write_lines(struct text_writer *writer, const struct sample_body *body,
                                 size_t depth)
{
    struct buffer *const out = writer->out;
    sample_for_each_location(run, &body->lines) {
        start_line(out, depth, run.items->location);
        buffer_decimal(out, run.items->count);
        if (run.count > 1) {
            TRY(sample_rank_targets(run, &writer->targets));
            vector_for_each(target, &writer->targets) {
                buffer_char(out, ' ');
                sample_print_count(out, target->name, target->count);
            }
        }
        buffer_char(out, '\n');
        if (body->vtables.count)
            write_vtables(out, depth, sample_list_at(&body->vtables, run.items->location));
    }
    sample_for_each_location(run, &body->vtables)
        if (!has_lines_at(body, run.items->location) &&
            !sample_list_at(&body->callees, run.items->location).count)
            write_vtables(out, depth, run);
    return NULL;
}

static void write_metadata(struct buffer *out, size_t depth, const char *label, uint64_t value)
{
    buffer_repeat(out, ' ', depth);
    buffer_text(out, label);
    buffer_decimal(out, value);
    buffer_char(out, '\n');
}

static struct error *write_body(struct text_writer *writer, const struct sample_body *body,
                                size_t depth)
{
    struct buffer *const out = writer->out;
    TRY(write_lines(writer, body, depth));
    sample_for_each_location(run, &body->callees) {
        vector_for_each(call, &run) {
            if (!survives_as_callee(call->name->text))
                return garbled(call->name->text);
            start_line(out, depth, call->location);
            sample_print_count(out, call->name, call->callee->total);
            buffer_char(out, '\n');
            TRY(write_body(writer, call->callee, depth + 1));
        }
        if (body->vtables.count && !has_lines_at(body, run.items->location))
            write_vtables(out, depth, sample_list_at(&body->vtables, run.items->location));
    }
    if (writer->checksums)
        write_metadata(out, depth, "!CFGChecksum: ", body->checksum);
    if (body->attributes)
        write_metadata(out, depth, "!Attributes: ", body->attributes);
    return NULL;
}

static void write_header(struct buffer *out, const struct sample_function *function, bool brackets)
{
    buffer_text(out, brackets ? "[" : "");
    sample_print_context(out, function->context);
    buffer_text(out, brackets ? "]:" : ":");
    buffer_decimal(out, function->body->total);
    buffer_char(out, ':');
    buffer_decimal(out, function->body->head);
    buffer_char(out, '\n');
}

/* "a:1 b" would read as two call targets. */
static bool holds_a_count(struct span name)
{
    for (const char *rest = name.data; (rest = strchr(rest, ':'));) {
        const size_t digits = leading_digits(++rest);
        if (digits && (rest[digits] == ' ' || rest[digits] == '\t'))
            return true;
    }
    return false;
}

/* Binary files can hold any name, but text has no way to quote one. */
static bool survives_as_text(struct span name)
{
    return name.size && span_trim(name).size == name.size && !strpbrk(name.data, "\r\n") &&
           !span_contains(name, SPAN(" @ ")) && !span_starts_with(name, SPAN("vtables ")) &&
           !holds_a_count(name);
}

static bool survives_at_line_start(struct span name)
{
    return name.data[0] != '#' && name.data[0] != '[' &&
           !span_starts_with(name, SPAN("\xef\xbb\xbf"));
}

static struct error *check_names(const struct sample_profile *profile)
{
    bool all_survive = true;
    vector_for_each(name, &profile->names.list)
        all_survive &= survives_as_text((*name)->text);
    /* The culprit may be a name that nothing refers to, such as GCC's empty one. */
    AUTO(sample_name_table) used = {0};
    if (!all_survive)
        TRY(sample_name_table_build(&used, profile));
    vector_for_each(name, &used.list)
        if (!survives_as_text((*name)->text))
            return garbled((*name)->text);
    vector_for_each(function, &profile->functions) {
        const struct span name = sample_context_leaf(function->context)->text;
        if (!profile->traits.contexts && !survives_at_line_start(name))
            return garbled(name);
    }
    return NULL;
}

struct error *sample_text_write(const struct sample_profile *profile, bool mark_flat,
                                struct buffer *out)
{
    TRY(check_names(profile));
    AUTO(text_writer) writer = {.out = out, .checksums = profile->traits.probes};
    vector_for_each(function, &profile->functions) {
        write_header(out, function, profile->traits.contexts);
        TRY(write_body(&writer, function->body, 1));
        if (mark_flat && !function->body->callees.count)
            buffer_text(out, " !Flat\n");
    }
    return buffer_check(out);
}
