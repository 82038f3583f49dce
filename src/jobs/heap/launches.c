#include "jobs/heap/launches.h"

#include "base/hash.h"
#include "object/object_file.h"

#include <sys/xattr.h>
#include <unistd.h>

enum {
    INTERPRETER_LIMIT = 4, /* scripts that name scripts, as in the kernel */
    CLEARED = HEAP_LAUNCH_WITHOUT_STORE | HEAP_LAUNCH_WITHOUT_PRELOAD,
};

/* A program in which the runtime started. */
struct heap_arrival {
    uint64_t path_hash;
    uint32_t pid;
    uint64_t clock;
    bool is_claimed; /* by a launch */
};

static struct error *add_launch(struct heap_launches *all, struct span text,
                                struct heap_launch launch)
{
    launch.command = arena_copy_span(&all->arena, text);
    TRY_ALLOC(launch.command.data);
    span_cut(&launch.command, '\0', &launch.path);
    if (!launch.command.size)
        launch.command = (struct span){launch.path.data, launch.path.size + 1};
    TRY_ALLOC(vector_push(&all->launches, launch));
    return NULL;
}

struct error *heap_launches_note(struct heap_launches *all, const struct heap_snapshot *snapshot)
{
    const struct heap_extension *const process = &snapshot->extension;
    if (!(process->flags & HEAP_FORKED))
        TRY_ALLOC(vector_push(&all->arrivals,
                              (struct heap_arrival){hash_span(span_of(snapshot->program)),
                                                    process->pid, process->clock_origin, false}));
    for (size_t i = 0; i < snapshot->launch_count; i++) {
        const struct heap_launch_record *const record = snapshot->launches[i];
        if (record->flags & HEAP_LAUNCH_FAILED)
            continue;
        const struct heap_launch launch = {
            .flags = record->flags,
            .pid = record->flags & HEAP_LAUNCH_IN_CHILD ? 0 : process->pid,
            .clock = process->clock_origin + record->ms * 1000000,
        };
        TRY(add_launch(all, (struct span){record->text, record->text_size}, launch));
    }
    return NULL;
}

static void find_program(const char *name, const char *search_path, struct buffer *out)
{
    for (struct span rest = span_of(search_path), folder; !strchr(name, '/') && rest.size;) {
        span_cut(&rest, ':', &folder);
        buffer_printf(out, "%.*s%s%s", (int)folder.size, folder.data, folder.size ? "/" : "", name);
        if (out->failed || access(out->data, X_OK) == 0)
            return;
        out->size = 0;
    }
    buffer_text(out, name);
}

struct error *heap_launches_note_command(struct heap_launches *all, const char *const *argv,
                                         const char *search_path, uint32_t pid)
{
    AUTO(buffer) text = {0};
    find_program(argv[0], search_path ?: "", &text);
    buffer_char(&text, '\0');
    for (const char *const *word = argv; *word; word++)
        buffer_bytes(&text, *word, strlen(*word) + 1);
    TRY(buffer_check(&text));
    return add_launch(all, buffer_contents(&text), (struct heap_launch){.pid = pid});
}

/* Gives the launch the first free arrival that has its pid and came after it. */
static void claim(struct heap_launches *all, const struct map *by_pid, struct heap_launch *launch)
{
    struct heap_arrival *first = NULL;
    struct map_search search = map_search(by_pid, launch->pid);
    for (size_t i; map_next(&search, &i);) {
        struct heap_arrival *const arrival = &all->arrivals.items[i];
        if (!arrival->is_claimed && arrival->clock > launch->clock &&
            (!first || arrival->clock < first->clock))
            first = arrival;
    }
    if (first)
        first->is_claimed = launch->was_seen = true;
}

static int compare_launches(const void *left, const void *right)
{
    const struct heap_launch *const a = left, *const b = right;
    return COMPARE(a->flags & CLEARED, b->flags & CLEARED) ?: COMPARE(a->clock, b->clock);
}

/* Each arrival of a path accounts for one launch of it. Those with a cleared environment come last.
 */
static struct error *match_by_path(struct heap_launches *all)
{
    AUTO(map) by_path = {0}; /* to the index of a count of free arrivals */
    AUTO_VECTOR(size_t) counts = {0};
    size_t index;
    vector_for_each(arrival, &all->arrivals) {
        if (!map_find(&by_path, arrival->path_hash, &index)) {
            TRY_ALLOC(map_add(&by_path, arrival->path_hash, index = counts.count));
            TRY_ALLOC(vector_push(&counts, 0));
        }
        counts.items[index] += !arrival->is_claimed;
    }
    vector_for_each(launch, &all->launches) {
        if (launch->was_seen || launch->flags & HEAP_LAUNCH_WITHOUT_STORE ||
            !map_find(&by_path, hash_span(launch->path), &index) || !counts.items[index])
            continue;
        counts.items[index]--;
        launch->was_seen = true;
    }
    return NULL;
}

