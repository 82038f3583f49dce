#include "model/symbols.h"

struct error *symbols_add(struct symbols *symbols, struct symbol symbol)
{
    if (symbols_find(symbols, symbol.md5))
        return NULL;
    TRY_ALLOC(vector_push(&symbols->list, symbol));
    TRY_ALLOC(map_add(&symbols->by_md5, symbol.md5, symbols->list.count - 1));
    return NULL;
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
