/*
 * The functions that allocators offer beside the malloc family: jemalloc's, mimalloc's, tcmalloc's
 * and their forms of operator new. A program reaches these wrappers only if it has the function.
 *
 * Every parameter is an integer or a pointer, so one signature serves all: a to f are the
 * arguments.
 */
#include "heap/preload/watch.h"
#include "heap/symbols.h"

#include <string.h>

/* clang-format off */
#define FUNCTIONS                                                                                  \
    FREES(free_sized) FREES(free_aligned_sized) FREES(cfree) FREES(vfree)                          \
    MOVES(reallocarray, a, product(b, c)) MOVES_OR_FREES(reallocf, a, b)                           \
                                                                                                   \
    NEW(_Znwm, a) NEW(_ZnwmRKSt9nothrow_t, a) NEW(_Znam, a) NEW(_ZnamRKSt9nothrow_t, a)            \
    NEW(_ZnwmSt11align_val_t, a) NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, a)                        \
    NEW(_ZnamSt11align_val_t, a) NEW(_ZnamSt11align_val_tRKSt9nothrow_t, a)                        \
    FREES(_ZdlPv) FREES(_ZdlPvm) FREES(_ZdlPvRKSt9nothrow_t) FREES(_ZdlPvSt11align_val_t)          \
    FREES(_ZdlPvmSt11align_val_t) FREES(_ZdlPvSt11align_val_tRKSt9nothrow_t)                       \
    FREES(_ZdaPv) FREES(_ZdaPvm) FREES(_ZdaPvRKSt9nothrow_t) FREES(_ZdaPvSt11align_val_t)          \
    FREES(_ZdaPvmSt11align_val_t) FREES(_ZdaPvSt11align_val_tRKSt9nothrow_t)                       \
                                                                                                   \
    ALLOCATES(mallocx, a) MOVES(rallocx, a, b) FREES(dallocx) FREES(sdallocx) RESIZES(xallocx)     \
                                                                                                   \
    ALLOCATES(tc_malloc, a) ALLOCATES(tc_malloc_skip_new_handler, a) ALLOCATES(tc_valloc, a)       \
    ALLOCATES(tc_pvalloc, a) ALLOCATES(tc_calloc, a * b) ALLOCATES(tc_memalign, b)                 \
    STORES(tc_posix_memalign) MOVES(tc_realloc, a, b)                                              \
    FREES(tc_free) FREES(tc_free_sized) FREES(tc_cfree)                                            \
    TC_NEW_AND_DELETE(tc_new, tc_delete) TC_NEW_AND_DELETE(tc_newarray, tc_deletearray)            \
                                                                                                   \
    MI_FAMILY(mi_, a, b, c) MI_FAMILY(mi_heap_, b, c, d)                                           \
    ALLOCATES(mi_zalloc_small, a) ALLOCATES(mi_valloc, a) ALLOCATES(mi_pvalloc, a)                 \
    ALLOCATES(mi_memalign, b) ALLOCATES(mi_aligned_alloc, b) STORES(mi_posix_memalign)             \
    ALLOCATES(mi_mbsdup, string_size(result)) ALLOCATES(mi_wcsdup, wide_string_size(result))       \
    MOVES(mi_reallocarray, a, product(b, c)) MOVES(mi_aligned_recalloc, a, product(b, c))          \
    MOVES(mi_aligned_offset_recalloc, a, product(b, c))                                            \
    EXPANDS(mi_expand) EXPANDS(mi__expand)                                                         \
    FREES(mi_free) FREES(mi_cfree) FREES(mi_free_size) FREES(mi_free_aligned)                      \
    FREES(mi_free_size_aligned)                                                                    \
    NEW(mi_new, a) NEW(mi_new_nothrow, a) NEW(mi_new_aligned, a) NEW(mi_new_aligned_nothrow, a)    \
    NEW(mi_new_n, a * b) NEW(mi_heap_alloc_new, b) NEW(mi_heap_alloc_new_n, b * c)                 \
    RENEWS(mi_new_realloc, b) RENEWS(mi_new_reallocn, b * c)

