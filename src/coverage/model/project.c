#include "coverage/model/project.h"

#include <stdarg.h>
#include <stdio.h>

struct error *project_note(struct project *project, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    TRY_ALLOC(size >= 0);
    const char *const note = arena_copy_span(&project->arena, span_of(text)).data;
    free(text);
    TRY_ALLOC(note && vector_push(&project->notes, note));
    return NULL;
}

static void project_file_destroy(struct project_file *file)
{
    struct line_set *const sets[] = {
        &file->covered, &file->uncovered,         &file->excluded, &file->excluded_branches,
        &file->changed, &file->changed_uncovered, &file->lost,     &file->gained};
    for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
        line_set_destroy(sets[i]);
    vector_destroy(&file->tests);
    buffer_destroy(&file->lcov_record);
}

void project_destroy(struct project *project)
{
    vector_for_each(file, &project->files)
        project_file_destroy(file);
    vector_destroy(&project->files);
    vector_destroy(&project->tests);
    vector_destroy(&project->notes);
    vector_destroy(&project->verdicts);
    arena_destroy(&project->arena);
}
