/* What `overlap --sample --json` prints; docs/json.md describes it. */
#include "base/cleanup.h"
#include "output/json.h"
#include "sample/report/show.h"

enum {
    SHARE_DIGITS = 9
};

static void write_agreement(struct json *json, const struct sample_agreement *agreement)
{
    json_real(json, "similarity", agreement->similarity, SHARE_DIGITS);
    json_real(json, "overlap", (double)agreement->smaller / (double)MAX(agreement->larger, 1),
              SHARE_DIGITS);
    json_number(json, "base_samples", agreement->samples[SAMPLE_BASE]);
    json_number(json, "test_samples", agreement->samples[SAMPLE_TEST]);
    json_number(json, "base_only_samples", agreement->unique[SAMPLE_BASE]);
    json_number(json, "test_only_samples", agreement->unique[SAMPLE_TEST]);
}

static void write_tally(struct json *json, const char *key, const struct sample_tally *tally)
{
    json_open_object(json, key);
    json_one_line(json);
    json_number(json, "shared", tally->shared);
    json_number(json, "base_only", tally->unique[SAMPLE_BASE]);
    json_number(json, "test_only", tally->unique[SAMPLE_TEST]);
    json_close_object(json);
}

struct error *sample_write_overlap_json(const struct sample_overlap *overlap, struct buffer *out)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    write_agreement(&json, &overlap->program);
    write_tally(&json, "all_functions", &overlap->functions);
    write_tally(&json, "hot_functions", &overlap->hot_functions);
    write_tally(&json, "hot_blocks", &overlap->hot_lines);
    json_open_array(&json, "functions");
    vector_for_each(details, &overlap->details) {
        AUTO(buffer) name = {0};
        sample_print_context(&name, details->context);
        TRY(buffer_check(&name));
        json_open_object(&json, NULL);
        json_string(&json, "name", buffer_contents(&name));
        write_agreement(&json, &details->agreement);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
    return buffer_check(out);
}