#define TC_NEW_AND_DELETE(new, delete)                                                             \
    NEW(new, a) NEW(new##_nothrow, a) NEW(new##_aligned, a) NEW(new##_aligned_nothrow, a)          \
    FREES(delete) FREES(delete##_sized) FREES(delete##_nothrow) FREES(delete##_aligned)            \
    FREES(delete##_sized_aligned) FREES(delete##_aligned_nothrow)

/* These exist with and without a heap in front of the arguments x, y and z. */
#define MI_FAMILY(mi, x, y, z)                                                                     \
    MI_ALIGNED(ALLOCATES, mi##malloc, x) MI_ALIGNED(ALLOCATES, mi##zalloc, x)                      \
    MI_ALIGNED(ALLOCATES, mi##calloc, (x) * (y))                                                   \
    ALLOCATES(mi##malloc_small, x) ALLOCATES(mi##mallocn, (x) * (y))                               \
    ALLOCATES(mi##strdup, string_size(result)) ALLOCATES(mi##strndup, string_size(result))         \
    MI_ALIGNED(MOVES, mi##realloc, x, y) MI_ALIGNED(MOVES, mi##rezalloc, x, y)                     \
    MI_ALIGNED(MOVES, mi##recalloc, x, product(y, z))                                              \
    MOVES(mi##reallocn, x, product(y, z)) MOVES_OR_FREES(mi##reallocf, x, y)

#define MI_ALIGNED(KIND, name, ...)                                                                \
    KIND(name, __VA_ARGS__) KIND(name##_aligned, __VA_ARGS__) KIND(name##_aligned_at, __VA_ARGS__)
/* clang-format on */

#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define ARGUMENTS a, b, c, d, e, f

typedef void *function(PARAMETERS);

static size_t string_size(const char *string)
{
    return string ? strlen(string) + 1 : 0;
}

static size_t wide_string_size(const unsigned short *string)
{
    size_t length = 0;
    while (string && string[length])
        length++;
    return (length + 1) * sizeof *string;
}

#define WRAPPER(name)             \
    static function *next_##name; \
    static UNSEEN void *wrap_##name(PARAMETERS)

#define ALLOCATES(name, size)                             \
    WRAPPER(name)                                         \
    {                                                     \
        if (!watch_begin())                               \
            return next_##name(ARGUMENTS);                \
        void *result = next_##name(ARGUMENTS);            \
        return pmh_watch_allocated(result, size, CALLER); \
    }

/* Like posix_memalign. */
#define STORES(name)                                                               \
    WRAPPER(name)                                                                  \
    {                                                                              \
        if (!watch_begin())                                                        \
            return next_##name(ARGUMENTS);                                         \
        void *error = next_##name(ARGUMENTS);                                      \
        pmh_watch_allocated((int)(intptr_t)error ? NULL : *(void **)a, c, CALLER); \
        return error;                                                              \
    }

#define FREES(name)                        \
    WRAPPER(name)                          \
    {                                      \
        if (!pmh_watch_freeing((void *)a)) \
            return next_##name(ARGUMENTS); \
        next_##name(ARGUMENTS);            \
        watch_end();                       \
        return NULL;                       \
    }

#define MOVES_TO(name, old, block, size, is_freed)                \
    WRAPPER(name)                                                 \
    {                                                             \
        struct move move;                                         \
        if (!pmh_watch_move_begin(&move, (void *)(old)))          \
            return next_##name(ARGUMENTS);                        \
        void *result = next_##name(ARGUMENTS);                    \
        pmh_watch_move_end(&move, block, size, is_freed, CALLER); \
        return result;                                            \
    }

#define MOVES(name, old, size) MOVES_TO(name, old, result, size, (size) == 0)
#define MOVES_OR_FREES(name, old, size) MOVES_TO(name, old, result, size, true)
#define EXPANDS(name) MOVES_TO(name, a, result, b, false)
/* It returns the usable size, which is less than was asked for if it failed. */
#define RESIZES(name) \
    MOVES_TO(name, a, (size_t)result >= b ? (void *)a : NULL, smaller((size_t)result, b + c), false)

/*
 * These can throw and run the program's new-handler, so the thread is not marked meanwhile. If they
 * get their block from another function that we watch, that has recorded it.
 */
#define NEW_IN_PLACE_OF(name, old, size)                                    \
    WRAPPER(name)                                                           \
    {                                                                       \
        if ((old) && pmh_watch_freeing((void *)(old)))                      \
            watch_end();                                                    \
        watch_forget_last();                                                \
        void *result = next_##name(ARGUMENTS);                              \
        if (watch_has_just_seen(result) || !watch_begin())                  \
            return result;                                                  \
        return pmh_watch_allocated(result, size, CALLER_WITH(HEAP_BY_NEW)); \
    }

#define NEW(name, size) NEW_IN_PLACE_OF(name, NULL, size)
#define RENEWS(name, size) NEW_IN_PLACE_OF(name, a, size)

FUNCTIONS

/* Destroying a heap of mimalloc frees all its blocks. */
typedef bool block_visitor(const void *heap, const void *area, void *block, size_t size, void *);
static bool (*visit_heap)(const void *heap, bool visits_blocks, block_visitor *, void *);

static bool forget_block(const void *heap, const void *area, void *block, size_t size, void *unused)
{
    (void)heap, (void)area, (void)size, (void)unused;
    if (pmh_watch_freeing(block))
        watch_end();
    return true;
}

WRAPPER(mi_heap_destroy)
{
    if (visit_heap && a)
        visit_heap((const void *)a, true, forget_block, NULL);
    return next_mi_heap_destroy(ARGUMENTS);
}

#undef ALLOCATES
#undef STORES
#undef FREES
#undef MOVES_TO
#undef NEW_IN_PLACE_OF
#define ROW(name) {#name, wrap_##name, (void **)&next_##name},
#define ALLOCATES(name, size) ROW(name)
#define STORES ROW
#define FREES ROW
#define MOVES_TO(name, old, block, size, is_freed) ROW(name)
#define NEW_IN_PLACE_OF(name, old, size) ROW(name)

void pmh_watch_allocator_api(const struct link_map *module, bool is_libc)
{
    enum {
        ROWS_OF_LIBC = 2 /* its reallocarray calls realloc, which we see */
    };
    static const struct redirection functions[] = {FUNCTIONS ROW(mi_heap_destroy)};
    static struct redirection found[sizeof functions / sizeof *functions];
    size_t count = 0;
    for (size_t i = 0; i < (is_libc ? ROWS_OF_LIBC : sizeof functions / sizeof *functions); i++)
        if (!*functions[i].original && pmh_symbol_in(module, functions[i].name))
            found[count++] = functions[i];
    const Elf64_Sym *visit = pmh_symbol_in(module, "mi_heap_visit_blocks");
    if (visit)
        visit_heap = (__typeof__(visit_heap))(module->l_addr + visit->st_value);
    if (count > 0) {
        pmh_redirect_symbols(module, found, count);
        pmh_redirect_references(module, found, count);
    }
}
