#include "sample/model/names.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

static const struct sample_name *find(const struct sample_names *names,
                                      const struct sample_name *wanted)
{
    struct map_search search = map_search(&names->by_key, wanted->key);
    for (size_t i; map_next(&search, &i);) {
        const struct sample_name *const name = names->list.items[i];
        if (name->is_md5 == wanted->is_md5 &&
            (name->is_md5 || span_equal(name->text, wanted->text)))
            return name;
    }
    return NULL;
}

static const struct sample_name *add(struct sample_names *names, struct sample_name copy)
{
    struct sample_name *const name = arena_alloc(&names->arena, sizeof(*name));
    copy.text = arena_copy_span(&names->arena, copy.text);
    copy.index = (uint32_t)names->list.count;
    if (!name || !copy.text.data || copy.index == UINT32_MAX)
        return NULL;
    *name = copy;
    if (!vector_push(&names->list, name) || !map_add(&names->by_key, name->key, name->index))
        return NULL;
    return name;
}

const struct sample_name *sample_name_import(struct sample_names *names,
                                             const struct sample_name *foreign)
{
    const struct sample_name *const known = find(names, foreign);
    return known ? known : add(names, *foreign);
}

const struct sample_name *sample_name_of_text(struct sample_names *names, struct span text)
{
    return sample_name_import(names, &(struct sample_name){.text = text, .key = hash_span(text)});
}

const struct sample_name *sample_name_of_md5(struct sample_names *names, uint64_t md5)
{
    char digits[21];
    snprintf(digits, sizeof(digits), "%" PRIu64, md5);
    const struct sample_name name = {.text = span_of(digits), .key = md5, .is_md5 = true};
    return sample_name_import(names, &name);
}

uint64_t sample_name_md5(const struct sample_name *name)
{
    return name->is_md5 ? name->key : name_md5(name->text);
}

static int compare_listed(const void *left, const void *right)
{
    const struct sample_name *const *const a = left, *const *const b = right;
    return sample_name_compare(*a, *b);
}

void sample_name_list_sort(struct sample_name_list *list)
{
    vector_sort(list, compare_listed);
}

struct error *sample_names_sorted(const struct sample_names *names, struct sample_name_list *sorted)
{
    vector_for_each(name, &names->list)
        TRY_ALLOC(vector_push(sorted, *name));
    sample_name_list_sort(sorted);
    return NULL;
}

void sample_names_destroy(struct sample_names *names)
{
    vector_destroy(&names->list);
    map_destroy(&names->by_key);
    arena_destroy(&names->arena);
}
