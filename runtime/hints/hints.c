/*
 * The eight forms of operator new that take a hint, which clang calls after -fmemory-profile-use.
 *
 * A cold block comes from a jemalloc arena of its own, so that it shares no page or cache line with
 * a hot one. Jemalloc's ordinary operator delete frees it, from any thread. Every other request,
 * and a cold one that the arena cannot serve, goes to the form without a hint. That form then
 * calls the new handler, and throws or returns null, as C++ requires.
 */
#include <dlfcn.h>
#include <errno.h>
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

/* A program without jemalloc still links and runs, and its hints do nothing. */
#pragma weak mallctl
#pragma weak mallocx

/* Clang passes 1 for cold, 128 for not cold, 222 for ambiguous and 254 for hot. */
enum {
    FIRST_WARM_HINT = 128
};

/* NOLINTBEGIN(bugprone-reserved-identifier): these are C++'s mangled names */
void *_Znwm(size_t);
void *_Znam(size_t);
void *_ZnwmRKSt9nothrow_t(size_t, const void *);
void *_ZnamRKSt9nothrow_t(size_t, const void *);
void *_ZnwmSt11align_val_t(size_t, size_t);
void *_ZnamSt11align_val_t(size_t, size_t);
void *_ZnwmSt11align_val_tRKSt9nothrow_t(size_t, size_t, const void *);
void *_ZnamSt11align_val_tRKSt9nothrow_t(size_t, size_t, const void *);
void _ZdlPv(void *);
void _ZdaPv(void *);
void _ZdlPvSt11align_val_t(void *, size_t);
void _ZdaPvSt11align_val_t(void *, size_t);
/* NOLINTEND(bugprone-reserved-identifier) */

static pthread_once_t arena_once = PTHREAD_ONCE_INIT;
static int arena_flags; /* for mallocx(); 0 if there is no cold arena */
static extent_hooks_t *default_hooks, cold_hooks;

static const void *module_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

/* A program, a sanitizer or a profiler may replace these, and must then see every block. */
static bool jemalloc_serves_new_and_delete(void)
{
    const void *const operators[] = {
        _Znwm,  _Znam,  _ZnwmSt11align_val_t,  _ZnamSt11align_val_t,
        _ZdlPv, _ZdaPv, _ZdlPvSt11align_val_t, _ZdaPvSt11align_val_t,
    };
    const void *const jemalloc = module_of(mallctl);
    if (!jemalloc || jemalloc == module_of(&arena_flags))
        return false;
    for (size_t i = 0; i < sizeof(operators) / sizeof(operators[0]); i++)
        if (module_of(operators[i]) != jemalloc)
            return false;
    return true;
}

/* One touched byte would keep a whole huge page of cold blocks in memory. */
static void *allocate_extent(extent_hooks_t *hooks, void *wanted, size_t size, size_t alignment,
                             bool *zero, bool *commit, unsigned arena)
{
    (void)hooks;
    void *const extent =
        default_hooks->alloc(default_hooks, wanted, size, alignment, zero, commit, arena);
    if (extent)
        madvise(extent, size, MADV_NOHUGEPAGE);
    return extent;
}

static void create_arena(void)
{
    unsigned arena;
    if (!jemalloc_serves_new_and_delete() ||
        mallctl("arenas.create", &arena, &(size_t){sizeof(arena)}, NULL, 0) != 0)
        return;
    char name[48];
    snprintf(name, sizeof(name), "arena.%u.extent_hooks", arena);
    if (mallctl(name, (void *)&default_hooks, &(size_t){sizeof(void *)}, NULL, 0) != 0)
        return;
    cold_hooks = *default_hooks;
    cold_hooks.alloc = allocate_extent;
    /* A thread's cache holds blocks of its own arena, so cold requests go past it. */
    if (mallctl(name, NULL, NULL, (void *)&(extent_hooks_t *){&cold_hooks}, sizeof(void *)) == 0)
        arena_flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
}

/* An alignment of 0 stands for the default. */
static void *allocate_cold(size_t size, size_t alignment)
{
    const int saved_errno = errno;
    pthread_once(&arena_once, create_arena);
    const int alignment_flag = alignment ? MALLOCX_LG_ALIGN(__builtin_ctzl(alignment)) : 0;
    void *const block = arena_flags && size ? mallocx(size, arena_flags | alignment_flag) : NULL;
    errno = saved_errno;
    return block;
}

/*
 * The cold half of each form has a frame of its own, whose name starts with profmill_cold_new. In
 * a heap profile of the finished program, that frame marks the blocks that really got the hint.
 */
#define LIST(...) __VA_ARGS__
#define HINTED_NEW(plain, alignment, parameters, arguments)                                   \
    static __attribute__((noinline)) void *profmill_cold_new##plain(LIST parameters)          \
    {                                                                                         \
        void *volatile block = allocate_cold(size, alignment);                                \
        if (!block)                                                                           \
            block = plain arguments;                                                          \
        return block;                                                                         \
    }                                                                                         \
    void *plain##12__hot_cold_t(LIST parameters, unsigned char hint)                          \
    {                                                                                         \
        return hint < FIRST_WARM_HINT ? profmill_cold_new##plain arguments : plain arguments; \
    }

HINTED_NEW(_Znwm, 0, (size_t size), (size))
HINTED_NEW(_Znam, 0, (size_t size), (size))
HINTED_NEW(_ZnwmRKSt9nothrow_t, 0, (size_t size, const void *tag), (size, tag))
HINTED_NEW(_ZnamRKSt9nothrow_t, 0, (size_t size, const void *tag), (size, tag))
HINTED_NEW(_ZnwmSt11align_val_t, align, (size_t size, size_t align), (size, align))
HINTED_NEW(_ZnamSt11align_val_t, align, (size_t size, size_t align), (size, align))
HINTED_NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, align, (size_t size, size_t align, const void *tag),
           (size, align, tag))
HINTED_NEW(_ZnamSt11align_val_tRKSt9nothrow_t, align, (size_t size, size_t align, const void *tag),
           (size, align, tag))
