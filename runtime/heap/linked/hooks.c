/* Hooks run outside the runtime, so they may allocate. */
#include "heap/linked/hooks.h"

enum {
    HOOK_CAPACITY = 5
};

typedef void malloc_hook(const volatile void *block, size_t size);
typedef void free_hook(const volatile void *block);

OPTIONAL malloc_hook __sanitizer_malloc_hook;
OPTIONAL free_hook __sanitizer_free_hook;
OPTIONAL int __sanitizer_ignore_free_hook(const volatile void *block);

bool pmh_has_hooks;

static struct {
    malloc_hook *on_malloc;
    free_hook *on_free;
} installed[HOOK_CAPACITY];
static int installed_count;

void pmh_hooks_start(void)
{
    pmh_has_hooks |=
        __sanitizer_malloc_hook || __sanitizer_free_hook || __sanitizer_ignore_free_hook;
}

EXPORTED int __sanitizer_install_malloc_and_free_hooks(malloc_hook *on_malloc, free_hook *on_free)
{
    if (!on_malloc || !on_free || installed_count == HOOK_CAPACITY)
        return 0;
    installed[installed_count].on_malloc = on_malloc;
    installed[installed_count].on_free = on_free;
    pmh_has_hooks = true;
    return ++installed_count;
}

UNSEEN void pmh_run_malloc_hooks(const void *block, size_t size)
{
    if (__sanitizer_malloc_hook)
        __sanitizer_malloc_hook(block, size);
    for (int i = 0; i < installed_count; i++)
        installed[i].on_malloc(block, size);
}

UNSEEN bool pmh_run_free_hooks(const void *block)
{
    if (__sanitizer_ignore_free_hook && __sanitizer_ignore_free_hook(block))
        return false;
    if (__sanitizer_free_hook)
        __sanitizer_free_hook(block);
    for (int i = 0; i < installed_count; i++)
        installed[i].on_free(block);
    return true;
}
