#include "heap/ops/selection.h"

#include "heap/codec/raw_extension.h"

#include <fnmatch.h>
#include <inttypes.h>

static const char *program_of(const struct heap_dump *dump, const struct heap_layout *layout)
{
    if (dump->segments.count && dump->segments.items[0].path)
        return dump->segments.items[0].path;
    if (layout->mappings.count)
        return layout->mappings.items[0].module->name;
    return dump->command.size && memchr(dump->command.data, 0, dump->command.size)
               ? dump->command.data
               : "<unknown>";
}

/* Runtimes end the names of their files in the pid. */
static uint64_t pid_in_name(const char *path)
{
    const char *const dot = strrchr(basename(path), '.');
    uint64_t pid;
    return dot && span_to_u64(span_of(dot + 1), 10, &pid) ? pid : 0;
}

struct error *heap_process_identify(const struct heap_dump *dump, const struct heap_layout *layout,
                                    const char *path, struct heap_process *process)
{
    process->pid = heap_dump_has_timeline(dump) ? dump->extension.pid : pid_in_name(path);
    TRY_ALLOC(process->program = strdup(program_of(dump, layout)));
    AUTO(buffer) command = {0};
    heap_dump_command(dump, &command);
    if (!command.size)
        buffer_text(&command, process->program);
    TRY(buffer_check(&command));
    TRY_ALLOC(process->command = strndup(buffer_contents(&command).data, command.size));
    return NULL;
}

/* The first word without its folder, which for "python3 app.py" is not the executable's name. */
static struct span name_of(const struct heap_process *process)
{
    struct span rest = span_of(process->command), name;
    span_cut(&rest, ' ', &name);
    const char *const slash = memrchr(name.data, '/', name.size);
    return slash ? span_from(name, (size_t)(slash + 1 - name.data)) : name;
}

static bool matches(const char *pattern, const struct heap_process *process)
{
    uint64_t pid;
    if (span_to_u64(span_of(pattern), 10, &pid) && pid == process->pid)
        return true;
    const struct span command = span_of(process->command);
    const size_t length = strlen(pattern);
    if (span_starts_with(command, span_of(pattern)) &&
        (length == command.size || command.data[length] == ' '))
        return true;
    return span_equal(span_of(pattern), name_of(process)) ||
           strcmp(pattern, basename(process->program)) == 0 ||
           strcmp(pattern, process->program) == 0 || fnmatch(pattern, process->command, 0) == 0;
}

bool heap_selection_takes(const struct heap_selection *selection,
                          const struct heap_process *process)
{
    for (size_t i = 0; i < selection->pattern_count; i++)
        if (matches(selection->patterns[i], process))
            return true;
    return !selection->pattern_count;
}

/* The GUID leaves out the pid, so that a comparison finds the same program in another run. */
struct error *heap_process_stack(const struct heap_process *process, uint64_t run_id,
                                 struct heap_stacks *stacks, uint32_t *stack)
{
    AUTO(buffer) name = {0};
    buffer_printf(&name, "%.100s (pid %" PRIu64 ")", process->command, process->pid);
    TRY(buffer_check(&name));
    const struct heap_frame frame = {.guid = heap_guid(name_of(process)),
                                     .is_process = true,
                                     .function = name.data,
                                     .address = run_id ?: process->pid};
    uint32_t index;
    TRY(heap_frame_add(stacks, &frame, &index));
    *stack = HEAP_EMPTY_STACK;
    return heap_stack_push(stacks, stack, index);
}