/* exec keeps the pid, which is surer evidence than a path that may be spelled in two ways. */
static struct error *match(struct heap_launches *all)
{
    vector_sort(&all->launches, compare_launches);
    AUTO(map) by_pid = {0};
    for (size_t i = 0; i < all->arrivals.count; i++)
        TRY_ALLOC(map_add(&by_pid, all->arrivals.items[i].pid, i));
    vector_for_each(launch, &all->launches)
        if (launch->pid && !(launch->flags & HEAP_LAUNCH_WITHOUT_STORE))
            claim(all, &by_pid, launch);
    return match_by_path(all);
}

static bool is_privileged(const char *path)
{
    struct stat status;
    return (stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

static bool is_like_this_program(const struct object_file *file)
{
    AUTO(object_file) own = {0};
    error_free(object_file_open(&own, "/proc/self/exe"));
    return !own.architecture || (file->architecture && file->pointer_size == own.pointer_size &&
                                 strcmp(file->architecture, own.architecture) == 0);
}

/* Replaces the path of a script by that of its interpreter. */
static bool follow_script(struct buffer *path)
{
    AUTO(file) file = {0};
    error_free(file_load(&file, path->data));
    if (!span_starts_with(file.contents, SPAN("#!")))
        return false;
    struct span rest = span_from(file.contents, 2), line, interpreter;
    span_cut(&rest, '\n', &line);
    line = span_trim(line);
    span_cut(&line, ' ', &interpreter);
    path->size = 0;
    buffer_printf(path, "%.*s", SPAN_ARGS(interpreter));
    return !path->failed;
}

/* What in the file itself keeps the profiler out, as a flag of the extension, or 0. */
static uint64_t obstacle_in(const char *program)
{
    AUTO(buffer) path = {0};
    buffer_printf(&path, "%s", program);
    for (size_t i = 0; i < INTERPRETER_LIMIT && !path.failed && follow_script(&path); i++) {
    }
    AUTO(object_file) file = {0};
    if (!path.failed)
        error_free(object_file_open(&file, path.data));
    if (file.format != OBJECT_ELF)
        return !path.failed && is_privileged(path.data) ? HEAP_PRIVILEGED_PROGRAM : 0;
    if (!is_like_this_program(&file))
        return HEAP_FOREIGN_PROGRAM;
    if (!file.has_interpreter)
        return HEAP_STATIC_PROGRAM;
    if (is_privileged(path.data))
        return HEAP_PRIVILEGED_PROGRAM;
    return span_contains(file.contents, SPAN("_ZN9__memprof")) ||
                   span_contains(file.contents, SPAN("MemProfiler"))
               ? HEAP_LLVM_RUNTIME
               : 0;
}

/* `known` maps the hashes of paths to their obstacles, since a build runs one tool many times. */
static struct error *find_cause(const struct heap_launch *launch, struct map *known,
                                uint64_t *cause)
{
    size_t obstacle;
    if (!map_find(known, hash_span(launch->path), &obstacle)) {
        obstacle = obstacle_in(launch->path.data);
        TRY_ALLOC(map_add(known, hash_span(launch->path), obstacle));
    }
    *cause = obstacle ?: HEAP_NO_RECORDS;
    /* LLVM's runtime needs only MEMPROF_OPTIONS, which goes with the store's variable. */
    if ((!obstacle && launch->flags & CLEARED) ||
        (obstacle == HEAP_LLVM_RUNTIME && launch->flags & HEAP_LAUNCH_WITHOUT_STORE))
        *cause = HEAP_CLEARED_ENVIRONMENT;
    return NULL;
}

struct error *heap_launches_finish(struct heap_launches *all, size_t own_files,
                                   struct heap_dumps *dumps)
{
    TRY(match(all));
    AUTO(map) known = {0};
    vector_for_each(launch, &all->launches) {
        if (launch->was_seen)
            continue;
        struct heap_extension unseen = {.pid = launch->pid, .clock_origin = launch->clock};
        TRY(find_cause(launch, &known, &launch->cause));
        unseen.flags = launch->cause;
        if (unseen.flags & (HEAP_LLVM_RUNTIME | HEAP_NO_RECORDS) && own_files) {
            own_files--;
            continue;
        }
        TRY(heap_dumps_add_unseen(dumps, launch->command, unseen));
    }
    return NULL;
}

void heap_launches_destroy(struct heap_launches *all)
{
    vector_destroy(&all->launches);
    vector_destroy(&all->arrivals);
    arena_destroy(&all->arena);
}
