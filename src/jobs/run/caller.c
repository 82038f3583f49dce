#include "jobs/run/caller.h"

#include "count/codec/name_section.h"
#include "object/symbol_table.h"

/* A static function's name follows its file's. A symbol may have an ending such as ".llvm.7". */
static bool names_symbol(struct span name, struct span symbol)
{
    size_t start = name.size;
    while (start > 0 && name.data[start - 1] != ':' && name.data[start - 1] != ';')
        start--;
    name = span_from(name, start);
    return span_starts_with(symbol, name) &&
           (symbol.size == name.size || symbol.data[name.size] == '.');
}

struct error *caller_find(const struct raw_view *view, const char *path, uint64_t address,
                          struct name_hashes *hashes)
{
    AUTO(object_file) file = {0};
    error_free(object_file_open(&file, path));
    if (file.format != OBJECT_ELF || !span_contains(view->binary_ids, file.build_id))
        return NULL;
    AUTO(symbol_table) symbols = {0};
    error_free(symbol_table_read(&symbols, &file));
    const char *const symbol = symbol_table_find(&symbols, address);
    if (!symbol)
        return NULL;
    AUTO(name_cache) cache = {0};
    AUTO_FREE struct symbol_vector names = {0};
    TRY(name_section_list(raw_view_cursor(view, view->names), &cache, &names));
    vector_for_each(name, &names)
        if (names_symbol(name->name, span_of(symbol)))
            TRY_ALLOC(vector_push(hashes, name->md5));
    return NULL;
}
