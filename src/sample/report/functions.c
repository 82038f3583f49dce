/* The listing of a sample profile's functions, in LLVM's words and layout. */
#include "sample/report/show.h"

#include "base/hash.h"

struct listing {
    struct buffer *out;
    struct sample_entries targets;
};

static void listing_destroy(struct listing *listing)
{
    vector_destroy(&listing->targets);
}

static void indented(struct buffer *out, size_t indent, const char *text)
{
    buffer_repeat(out, ' ', indent);
    buffer_text(out, text);
}

static void located(struct buffer *out, size_t indent, uint64_t location, const char *text)
{
    buffer_repeat(out, ' ', indent);
    sample_print_location(out, location);
    buffer_text(out, text);
}

static void show_vtables(struct buffer *out, size_t indent, const struct sample_body *body,
                         uint64_t location)
{
    const struct sample_list run = sample_list_at(&body->vtables, location);
    if (!run.count)
        return;
    located(out, indent, location, ": vtables: ");
    vector_for_each(vtable, &run) {
        sample_print_count(out, vtable->name, vtable->count);
        buffer_char(out, ' ');
    }
    buffer_char(out, '\n');
}

static struct error *show_lines(struct listing *listing, const struct sample_body *body,
                                size_t indent)
{
    struct buffer *const out = listing->out;
    indented(out, indent, "Samples collected in the function's body {\n");
    sample_for_each_location(run, &body->lines) {
        located(out, indent + 2, run.items->location, ": ");
        buffer_decimal(out, run.items->count);
        buffer_text(out, run.count > 1 ? ", calls:" : "");
        TRY(sample_rank_targets(run, &listing->targets));
        vector_for_each(target, &listing->targets) {
            buffer_char(out, ' ');
            sample_print_count(out, target->name, target->count);
        }
        buffer_char(out, '\n');
        show_vtables(out, indent + 2, body, run.items->location);
    }
    indented(out, indent, "}\n");
    return NULL;
}

static void show_totals(struct buffer *out, const struct sample_body *body)
{
    buffer_text(out, ": ");
    if (body->checksum) {
        buffer_text(out, "CFG checksum ");
        buffer_decimal(out, body->checksum);
        buffer_char(out, '\n');
    }
    buffer_decimal(out, body->total);
    buffer_text(out, ", ");
    buffer_decimal(out, body->head);
    buffer_text(out, ", ");
    buffer_decimal(out, sample_body_line_count(body));
    buffer_text(out, " sampled lines\n");
}

/* Goes on from the name. */
static struct error *show_body(struct listing *listing, const struct sample_body *body,
                               size_t indent)
{
    struct buffer *const out = listing->out;
    show_totals(out, body);
    if (body->lines.count)
        TRY(show_lines(listing, body, indent));
    else
        indented(out, indent, "No samples collected in the function's body\n");
    if (!body->callees.count) {
        indented(out, indent, "No inlined callsites in this function\n");
        return NULL;
    }
    indented(out, indent, "Samples collected in inlined callsites {\n");
    sample_for_each_location(run, &body->callees) {
        vector_for_each(call, &run) {
            located(out, indent + 2, call->location, ": inlined callee: ");
            buffer_span(out, call->name->text);
            TRY(show_body(listing, call->callee, indent + 4));
        }
        show_vtables(out, indent + 2, body, run.items->location);
    }
    indented(out, indent, "}\n");
    return NULL;
}

/* For a function that is missing, LLVM prints an empty one without a name. */
static struct error *show_function(struct listing *listing, const struct sample_function *function)
{
    buffer_text(listing->out, "Function: ");
    if (function)
        sample_print_context(listing->out, function->context);
    TRY(show_body(listing, function ? function->body : &(struct sample_body){0}, 0));
    return buffer_check(listing->out);
}

struct error *sample_show_functions(const struct sample_profile *profile, struct buffer *out)
{
    AUTO(listing) listing = {.out = out};
    vector_for_each(function, &profile->functions)
        TRY(show_function(&listing, function));
    return NULL;
}

struct error *sample_show_function(const struct sample_profile *profile, const char *name,
                                   const struct warnings *warnings, struct buffer *out)
{
    AUTO(listing) listing = {.out = out};
    AUTO(buffer) context = {0};
    struct span wanted = span_of(name);
    if (wanted.size > 2 && name[0] == '[' && name[wanted.size - 1] == ']')
        wanted = span_slice(wanted, 1, wanted.size - 2);
    const uint64_t md5 = name_md5(wanted);
    vector_for_each(function, &profile->functions) {
        context.size = 0;
        sample_print_context(&context, function->context);
        TRY(buffer_check(&context));
        if (span_equal(buffer_contents(&context), wanted) ||
            sample_context_is_md5(function->context, md5))
            return show_function(&listing, function);
    }
    warning(warnings, "no %s is named %s", profile->traits.contexts ? "context" : "function", name);
    return show_function(&listing, NULL);
}

struct error *sample_show_symbols(const struct sample_profile *profile, struct buffer *out)
{
    AUTO_FREE struct sample_name_list sorted = {0};
    TRY(sample_names_sorted(&profile->symbols, &sorted));
    buffer_text(out, "======== Dump profile symbol list ========\n");
    vector_for_each(name, &sorted) {
        buffer_span(out, (*name)->text);
        buffer_char(out, '\n');
    }
    return buffer_check(out);
}
