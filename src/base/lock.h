#pragma once

#include "base/cleanup.h"

#include <pthread.h>

static inline void unlock_held(pthread_mutex_t *const *held)
{
    pthread_mutex_unlock(*held);
}

/* Holds `mutex` to the end of the enclosing block. */
#define HOLD_LOCK(mutex) \
    CLEANUP(unlock_held) \
    __attribute__((unused)) pthread_mutex_t *const held_ = (pthread_mutex_lock(mutex), (mutex))
