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
    cpu_set_t cpus; /* that its threads may use */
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

static void *start_worker(void *argument)
{
    const struct job *const job = ((const struct worker *)argument)->job;
    sched_setaffinity(0, sizeof(job->cpus), &job->cpus);
    return work(argument);
}

/* Linux often queues a new thread behind its creator, for as long as a short job takes. */
static void keep_off_this_cpu(pthread_attr_t *attributes, cpu_set_t cpus)
{
    CPU_CLR((size_t)sched_getcpu(), &cpus);
    if (CPU_COUNT(&cpus))
        pthread_attr_setaffinity_np(attributes, sizeof(cpus), &cpus);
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
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (width > 1 && sched_getaffinity(0, sizeof(job.cpus), &job.cpus) == 0)
        keep_off_this_cpu(&attributes, job.cpus);
    unsigned started = 1;
    /* If the system grants fewer threads, those that run do all the work. */
    for (; started < MIN(width, MOST_THREADS); started++) {
        workers[started] = (struct worker){.job = &job, .number = started};
        if (pthread_create(&workers[started].thread, &attributes, start_worker,
                           &workers[started]) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
    work(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    return earliest_error(workers, started);
}
