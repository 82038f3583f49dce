/*
 * Counters in shared memory need work at a fork. Were the child to go on sharing them, a function
 * on the stack would be entered once and left twice, and every count that is derived from the
 * difference of two counters would be wrong. Counters in private memory need nothing, so a program
 * outside `profmill run` and continuous mode has no fork handlers.
 */
#pragma once

/* Installs the handlers, once. */
void pmrt_watch_forks(void);

/* Call this, outside a session, before the module is unloaded. */
void pmrt_unwatch_forks(void);

/* For a fork that runs no handlers: these call those of every module that watches forks. */
void pmrt_before_raw_fork(void);
void pmrt_in_raw_child(void);
