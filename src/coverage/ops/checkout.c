#include "coverage/ops/checkout.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/vector.h"

struct candidate {
    struct span folder;
    size_t files; /* below it that the project has */
};

struct candidates {
    VECTOR(struct candidate) list;
    struct map by_folder;
};

static void candidates_destroy(struct candidates *candidates)
{
    vector_destroy(&candidates->list);
    map_destroy(&candidates->by_folder);
}

static struct error *vote(struct candidates *candidates, struct span folder)
{
    struct map_search search = map_search(&candidates->by_folder, hash_span(folder));
    for (size_t i; map_next(&search, &i);) {
        if (span_equal(candidates->list.items[i].folder, folder)) {
            candidates->list.items[i].files++;
            return NULL;
        }
    }
    TRY_ALLOC(vector_push(&candidates->list, (struct candidate){folder, 1}) &&
              map_add(&candidates->by_folder, search.key, candidates->list.count - 1));
    return NULL;
}

/* Of a folder and one within it that have as many files, the outer explains more of each path. */
static struct candidate best_of(const struct candidates *candidates)
{
    struct candidate best = {SPAN(""), 0};
    bool tied = false;
    vector_for_each(candidate, &candidates->list) {
        if (candidate->files > best.files) {
            best = *candidate;
            tied = false;
        } else if (candidate->files == best.files) {
            tied |= !span_starts_with(candidate->folder, best.folder);
        }
    }
    return tied ? (struct candidate){SPAN(""), 0} : best;
}

struct error *checkout_find(const struct span *paths, size_t count, project_has_file *has_file,
                            void *context, struct span *folder)
{
    AUTO(candidates) candidates = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t end = 1; end < paths[i].size; end++)
            if (paths[i].data[end - 1] == '/' &&
                has_file(context, paths[i], span_from(paths[i], end)))
                TRY(vote(&candidates, span_slice(paths[i], 0, end)));
    const struct candidate best = best_of(&candidates);
    size_t below = 0;
    for (size_t i = 0; i < count; i++)
        below += span_starts_with(paths[i], best.folder);
    *folder = 2 * best.files >= below ? best.folder : SPAN("");
    return NULL;
}
