/*
 * Every form of C++'s operator new and delete, under their mangled names.
 *
 * The standard defines most forms in terms of simpler ones, and a program may replace any of them.
 * So a form allocates by itself only while the simpler one is still ours.
 */
#include "common/text.h"
#include "heap/linked/allocator.h"
#include "heap/linked/cxx.h"

#include <stdlib.h>

#define NEW_CALLER CALLER_WITH(HEAP_BY_NEW)

struct request {
    size_t size;
    size_t alignment; /* 0 for the default */
    const struct caller *caller;
};

HOT_INLINE void *try_new(struct request request)
{
    return request.alignment ? pmh_allocate_aligned(request.size, request.alignment, request.caller)
                             : pmh_allocate(request.size, request.caller);
}

/* Returns NULL once there is no handler. A handler may throw. */
static UNSEEN void *retry_with_handler(const void *argument)
{
    const struct request *request = argument;
    void *block = NULL;
    for (new_handler *make_room;
         !block && (make_room = pmh_get_new_handler(caller_pc(request->caller)));) {
        make_room();
        block = try_new(*request);
    }
    return block;
}

static UNSEEN __attribute__((cold, noinline)) void *retry_or_throw(size_t size, size_t alignment,
                                                                   const struct caller *caller)
{
    void *block = retry_with_handler(&(struct request){size, alignment, caller});
    if (block)
        return block;
    pmh_throw_bad_alloc(caller_pc(caller));
    pmrt_message(ERROR, "operator new failed for 0x%zx bytes, and the program lacks std::bad_alloc",
                 size);
    abort();
}

HOT_INLINE void *new_or_throw(size_t size, size_t alignment, const struct caller *caller)
{
    void *block = try_new((struct request){size, alignment, caller});
    return likely(block) ? block : retry_or_throw(size, alignment, caller);
}

/* Each form has a local name, to tell whether the program uses ours. */
#define DEFINE(type, name, mangled, parameters)                           \
    static UNSEEN type name parameters;                                   \
    EXPORTED __attribute__((weak, alias(#name))) type mangled parameters; \
    static UNSEEN type name parameters

DEFINE(void *, new_one, _Znwm, (size_t size))
{
    return new_or_throw(size, 0, NEW_CALLER);
}

DEFINE(void *, new_aligned, _ZnwmSt11align_val_t, (size_t size, size_t alignment))
{
    return new_or_throw(size, alignment, NEW_CALLER);
}

#define OWN_NEW (_Znwm == new_one)
#define OWN_ALIGNED_NEW (_ZnwmSt11align_val_t == new_aligned)

DEFINE(void *, new_array, _Znam, (size_t size))
{
    return OWN_NEW ? new_or_throw(size, 0, NEW_CALLER) : _Znwm(size);
}

DEFINE(void *, new_aligned_array, _ZnamSt11align_val_t, (size_t size, size_t alignment))
{
    return OWN_ALIGNED_NEW ? new_or_throw(size, alignment, NEW_CALLER)
                           : _ZnwmSt11align_val_t(size, alignment);
}

#define UNUSED __attribute__((unused))
#define SIZE size_t size UNUSED
#define ALIGNMENT size_t alignment UNUSED
#define NOTHROW const void *tag UNUSED

/* `replacement` is the throwing form, for when that is not `ours`. */
#define DEFINE_NOTHROW(mangled, alignment_or_0, ours, replacement, ...)                           \
    static UNSEEN void *call_for##mangled(const void *argument)                                   \
    {                                                                                             \
        const struct request *request = argument;                                                 \
        return replacement;                                                                       \
    }                                                                                             \
    OVERRIDE void *mangled(__VA_ARGS__)                                                           \
    {                                                                                             \
        const struct request request = {size, alignment_or_0, NEW_CALLER};                        \
        if (!(ours))                                                                              \
            return pmh_call_and_catch(call_for##mangled, &request, caller_pc(request.caller));    \
        void *block = try_new(request);                                                           \
        return block                                                                              \
                   ? block                                                                        \
                   : pmh_call_and_catch(retry_with_handler, &request, caller_pc(request.caller)); \
    }

DEFINE_NOTHROW(_ZnwmRKSt9nothrow_t, 0, OWN_NEW, _Znwm(request->size), SIZE, NOTHROW)
DEFINE_NOTHROW(_ZnamRKSt9nothrow_t, 0, _Znam == new_array && OWN_NEW, _Znam(request->size), SIZE,
               NOTHROW)
DEFINE_NOTHROW(_ZnwmSt11align_val_tRKSt9nothrow_t, alignment, OWN_ALIGNED_NEW,
               _ZnwmSt11align_val_t(request->size, request->alignment), SIZE, ALIGNMENT, NOTHROW)
DEFINE_NOTHROW(_ZnamSt11align_val_tRKSt9nothrow_t, alignment,
               _ZnamSt11align_val_t == new_aligned_array && OWN_ALIGNED_NEW,
               _ZnamSt11align_val_t(request->size, request->alignment), SIZE, ALIGNMENT, NOTHROW)

/* A program that replaces only `new` takes its blocks from malloc, which may not be ours. */
HOT_INLINE void delete_block(void *block)
{
    if (likely(span_of(block)))
        pmh_free(block);
    else
        free(block);
}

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
