#include "common/libc.h"

#include "common/build_id.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/auxv.h>

/* Before glibc 2.34 it is in a library that the program may lack. */
extern void *dlsym(void *, const char *) __attribute__((weak, visibility("default")));

/*
 * libc's other name for sigaction serves a static program. A shared musl hides it, so the reference
 * is weak. The other two bring it into a static link, with glibc and with musl, and are not called.
 */
extern int __sigaction(int, const struct sigaction *, struct sigaction *)
    __attribute__((weak, visibility("default")));
__asm__(".globl sigignore, posix_spawn");

/* The way past the heap runtime's sigaction, which hides our handler from every module. */
extern __typeof__(sigaction) __memprof_libc_sigaction __attribute__((weak, visibility("default")));

/* From hide/exported.c, if that is linked. */
extern const void *const pmrt_exported_calls[2] __attribute__((weak, visibility("hidden")));

#define NEXT_MODULES ((void *)-1L) /* RTLD_NEXT */

static bool is_own_export(const void *function)
{
    return PMRT_IS_LINKED(pmrt_exported_calls) &&
           (function == pmrt_exported_calls[0] || function == pmrt_exported_calls[1]);
}

/* The lookup also finds a sanitizer's or a preloaded library's version. A static program has none.
 */
static void *resolve(void **cache, const char *name, void *under_other_name)
{
    if (!*cache) {
        const int saved_errno = errno;
        void *found = dlsym && getauxval(AT_BASE) ? dlsym(NULL, name) : NULL;
        if (found && is_own_export(found))
            found = dlsym(NEXT_MODULES, name);
        *cache = found ? found : under_other_name;
        errno = saved_errno;
    }
    return *cache;
}

static __typeof__(sigaction) *find_sigaction(void)
{
    static void *cache;
    if (__memprof_libc_sigaction)
        return __memprof_libc_sigaction;
    return resolve(&cache, "sigaction", __sigaction);
}

/* For a static program, in which libc's own is out of reach. */
static sighandler_t signal_by_sigaction(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    return pmrt_libc_sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static __typeof__(signal) *find_signal(void)
{
    static void *cache;
    return resolve(&cache, "signal", signal_by_sigaction);
}

void pmrt_find_libc_calls(void)
{
    find_sigaction();
    find_signal();
}

int pmrt_libc_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return find_sigaction()(number, action, old);
}

sighandler_t pmrt_libc_signal(int number, sighandler_t handler)
{
    return find_signal()(number, handler);
}
