#include "cli/response_file.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/words.h"

#include <unistd.h>

enum {
    DEPTH_LIMIT = 16
};

/* Like the words of argv, these live as long as the process. */
static struct arena words;

static struct error *expand(const char *argument, struct string_list *arguments, unsigned depth)
{
    const char *const path = argument + 1;
    if (argument[0] != '@' || access(path, F_OK) != 0) {
        TRY_ALLOC(vector_push(arguments, argument));
        return NULL;
    }
    if (depth == DEPTH_LIMIT)
        return error_new(ERROR_USAGE, "%s: @files nest more than %d deep; does one name itself?",
                         path, DEPTH_LIMIT);
    AUTO(file) file = {0};
    struct lines lines;
    TRY(file_load(&file, path));
    TRY(error_context(lines_open(&lines, file.contents), "%s", path));
    for (struct span text = span_trim(lines.rest); text.size; text = span_trim(text)) {
        AUTO(buffer) word = {0};
        word_take(&text, &word);
        TRY(buffer_check(&word));
        const char *const copy = arena_copy_span(&words, buffer_contents(&word)).data;
        TRY_ALLOC(copy);
        TRY(expand(copy, arguments, depth + 1));
    }
    return NULL;
}

struct error *response_file_expand(const char *argument, struct string_list *arguments)
{
    return expand(argument, arguments, 0);
}
