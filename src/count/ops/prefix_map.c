#include "count/ops/prefix_map.h"

#include "base/buffer.h"
#include "count/ops/edit.h"

static struct span without_final_slashes(struct span path)
{
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    return path;
}

struct error *prefix_map_add(struct prefix_map *map, const char *text)
{
    struct span to = span_of(text), from;
    if (!span_cut(&to, '=', &from))
        return error_new(ERROR_USAGE, "--prefix-map takes OLD=NEW, not '%s'", text);
    const struct prefix_move move = {without_final_slashes(from), without_final_slashes(to)};
    vector_for_each(other, &map->moves)
        if (span_equal(other->from, move.from) && !span_equal(other->to, move.to))
            return error_new(ERROR_USAGE, "--prefix-map gives '%.*s' two new places",
                             SPAN_ARGS(from));
    TRY_ALLOC(vector_push(&map->moves, move));
    return NULL;
}

static bool starts_component(struct span path, size_t at)
{
    return at == 0 || path.data[at - 1] == '/';
}

struct prefix_move prefix_move_between(struct span from, struct span to)
{
    size_t kept = 0;
    for (size_t size = 1; size <= MIN(from.size, to.size); size++) {
        const char c = from.data[from.size - size];
        if (c != to.data[to.size - size])
            break;
        if (c != '/' && starts_component(from, from.size - size) &&
            starts_component(to, to.size - size))
            kept = size;
    }
    return (struct prefix_move){without_final_slashes(span_slice(from, 0, from.size - kept)),
                                without_final_slashes(span_slice(to, 0, to.size - kept))};
}

/* Whether `path` is `prefix` or lies below it. `rest` is what follows, without the slash. */
static bool is_below(struct span path, struct span prefix, struct span *rest)
{
    if (!span_starts_with(path, prefix))
        return false;
    *rest = span_from(path, prefix.size);
    const bool slash_follows = span_starts_with(*rest, SPAN("/"));
    if (prefix.size == 0 || span_equal(prefix, SPAN("/")))
        return !slash_follows;
    *rest = span_from(*rest, slash_follows);
    return slash_follows || rest->size == 0;
}

/* Sets `used` for each move that fits, and adds the new name to `remapping`. */
static struct error *map_name(const struct prefix_map *map, struct symbol symbol, bool *used,
                              struct remapping *remapping)
{
    const struct span file = symbol_split_name(symbol.name).file;
    const struct prefix_move *best = NULL;
    struct span rest = {0}, below;
    vector_for_each(move, &map->moves) {
        if (file.size == 0 || !is_below(file, move->from, &below))
            continue;
        used[move - map->moves.items] = true;
        if (!best || move->from.size > best->from.size)
            best = move, rest = below;
    }
    if (!best)
        return NULL;
    AUTO(buffer) name = {0};
    buffer_span(&name, best->to);
    if (rest.size && best->to.size && !span_equal(best->to, SPAN("/")))
        buffer_char(&name, '/');
    buffer_span(&name, rest);
    buffer_span(&name, span_from(symbol.name, file.size));
    TRY(buffer_check(&name));
    return remapping_add(remapping, symbol.md5, buffer_contents(&name));
}

struct error *profile_map_prefixes(struct profile *profile, const struct prefix_map *map,
                                   const struct warnings *warnings)
{
    AUTO(symbols) names = {0};
    AUTO(remapping) remapping = {0};
    AUTO_FREE bool *used = calloc(map->moves.count, sizeof(*used));
    TRY_ALLOC(used);
    TRY(profile_names(profile, &names));
    vector_for_each(symbol, &names.list)
        TRY(map_name(map, *symbol, used, &remapping));
    for (size_t i = 0; i < map->moves.count; i++)
        if (!used[i])
            warning(warnings, "--prefix-map has no effect for '%.*s': no name has that path",
                    SPAN_ARGS(map->moves.items[i].from));
    return profile_remap(profile, &remapping, warnings);
}

void prefix_map_destroy(struct prefix_map *map)
{
    vector_destroy(&map->moves);
}
