#include "base/parallel.h"

#include "base/cleanup.h"
#include "base/number.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    MOST_THREADS = 256
};

struct job {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
};

struct worker {
    struct job *job;
    pthread_t thread;
    unsigned number;
    struct error *error;
    size_t failed_task;
};

static size_t cpu_count(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : MOST_THREADS;
}

unsigned parallel_width(unsigned requested, size_t task_count)
{
    if (task_count <= 1)
        return 1;
    const size_t wanted = requested ? requested : cpu_count();
    return (unsigned)MIN(MIN(wanted, task_count), MOST_THREADS);
}

static void *work(void *argument)
{
    struct worker *const worker = argument;
    struct job *const job = worker->job;
    for (size_t index; (index = atomic_fetch_add(&job->next, 1)) < job->count;) {
        worker->error = job->task(job->context, index, worker->number);
        if (worker->error) {
            worker->failed_task = index;
            atomic_store(&job->next, job->count);
            break;
        }
    }
    return NULL;
}

static struct error *earliest_error(struct worker *workers, unsigned count)
{
    struct worker *earliest = &workers[0];
    for (unsigned i = 1; i < count; i++)
        if (workers[i].error &&
            (!earliest->error || workers[i].failed_task < earliest->failed_task))
            earliest = &workers[i];
    struct error *const error = TAKE(earliest->error);
    for (unsigned i = 0; i < count; i++)
        error_free(workers[i].error);
    return error;
}

struct error *parallel_for(size_t count, unsigned width, parallel_task *task, void *context)
{
    struct job job = {.task = task, .context = context, .count = count};
    struct worker workers[MOST_THREADS];
    workers[0] = (struct worker){.job = &job};
    unsigned started = 1;
    /* If the system grants fewer threads, those that run do all the work. */
    for (; started < MIN(width, MOST_THREADS); started++) {
        workers[started] = (struct worker){.job = &job, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
            break;
    }
    work(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    return earliest_error(workers, started);
}
