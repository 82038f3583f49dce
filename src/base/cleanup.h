/*
 * Scope cleanup, so that an early return needs no goto ladder. Every owning struct in the project
 * is valid when zeroed and has a NAME_destroy(struct NAME *), which gives
 *
 *     AUTO(arena) names = {0};
 */
#pragma once

#include <stdlib.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO(name) CLEANUP(name##_destroy) struct name

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

/* For a pointer from malloc(). */
#define AUTO_FREE CLEANUP(free_pointer)

/* Moves a value out of `owner`, leaving it zeroed so that its cleanup does nothing. */
#define TAKE(owner)                       \
    ({                                    \
        __auto_type taken_ = (owner);     \
        (owner) = (__typeof__(owner)){0}; \
        taken_;                           \
    })
