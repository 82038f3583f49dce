/* The start of the preloaded runtime. The library is linked so that this constructor runs first. */
#include "heap/process.h"

OPTIONAL void __memprof_init(void);

/* An instrumented program has a runtime of its own, whose file we must not replace. */
static __attribute__((constructor)) void start(int count, char **arguments, char **environment)
{
    (void)count;
    (void)arguments;
    if (!__memprof_init)
        pmh_start(environment);
}
