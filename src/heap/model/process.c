#include "heap/model/process.h"

#include "base/number.h"

uint64_t heap_process_size(const struct heap_process *process)
{
    return saturating_add(process->peak_bytes, process->mapped_bytes);
}

int heap_process_compare(const struct heap_process *a, const struct heap_process *b)
{
    int order = COMPARE(heap_process_size(b), heap_process_size(a));
    order = order ?: COMPARE(b->bytes, a->bytes);
    order = order ?: COMPARE(b->run_id, a->run_id);
    return order ?: COMPARE(a->pid, b->pid);
}

/* The first HEAP_TIMELINE_LIMIT of the list are always the largest, in order. */
struct error *heap_processes_add(struct heap_processes *processes, struct heap_process *process)
{
    TRY_ALLOC(vector_push(processes, TAKE(*process)));
    struct heap_process *const items = processes->items;
    const size_t last = processes->count - 1;
    size_t at = last;
    for (size_t i = MIN(last, (size_t)HEAP_TIMELINE_LIMIT); i--; at = i) {
        if (heap_process_compare(&items[at], &items[i]) >= 0)
            break;
        const struct heap_process smaller = items[i];
        items[i] = items[at];
        items[at] = smaller;
    }
    if (last >= HEAP_TIMELINE_LIMIT)
        heap_timeline_destroy(&items[last].timeline);
    return NULL;
}

static int compare_processes(const void *a, const void *b)
{
    return heap_process_compare(a, b);
}

void heap_processes_sort(struct heap_processes *processes)
{
    vector_sort(processes, compare_processes);
}

const struct heap_process *heap_processes_most_resident(const struct heap_processes *processes)
{
    const struct heap_process *most = processes->items;
    vector_for_each(process, processes)
        if (process->max_rss_bytes > most->max_rss_bytes)
            most = process;
    return most;
}

uint64_t heap_process_unexplained(const struct heap_process *process)
{
    uint64_t known = MAX(process->peak_bytes, process->mapped_bytes);
    vector_for_each(point, &process->timeline.points)
        known = MAX(known, saturating_add(point->live_bytes, point->mapped_bytes));
    known = saturating_add(known, process->profiler_bytes);
    return process->max_rss_bytes - MIN(known, process->max_rss_bytes);
}

void heap_timeline_destroy(struct heap_timeline *timeline)
{
    vector_destroy(&timeline->points);
    vector_destroy(&timeline->shares);
}

void heap_process_destroy(struct heap_process *process)
{
    free(process->command);
    free(process->program);
    heap_timeline_destroy(&process->timeline);
}

void heap_processes_destroy(struct heap_processes *processes)
{
    vector_for_each(process, processes)
        heap_process_destroy(process);
    vector_destroy(processes);
}
