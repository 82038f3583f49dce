/* The part of the JSON report that tells of processes and of their memory over time. */
#include "heap/ops/spikes.h"
#include "heap/report/json_parts.h"

static void write_shares(struct json *json, const struct heap_ranking *ranking,
                         const struct heap_timeline *timeline, const struct heap_point *point)
{
    json_open_array(json, "sites");
    for (size_t i = 0; i < point->share_count; i++) {
        const struct heap_share *const shares = &timeline->shares.items[point->first_share];
        const uint32_t site = ranking->entries.items[shares[i].context].site;
        size_t first = 0;
        while (ranking->entries.items[shares[first].context].site != site)
            first++;
        if (first < i)
            continue;
        json_open_object(json, NULL);
        json_number(json, "site", site);
        json_number(json, "bytes", heap_site_bytes_at(ranking, timeline, point, site));
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_timeline(struct json *json, const struct heap_ranking *ranking,
                           const struct heap_timeline *timeline)
{
    json_open_array(json, "timeline");
    vector_for_each(point, &timeline->points) {
        json_open_object(json, NULL);
        json_one_line(json);
        json_number(json, "ms", point->ms);
        json_number(json, "live_bytes", point->live_bytes);
        json_number(json, "mapped_bytes", point->mapped_bytes);
        if (point->rss_bytes)
            json_number(json, "rss_bytes", point->rss_bytes);
        if (point->share_count)
            write_shares(json, ranking, timeline, point);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_spike(struct json *json, const struct heap_ranking *ranking,
                        const struct heap_timeline *timeline, const struct heap_spike *spike)
{
    json_open_object(json, NULL);
    json_one_line(json);
    json_number(json, "ms", timeline->points.items[spike->point].ms);
    json_number(json, spike->is_mapped ? "mapped_bytes" : "live_bytes", spike->bytes);
    json_number(json, "rise_bytes", spike->rise);
    json_open_array(json, "sites");
    for (size_t i = 0; i < spike->site_count; i++) {
        const struct heap_site *const site = &ranking->sites.items[spike->sites[i].site];
        json_open_object(json, NULL);
        json_number(json, "site", spike->sites[i].site);
        heap_json_place(json, ranking, heap_stack_top_index(&ranking->profile.stacks, site->stack));
        json_number(json, "bytes", spike->sites[i].bytes);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_history(struct json *json, const struct heap_ranking *ranking,
                          const struct heap_timeline *timeline)
{
    if (!timeline->points.count)
        return;
    write_timeline(json, ranking, timeline);
    struct heap_spikes spikes;
    heap_spikes_find(ranking, timeline, &spikes);
    json_open_array(json, "spikes");
    for (size_t i = 0; i < spikes.count; i++)
        write_spike(json, ranking, timeline, &spikes.items[i]);
    json_close_array(json);
}

static void write_end(struct json *json, const struct heap_process *process)
{
    static const char *const words[] = {
        [HEAP_END_EXIT] = "exit",     [HEAP_END_EXEC] = "exec",       [HEAP_END_SIGNAL] = "signal",
        [HEAP_END_ABRUPT] = "abrupt", [HEAP_END_RUNNING] = "running",
    };
    if (process->end != HEAP_END_UNKNOWN)
        json_string(json, "end", span_of(words[process->end]));
    if (process->signal)
        json_number(json, "signal", process->signal);
}

static void write_resident_memory(struct json *json, const struct heap_process *process)
{
    if (!process->max_rss_bytes)
        return;
    json_number(json, "max_rss_bytes", process->max_rss_bytes);
    json_number(json, "profiler_bytes", process->profiler_bytes);
    json_number(json, "unexplained_bytes", heap_process_unexplained(process));
}

/* The history of the largest process stands at the top of the document. */
static void write_process(struct json *json, const struct heap_ranking *ranking,
                          const struct heap_process *process, uint64_t first_ms)
{
    const bool has_history =
        process != ranking->profile.processes.items && process->timeline.points.count;
    json_open_object(json, NULL);
    if (!has_history)
        json_one_line(json);
    json_string(json, "command", span_of(process->command));
    if (process->pid)
        json_number(json, "pid", process->pid);
    write_end(json, process);
    if (process->start_ms)
        json_number(json, "start_ms", process->start_ms - first_ms);
    if (process->has_peak)
        json_number(json, "duration_ms", process->duration_ms);
    json_bool(json, "complete", !process->gaps);
    if (!(process->gaps & HEAP_UNSEEN_FLAGS)) {
        json_number(json, "bytes", process->bytes);
        json_number(json, "count", process->count);
    }
    if (process->has_peak)
        json_number(json, "peak_bytes", process->peak_bytes);
    if (process->was_scanned)
        json_number(json, "lost_bytes", process->lost_bytes);
    if (process->has_mappings)
        json_number(json, "mapped_bytes", process->mapped_bytes);
    write_resident_memory(json, process);
    if (has_history)
        write_history(json, ranking, &process->timeline);
    json_close_object(json);
}

void heap_json_processes(struct json *json, const struct heap_report *report)
{
    const struct heap_processes *const processes = &report->ranking->profile.processes;
    if (!processes->count)
        return;
    write_resident_memory(json, heap_processes_most_resident(processes));
    uint64_t first_ms = UINT64_MAX;
    vector_for_each(process, processes)
        first_ms = MIN(first_ms, process->start_ms ?: UINT64_MAX);
    json_open_array(json, "processes");
    vector_for_each(process, processes)
        write_process(json, report->ranking, process, first_ms);
    json_close_array(json);
    write_history(json, report->ranking, &processes->items[0].timeline);
}
