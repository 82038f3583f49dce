/*
 * Every form of C++'s operator new and delete, under their mangled names.
 *
 * The standard defines most forms in terms of simpler ones, and a program may replace any of them.
 * So a form allocates by itself only while the simpler one is still ours.
 */
#include "common/text.h"
#include "heap/blocks.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef void handler(void);

/* std::get_new_handler and std::__throw_bad_alloc, in both libstdc++ and libc++. */
OPTIONAL handler *_ZSt15get_new_handlerv(void);
OPTIONAL void _ZSt17__throw_bad_allocv(void);

/* A C program can open a C++ library later, and privately: then only that library can tell. */
static void *look_up(void *linked, const char *name, const struct caller *caller)
{
    Dl_info module;
    if (linked || !dladdr((const void *)caller->pc, &module))
        return linked;
    void *library = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *found = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    return found;
}

#define LOOK_UP(name, caller) ((__typeof__(&(name)))look_up((void *)(name), #name, caller))

static handler *new_handler(const struct caller *caller)
{
    handler *(*get)(void) = LOOK_UP(_ZSt15get_new_handlerv, caller);
    return get ? get() : NULL;
}

HOT_INLINE void *try_new(size_t size, size_t alignment, const struct caller *caller)
{
    return alignment ? pmh_allocate_aligned(size, alignment, caller) : pmh_allocate(size, caller);
}

static UNSEEN __attribute__((cold, noinline)) void *retry_or_throw(size_t size, size_t alignment,
                                                                   const struct caller *caller)
{
    for (handler *make_room; (make_room = new_handler(caller));) {
        make_room();
        void *block = try_new(size, alignment, caller);
        if (block)
            return block;
    }
    handler *throw_bad_alloc = LOOK_UP(_ZSt17__throw_bad_allocv, caller);
    if (throw_bad_alloc)
        throw_bad_alloc();
    pmrt_message(ERROR,
                 "operator new failed for 0x%zx bytes, and the program was linked without "
                 "the means to throw std::bad_alloc",
                 size);
    abort();
}

HOT_INLINE void *new_or_throw(size_t size, size_t alignment, const struct caller *caller)
{
    void *block = try_new(size, alignment, caller);
    return likely(block) ? block : retry_or_throw(size, alignment, caller);
}

/* Each form has a local name, to tell whether the program uses ours. */
#define DEFINE(type, name, mangled, parameters)                           \
    static UNSEEN type name parameters;                                   \
    EXPORTED __attribute__((weak, alias(#name))) type mangled parameters; \
    static UNSEEN type name parameters

DEFINE(void *, new_one, _Znwm, (size_t size))
{
    return new_or_throw(size, 0, CALLER);
}

DEFINE(void *, new_aligned, _ZnwmSt11align_val_t, (size_t size, size_t alignment))
{
    return new_or_throw(size, alignment, CALLER);
}

#define OWN_NEW (_Znwm == new_one)
#define OWN_ALIGNED_NEW (_ZnwmSt11align_val_t == new_aligned)

DEFINE(void *, new_array, _Znam, (size_t size))
{
    return OWN_NEW ? new_or_throw(size, 0, CALLER) : _Znwm(size);
}

DEFINE(void *, new_aligned_array, _ZnamSt11align_val_t, (size_t size, size_t alignment))
{
    return OWN_ALIGNED_NEW ? new_or_throw(size, alignment, CALLER)
                           : _ZnwmSt11align_val_t(size, alignment);
}

/*
 * A nothrow form must catch what a new-handler or a replaced form throws, which C cannot do. In
 * those cases the C++ library's own nothrow form does the job, if it is in a shared library.
 */
#define DEFINE_NOTHROW(mangled, parameters, arguments, alignment, is_ours, throwing_call) \
    OVERRIDE void *mangled parameters                                                     \
    {                                                                                     \
        static void *_Atomic next;                                                        \
        const bool tried = is_ours;                                                       \
        void *block = tried ? try_new(size, alignment, CALLER) : NULL;                    \
        if (likely(block) || (tried && !new_handler(CALLER)))                             \
            return block;                                                                 \
        if (!next)                                                                        \
            next = dlsym(RTLD_NEXT, #mangled);                                            \
        __typeof__(&(mangled)) catching = (__typeof__(&(mangled)))next;                   \
        return catching ? catching arguments : (throwing_call);                           \
    }

DEFINE_NOTHROW(_ZnwmRKSt9nothrow_t, (size_t size, const void *tag), (size, tag), 0, OWN_NEW,
               _Znwm(size))
DEFINE_NOTHROW(_ZnamRKSt9nothrow_t, (size_t size, const void *tag), (size, tag), 0,
               OWN_NEW &&_Znam == new_array, _Znam(size))
DEFINE_NOTHROW(_ZnwmSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, const void *tag),
               (size, alignment, tag), alignment, OWN_ALIGNED_NEW,
               _ZnwmSt11align_val_t(size, alignment))
DEFINE_NOTHROW(_ZnamSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, const void *tag),
               (size, alignment, tag), alignment,
               OWN_ALIGNED_NEW &&_ZnamSt11align_val_t == new_aligned_array,
               _ZnamSt11align_val_t(size, alignment))

/* A program that replaces only `new` gets its blocks from malloc, which it may also have replaced.
 */
HOT_INLINE void delete_block(void *block)
{
    if (likely(span_of(block)))
        pmh_free(block);
    else
        free(block);
}

#define UNUSED __attribute__((unused))
#define SIZE size_t size UNUSED
#define ALIGNMENT size_t alignment UNUSED
#define NOTHROW const void *tag UNUSED
#define DEFINE_DELETE(mangled, call, ...) \
    OVERRIDE void mangled(__VA_ARGS__)    \
    {                                     \
        call;                             \
    }

DEFINE_DELETE(_ZdlPv, delete_block(block), void *block)
DEFINE_DELETE(_ZdlPvSt11align_val_t, delete_block(block), void *block, ALIGNMENT)
DEFINE_DELETE(_ZdlPvm, _ZdlPv(block), void *block, SIZE)
DEFINE_DELETE(_ZdlPvRKSt9nothrow_t, _ZdlPv(block), void *block, NOTHROW)
DEFINE_DELETE(_ZdaPv, _ZdlPv(block), void *block)
DEFINE_DELETE(_ZdaPvm, _ZdaPv(block), void *block, SIZE)
DEFINE_DELETE(_ZdaPvRKSt9nothrow_t, _ZdaPv(block), void *block, NOTHROW)

#define DELETE_ALIGNED _ZdlPvSt11align_val_t(block, alignment)
#define DELETE_ALIGNED_ARRAY _ZdaPvSt11align_val_t(block, alignment)
DEFINE_DELETE(_ZdlPvmSt11align_val_t, DELETE_ALIGNED, void *block, SIZE, ALIGNMENT)
DEFINE_DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, DELETE_ALIGNED, void *block, ALIGNMENT, NOTHROW)
DEFINE_DELETE(_ZdaPvSt11align_val_t, DELETE_ALIGNED, void *block, ALIGNMENT)
DEFINE_DELETE(_ZdaPvmSt11align_val_t, DELETE_ALIGNED_ARRAY, void *block, SIZE, ALIGNMENT)
DEFINE_DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, DELETE_ALIGNED_ARRAY, void *block, ALIGNMENT,
              NOTHROW)
