#include "jobs/check/json.h"

#include "jobs/check/report.h"
#include "output/function_name.h"

void finding_write_json(struct json *json, const char *path, const struct finding *finding)
{
    json_open_object(json, NULL);
    json_string(json, "path", span_of(path));
    json_string(json, "verdict", span_of(verdict_word(finding->verdict)));
    if (finding->nature.size)
        json_string(json, "description", buffer_contents(&finding->nature));
    if (finding->readers.first)
        json_number(json, "first_llvm", finding->readers.first);
    if (finding->readers.first && finding->readers.last)
        json_number(json, "last_llvm", finding->readers.last);
    json_open_array(json, "build_ids");
    for (struct span ids = buffer_contents(&finding->build_ids), id; span_cut(&ids, ' ', &id);)
        json_string(json, NULL, id);
    json_close_array(json);
    if (finding->problem)
        json_string(json, "problem", span_of(finding->problem->message));
    if (finding->problem && finding->problem->note)
        json_string(json, "note", span_of(finding->problem->note));
    json_close_object(json);
}

static void write_misfit(struct json *json, const struct misfit *misfit, double total)
{
    AUTO(buffer) readable = {0};
    function_name_readable(misfit->name, DEMANGLE_SIGNATURE, &readable);
    json->out->failed |= readable.failed;
    json_open_object(json, NULL);
    json_string(json, "name", misfit->name);
    json_string(json, "demangled", buffer_contents(&readable));
    json_string(json, "profile", span_of(fate_word(misfit->fate)));
    if (misfit->fate != FATE_MISSING) {
        json_number(json, "counts", misfit->weight);
        json_real(json, "share", percent((double)misfit->weight, total) / 100, 6);
    }
    json_close_object(json);
}

void staleness_write_json(struct json *json, const char *key, const struct staleness *staleness,
                          uint64_t limit)
{
    json_open_object(json, key);
    json_real(json, "share", staleness_share(staleness) / 100, 15);
    json_number(json, "matching", staleness->matching);
    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        json_number(json, fate_word(fate), staleness->counts[fate]);
    json_open_array(json, "functions");
    size_t seen[2] = {0};
    vector_for_each(misfit, &staleness->misfits)
        if (!limit || seen[misfit->fate == FATE_MISSING]++ < limit)
            write_misfit(json, misfit, staleness->total);
    json_close_array(json);
    json_open_array(json, "prefix_maps");
    vector_for_each(move, &staleness->moves) {
        json_open_object(json, NULL);
        json_string(json, "old", move->from);
        json_string(json, "new", move->to);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}
