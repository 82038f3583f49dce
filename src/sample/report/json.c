/* A sample profile's functions as JSON, with LLVM's keys. */
#include "output/json.h"
#include "sample/report/show.h"

static void write_location(struct json *json, uint64_t location)
{
    json_number(json, "line", sample_line(location));
    if (sample_discriminator(location))
        json_number(json, "discriminator", sample_discriminator(location));
}

static void write_targets(struct json *json, const struct sample_entries *targets)
{
    json_open_array(json, "calls");
    vector_for_each(target, targets) {
        json_open_object(json, NULL);
        json_string(json, "function", target->name->text);
        json_number(json, "samples", target->count);
        json_close_object(json);
    }
    json_close_array(json);
}

static struct error *write_lines(struct json *json, const struct sample_list *lines)
{
    AUTO_FREE struct sample_entries targets = {0};
    json_open_array(json, "body");
    sample_for_each_location(run, lines) {
        json_open_object(json, NULL);
        write_location(json, run.items->location);
        json_number(json, "samples", run.items->count);
        TRY(sample_rank_targets(run, &targets));
        if (targets.count)
            write_targets(json, &targets);
        json_close_object(json);
    }
    json_close_array(json);
    return NULL;
}

static struct error *write_body(struct json *json, const struct sample_name *name,
                                const struct sample_body *body, bool is_inlined);

static struct error *write_callees(struct json *json, const struct sample_list *callees)
{
    json_open_array(json, "callsites");
    vector_for_each(call, callees) {
        json_open_object(json, NULL);
        write_location(json, call->location);
        json_open_array(json, "samples");
        TRY(write_body(json, call->name, call->callee, true));
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
    return NULL;
}

static struct error *write_body(struct json *json, const struct sample_name *name,
                                const struct sample_body *body, bool is_inlined)
{
    json_open_object(json, NULL);
    json_string(json, "name", name->text);
    json_number(json, "total", body->total);
    if (!is_inlined)
        json_number(json, "head", body->head);
    if (body->lines.count)
        TRY(write_lines(json, &body->lines));
    if (body->callees.count)
        TRY(write_callees(json, &body->callees));
    json_close_object(json);
    return NULL;
}

struct error *sample_show_json(const struct sample_profile *profile, struct buffer *out)
{
    struct json json = {.out = out};
    json_open_array(&json, NULL);
    vector_for_each(function, &profile->functions)
        TRY(write_body(&json, sample_context_leaf(function->context), function->body, false));
    json_close_array(&json);
    return buffer_check(out);
}
