#include "jobs/cov/glob.h"

#include "base/cleanup.h"
#include "base/path.h"

#include <fnmatch.h>

#define ANY_FOLDERS "?(*/)"

/* Makes `text` relative to the root if it lies there, and else absolute. */
static void place(struct glob *glob, struct span text, struct span root, struct buffer *path)
{
    path_join(path, span_starts_with(text, SPAN("/")) ? SPAN("") : root, text);
    buffer_char(path, '/');
    glob->is_outside = !span_starts_with(buffer_contents(path), root);
}

static void translate(struct span text, struct buffer *pattern)
{
    for (size_t i = 0; i < text.size;) {
        const struct span rest = span_from(text, i);
        if (span_starts_with(rest, SPAN("**/")) || (i == 0 && span_starts_with(rest, SPAN("*/")))) {
            buffer_text(pattern, ANY_FOLDERS);
            i += strspn(rest.data, "*") + 1;
        } else {
            buffer_char(pattern, text.data[i++]);
        }
    }
}

struct error *glob_compile(struct glob *glob, const char *text, struct span root,
                           struct arena *arena)
{
    const struct span trimmed = span_trim(span_of(text));
    if (trimmed.size == 0)
        return error_new(ERROR_USAGE, "a pattern of --include or --exclude is empty");
    *glob = (struct glob){.text = text, .is_bare = !memchr(trimmed.data, '/', trimmed.size - 1)};
    AUTO(buffer) path = {0};
    place(glob, trimmed, root, &path);
    TRY(buffer_check(&path));
    const struct span placed = span_from(buffer_contents(&path), glob->is_outside ? 0 : root.size);
    glob->is_bare &= !glob->is_outside && placed.size;
    glob->is_general = placed.size == 0 || (glob->is_bare && strpbrk(text, "*?["));

    AUTO(buffer) pattern = {0};
    if (placed.size)
        translate(span_slice(placed, 0, placed.size - 1), &pattern);
    else
        buffer_text(&pattern, "[!/]*");
    TRY(buffer_check(&pattern));
    TRY_ALLOC(glob->pattern = arena_copy_span(arena, buffer_contents(&pattern)).data);
    return NULL;
}

static bool matches_from_start(const struct glob *glob, const char *path)
{
    return fnmatch(glob->pattern, path, FNM_LEADING_DIR | FNM_EXTMATCH) == 0;
}

bool glob_matches(const struct glob *glob, const char *path)
{
    while (!matches_from_start(glob, path)) {
        path = strchr(path, '/');
        if (!glob->is_bare || !path)
            return false;
        path++;
    }
    return true;
}

bool glob_names(const struct glob *glob, const char *path)
{
    return !glob->is_general && matches_from_start(glob, path);
}
