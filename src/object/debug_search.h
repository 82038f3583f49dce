/*
 * Finds what was stripped from a binary. The caller names the section that it needs, and gets the
 * first file of the same build that holds it, from these places in turn:
 *
 *     NAME, .debug/NAME    beside the binary, for the NAME in its .gnu_debuglink
 *     FOLDER/PATH/NAME     where PATH is the binary's own folder, and FOLDER/NAME
 *     FOLDER/.build-id/ab/cdef.debug, and the same without ".debug"
 *     the servers in $DEBUGINFOD_URLS, only if asked for
 *
 * Each function opens the result into a zeroed `found`. Finding nothing is no error, and leaves it
 * zeroed; a damaged file in one of these places is one.
 */
#pragma once

#include "object/object_file.h"

struct debug_search {
    const char *const *folders; /* without any, /usr/lib/debug */
    size_t folder_count;
    bool debuginfod;
};

/* Whether the user has named a place, so that a build id alone is worth a search. */
static inline bool debug_search_was_requested(const struct debug_search *search)
{
    return search->folder_count || search->debuginfod;
}

MUST_CHECK struct error *debug_search_by_id(const struct debug_search *search, struct span build_id,
                                            enum section_role section, struct object_file *found);

/* Looks only where the .gnu_debuglink of `binary` leads. */
MUST_CHECK struct error *debug_search_by_link(const struct debug_search *search,
                                              const struct object_file *binary,
                                              enum section_role section, struct object_file *found);

/*
 * Finds the file to which dwz has moved the debug info that `file` shares with others: at `name`,
 * which may start from the folder of `file`, or else by its build id.
 */
MUST_CHECK struct error *debug_search_dwz(const struct debug_search *search,
                                          const struct object_file *file, const char *name,
                                          struct span build_id, struct object_file *found);
