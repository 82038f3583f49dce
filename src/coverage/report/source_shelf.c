#include "coverage/report/source_shelf.h"

#include "base/lock.h"

/* Needs the lock. */
static struct error *note(struct source_shelf *shelf, struct error *problem)
{
    if (problem->code == ERROR_NO_MEMORY || !vector_push(&shelf->problems, problem))
        return problem;
    return NULL;
}

struct error *source_shelf_note(struct source_shelf *shelf, struct error *problem)
{
    HOLD_LOCK(&shelf->lock);
    return note(shelf, problem);
}

static struct error *load(const struct covered_file *file, struct source_text *text)
{
    return error_context(source_text_load(text, file->local_path), "cannot show the source");
}

struct error *source_shelf_load(struct source_shelf *shelf, const struct covered_file *file,
                                struct source_text *text, bool *is_loaded)
{
    struct error *const problem = load(file, text);
    *is_loaded = !problem;
    return problem ? source_shelf_note(shelf, problem) : NULL;
}

struct error *source_shelf_get(struct source_shelf *shelf, const struct covered_file *file,
                               const struct source_text **text)
{
    HOLD_LOCK(&shelf->lock);
    size_t place = shelf->texts.count;
    if (!map_find(&shelf->texts_by_file, (uintptr_t)file, &place)) {
        TRY_ALLOC(vector_push(&shelf->texts, NULL));
        TRY_ALLOC(map_add(&shelf->texts_by_file, (uintptr_t)file, place));
        AUTO(source_text) loaded = {0};
        struct error *const problem = load(file, &loaded);
        if (problem) {
            TRY(note(shelf, problem));
        } else {
            TRY_ALLOC(shelf->texts.items[place] = malloc(sizeof(loaded)));
            *shelf->texts.items[place] = TAKE(loaded);
        }
    }
    *text = shelf->texts.items[place];
    return NULL;
}

static int by_message(const void *left, const void *right)
{
    return strcmp((*(struct error *const *)left)->message,
                  (*(struct error *const *)right)->message);
}

void source_shelf_warn(struct source_shelf *shelf, const struct warnings *warnings)
{
    vector_sort(&shelf->problems, by_message);
    vector_for_each(problem, &shelf->problems)
        if (problem == shelf->problems.items || by_message((void *)(problem - 1), (void *)problem))
            warning(warnings, "%s", (*problem)->message);
}

void source_shelf_destroy(struct source_shelf *shelf)
{
    vector_for_each(text, &shelf->texts) {
        if (*text)
            source_text_destroy(*text);
        free(*text);
    }
    vector_for_each(problem, &shelf->problems)
        error_free(*problem);
    vector_destroy(&shelf->texts);
    map_destroy(&shelf->texts_by_file);
    vector_destroy(&shelf->problems);
}
