/*
 * Folded stacks, as flamegraph.pl and speedscope read them: "main;load;parse 4096". A comparison
 * has two numbers, the base's first.
 */
#include "heap/report/report.h"

/* The format has no escapes. Rust has semicolons in names such as [u8; 4]. */
static struct span foldable(struct span name, struct arena *arena)
{
    AUTO(buffer) text = {0};
    terminal_text(&(struct terminal){0}, name, 0, &text);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == ';')
            text.data[i] = ':';
    return text.failed ? (struct span){0} : arena_copy_span(arena, buffer_contents(&text));
}

static struct span *foldable_names(const struct heap_ranking *ranking, struct arena *arena)
{
    const size_t count = ranking->profile.stacks.frames.count;
    struct span *const names = arena_new(arena, struct span, count);
    for (size_t i = 0; names && i < count; i++)
        if (!(names[i] = foldable(ranking->labels.items[i].name, arena)).data)
            return NULL;
    return names;
}

/* Frames come innermost first, so the line is filled from its end. */
static void write_stack(const struct heap_stacks *stacks, const struct span *names, uint32_t stack,
                        struct buffer *out)
{
    size_t end = 0;
    for (uint32_t s = stack; s != HEAP_EMPTY_STACK; s = heap_stack_caller(stacks, s))
        end += names[heap_stack_top_index(stacks, s)].size + 1;
    char *const line = buffer_extend(out, end);
    for (uint32_t s = stack; line && s != HEAP_EMPTY_STACK; s = heap_stack_caller(stacks, s)) {
        const struct span name = names[heap_stack_top_index(stacks, s)];
        line[--end] = s == stack ? ' ' : ';';
        memcpy(line + (end -= name.size), name.data, name.size);
    }
}

void heap_report_folded(void *context, struct file_stream *out)
{
    const struct heap_report *const report = context;
    const struct heap_ranking *const ranking = report->ranking;
    const enum heap_metric metric = ranking->options.metric;
    AUTO(arena) arena = {0};
    const struct span *const names = foldable_names(ranking, &arena);
    out->buffer.failed |= !names;
    vector_for_each(entry, &ranking->entries) {
        if (!names || !file_stream_drain(out))
            return;
        if (!entry->now.of[metric] && !entry->base.of[metric])
            continue;
        write_stack(&ranking->profile.stacks, names, entry->stack, &out->buffer);
        if (heap_ranking_compares(ranking)) {
            buffer_decimal(&out->buffer, entry->base.of[metric]);
            buffer_char(&out->buffer, ' ');
        }
        buffer_decimal(&out->buffer, entry->now.of[metric]);
        buffer_char(&out->buffer, '\n');
    }
}
