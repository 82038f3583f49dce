/* What `overlap --json` prints for count profiles; docs/json.md describes it. */
#include "count/report/overlap.h"
#include "output/json.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SHARE_DIGITS = 9,
    COUNT_DIGITS = 17,
};

static void write_sums(struct json *json, const char *key, const struct overlap_sums *sums,
                       int digits)
{
    static const char *const kinds[VALUE_KIND_COUNT] = {"indirect_calls", "memop_sizes", "vtables"};
    json_open_object(json, key);
    json_one_line(json);
    json_real(json, "edges", sums->edges, digits);
    for (size_t kind = 0; kind < VALUE_KIND_COUNT; kind++)
        json_real(json, kinds[kind], sums->values[kind], digits);
    json_close_object(json);
}

static void write_score(struct json *json, const struct overlap_score *score)
{
    write_sums(json, "overlap", &score->shared, SHARE_DIGITS);
    write_sums(json, "base_counts", &score->base, COUNT_DIGITS);
    write_sums(json, "test_counts", &score->test, COUNT_DIGITS);
}

static void write_remainder(struct json *json, const char *key,
                            const struct overlap_remainder *remainder)
{
    json_open_object(json, key);
    json_number(json, "function_count", remainder->function_count);
    write_sums(json, "share", &remainder->share, SHARE_DIGITS);
    json_close_object(json);
}

void overlap_write_json(const struct overlap *overlap, struct buffer *out)
{
    struct json json = {.out = out};
    json_open_object(&json, NULL);
    write_score(&json, &overlap->score);
    json_number(&json, "function_count", overlap->function_count);
    write_remainder(&json, "mismatched", &overlap->mismatched);
    write_remainder(&json, "test_only", &overlap->test_only);
    json_open_array(&json, "functions");
    vector_for_each(alone, &overlap->functions) {
        char hash[24];
        snprintf(hash, sizeof(hash), "0x%016" PRIx64, alone->function->hash);
        json_open_object(&json, NULL);
        json_string(&json, "name", alone->function->name);
        json_string(&json, "hash", span_of(hash));
        write_score(&json, &alone->score);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
}
