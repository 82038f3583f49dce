#include "common/libc.h"

#include <errno.h>
#include <sys/auxv.h>

/* Before glibc 2.34 it is in a library that the program may lack. */
extern void *dlsym(void *, const char *) __attribute__((weak, visibility("default")));
extern int __sigaction(int, const struct sigaction *, struct sigaction *)
    __attribute__((visibility("default")));

/* The way past the heap runtime's sigaction, which hides our handler from every module. */
extern __typeof__(sigaction) __memprof_libc_sigaction __attribute__((weak, visibility("default")));

/* The lookup finds a sanitizer's or a preloaded library's version too. Static programs have none.
 */
static void *resolve(void **cache, const char *name, void *under_other_name)
{
    if (!*cache) {
        const int saved_errno = errno;
        void *found = dlsym && getauxval(AT_BASE) ? dlsym(NULL, name) : NULL;
        *cache = found ? found : under_other_name;
        errno = saved_errno;
    }
    return *cache;
}

int pmrt_libc_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    static void *cache;
    if (__memprof_libc_sigaction)
        return __memprof_libc_sigaction(number, action, old);
    __typeof__(sigaction) *const call = resolve(&cache, "sigaction", __sigaction);
    return call(number, action, old);
}

sighandler_t pmrt_libc_signal(int number, sighandler_t handler)
{
    static void *cache;
    __typeof__(signal) *const call = resolve(&cache, "signal", ssignal);
    return call(number, handler);
}
