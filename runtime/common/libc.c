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

static __typeof__(sigaction) *find_sigaction(void)
{
    static void *cache;
    if (__memprof_libc_sigaction)
        return __memprof_libc_sigaction;
    return resolve(&cache, "sigaction", __sigaction);
}

static __typeof__(signal) *find_signal(void)
{
    static void *cache;
    return resolve(&cache, "signal", ssignal);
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
