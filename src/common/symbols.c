#include "common/symbols.h"

static struct error *append(struct symbols *symbols, struct symbol symbol)
{
    TRY_ALLOC(vector_push(&symbols->list, symbol));
    TRY_ALLOC(map_add(&symbols->by_md5, symbol.md5, symbols->list.count - 1));
    return NULL;
}

struct error *symbols_add(struct symbols *symbols, struct symbol symbol)
{
    return symbols_find(symbols, symbol.md5) ? NULL : append(symbols, symbol);
}

struct error *symbols_add_list(struct symbols *symbols, const struct symbol_vector *list)
{
    TRY_ALLOC(map_reserve(&symbols->by_md5, list->count));
    vector_for_each(symbol, list)
        TRY(symbols_add(symbols, *symbol));
    return NULL;
}

struct error *symbols_intern(struct symbols *symbols, struct symbol symbol, struct arena *arena,
                             size_t *index)
{
    if (map_find(&symbols->by_md5, symbol.md5, index))
        return NULL;
    *index = symbols->list.count;
    symbol.name = arena_copy_span(arena, symbol.name);
    TRY_ALLOC(symbol.name.data);
    return append(symbols, symbol);
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t md5)
{
    size_t index;
    return map_find(&symbols->by_md5, md5, &index) ? &symbols->list.items[index] : NULL;
}

void symbols_destroy(struct symbols *symbols)
{
    vector_destroy(&symbols->list);
    map_destroy(&symbols->by_md5);
}

/* The colons of Objective-C's "-[A b:c:]" and of C++'s "a::b" separate nothing. */
static const char *find_file_colon(struct span name)
{
    const char *const method =
        memmem(name.data, name.size, "-[", 2) ?: memmem(name.data, name.size, "+[", 2);
    const char *const colon =
        memrchr(name.data, ':', method ? (size_t)(method - name.data) : name.size);
    return colon && colon != name.data && colon[-1] != ':' ? colon : NULL;
}

struct qualified_name symbol_split_name(struct span name)
{
    const char *const separator = memrchr(name.data, ';', name.size) ?: find_file_colon(name);
    const size_t file_size = separator ? (size_t)(separator - name.data) : 0;
    return (struct qualified_name){span_slice(name, 0, file_size),
                                   span_from(name, file_size ? file_size + 1 : 0)};
}
