/* A raw profile of this runtime's version, in memory, that may be of another module or damaged. */
#pragma once

#include "profile/module.h"

struct view {
    const uint8_t *bytes;
    size_t size;
    struct raw_header header;
    struct raw_sections sections;
};

/* False unless the magic and the version are ours, and all that precedes the value data is there.
 */
bool pmrt_view_open(struct view *view, const void *bytes, size_t size);

/* Whether the variant and the size of every section are the module's. */
bool pmrt_view_has_shape(const struct view *view, const struct module *module);

/* Also true if neither has one. */
bool pmrt_view_has_build_id(const struct view *view, const struct module *module);

/* Compares the first `limit` records. The view must have the module's shape. */
bool pmrt_view_has_records(const struct view *view, const struct module *module, size_t limit);

/* Whether the view's counts can be added to the module's. It reads every record. */
bool pmrt_view_is_compatible(const struct view *view, const struct module *module);

static inline const struct record *view_records(const struct view *view)
{
    return (const struct record *)(view->bytes + view->sections.records.offset);
}

static inline const struct vtable *view_vtables(const struct view *view)
{
    return (const struct vtable *)(view->bytes + view->sections.vtables.offset);
}
