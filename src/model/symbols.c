#include "model/symbols.h"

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
