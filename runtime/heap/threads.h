/*
 * Pausing the program's other threads, to learn their registers. This happens only once the process
 * is ending.
 *
 * It borrows the signal by which glibc has all threads change their user, since a program can
 * neither block nor handle that one. A thread whose system call it interrupts is held back for a
 * while afterwards, so that the process has normally ended before the call fails with EINTR.
 */
#pragma once

#include "heap/base.h"

struct thread_state {
    uintptr_t stack_pointer, thread_pointer;
    const uintptr_t *registers; /* valid during the pause */
    size_t register_count;
    bool is_first; /* of the process */
    const struct thread_state *next;
};

/* Returns false if some thread could not be paused. Call pmh_threads_resume in any case. */
bool pmh_threads_pause(const struct thread_state **others);
void pmh_threads_resume(void);
