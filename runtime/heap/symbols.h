/*
 * The dynamic symbols of loaded modules: finding them without dlsym, and leading them to us.
 *
 * LD_PRELOAD alone is not enough in two ways. A library opened with RTLD_DEEPBIND looks in its own
 * dependencies first. And we must not export a name such as mallocx, since programs test for it to
 * learn which allocator they have. So we change the allocator's own table of symbols, and whatever
 * finds its function from then on gets our wrapper of that same function.
 */
#pragma once

#include "heap/base.h"

#include <link.h>

/* The module's definition of a name, or NULL. */
Elf64_Sym *pmh_symbol_in(const struct link_map *module, const char *name);
/* The first module from `first` on that defines the name, or NULL. */
const struct link_map *pmh_module_defining(const struct link_map *first, const char *name);
const struct link_map *pmh_own_module(void);
const struct link_map *pmh_libc_module(void);

struct redirection {
    const char *name;
    void *wrapper;
    void **original; /* is set if the module has the function */
};

/* Leads later look-ups of a module's functions to the wrappers. */
void pmh_redirect_symbols(const struct link_map *module, const struct redirection *functions,
                          size_t count);
/* Does the same for the references that the loader has already bound, in all other modules. */
void pmh_redirect_references(const struct link_map *module, const struct redirection *functions,
                             size_t count);
