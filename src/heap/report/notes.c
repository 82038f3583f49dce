#include "heap/report/notes.h"

#include "heap/report/wording.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    NAMED_LIMIT = 3, /* processes with the same trouble */
};

static const struct {
    uint32_t flag;
    const char *words;
} gaps[] = {
    {HEAP_OWN_ALLOCATOR,
     "has its own malloc, linked statically, so its blocks are not seen; --by=mapped shows what "
     "that allocator maps. Link the allocator as a shared library, or leave it out"},
    {HEAP_SANITIZER, "was built with a sanitizer, which owns the heap, so it was not profiled; "
                     "profile a build without -fsanitize"},
    {HEAP_VALGRIND, "ran under valgrind, which takes over operator new, so blocks may be missing, "
                    "and its resident memory is mostly valgrind's; profile it without valgrind"},
    {HEAP_OUT_OF_MEMORY, "left the profiler without memory, so some blocks are missing"},
    {HEAP_CLEARED_ENVIRONMENT,
     "was started with a cleared environment, so it was not profiled; pass on LD_PRELOAD, "
     "MEMPROF_OPTIONS and the PROFMILL_ variables, or put 'profmill heap run' after what clears "
     "them"},
    {HEAP_STATIC_PROGRAM, "is a static program, which ignores LD_PRELOAD, so it was not profiled; "
                          "link it dynamically"},
    {HEAP_PRIVILEGED_PROGRAM,
     "is set-user-ID, set-group-ID or has file capabilities, and so ignores LD_PRELOAD and was "
     "not profiled; run a copy without those"},
    {HEAP_FOREIGN_PROGRAM,
     "was built for another machine or word size than the profiler, so it was not profiled"},
    {HEAP_LLVM_RUNTIME, "has LLVM's heap runtime, which wrote no profile, as after most signals "
                        "and _exit; link it through 'profmill wrap'"},
    {HEAP_NO_RECORDS, "was not profiled: the profiler never started in it"},
};

const char *heap_gap_words(uint64_t flag)
{
    size_t i = 0;
    while (i + 1 < ARRAY_SIZE(gaps) && gaps[i].flag != flag)
        i++;
    return gaps[i].words;
}

PRINTF_LIKE(2, 3) static struct error *add_note(struct heap_notes *notes, const char *format, ...)
{
    TRY_ALLOC(vector_reserve(notes, notes->count + 1));
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&notes->items[notes->count], format, arguments);
    va_end(arguments);
    TRY_ALLOC(size >= 0);
    notes->count++;
    return NULL;
}

static struct error *note_gap(struct heap_notes *notes, const struct heap_processes *processes,
                              uint32_t flag, const char *words)
{
    AUTO(buffer) text = {0};
    size_t count = 0;
    vector_for_each(process, processes) {
        if (!(process->gaps & flag) || count++ >= NAMED_LIMIT)
            continue;
        buffer_text(&text, count > 1 ? ", " : "");
        heap_describe_process(process, &text);
    }
    if (count > NAMED_LIMIT)
        buffer_printf(&text, " and %zu more", count - NAMED_LIMIT);
    TRY(buffer_check(&text));
    if (!count)
        return NULL;
    return add_note(notes, "%s%.*s %s", count > 1 ? "each of " : "", (int)text.size, text.data,
                    words);
}

/* These are how pipelines and servers are meant to end. */
static bool is_ordinary_signal(unsigned signal)
{
    return signal == SIGPIPE || signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static struct error *note_deaths(struct heap_notes *notes, const struct heap_processes *processes)
{
    AUTO(buffer) text = {0};
    size_t count = 0;
    vector_for_each(process, processes) {
        const bool died = process->end == HEAP_END_ABRUPT ||
                          (process->end == HEAP_END_SIGNAL && !is_ordinary_signal(process->signal));
        if (!died || count++ >= NAMED_LIMIT)
            continue;
        buffer_text(&text, count > 1 ? ", " : "");
        heap_describe_process(process, &text);
        buffer_char(&text, ' ');
        heap_describe_end(process, &text);
    }
    if (count > NAMED_LIMIT)
        buffer_printf(&text, ", and %zu more died", count - NAMED_LIMIT);
    TRY(buffer_check(&text));
    if (!count)
        return NULL;
    return add_note(notes, "%.*s; the report has what %s allocated until then", (int)text.size,
                    text.data, count > 1 ? "they" : "it");
}

struct error *heap_notes_collect(struct heap_notes *notes, const struct heap_processes *processes)
{
    TRY(note_deaths(notes, processes));
    for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
        TRY(note_gap(notes, processes, gaps[i].flag, gaps[i].words));
    return NULL;
}

void heap_notes_destroy(struct heap_notes *notes)
{
    vector_for_each(note, notes)
        free(*note);
    vector_destroy(notes);
}
