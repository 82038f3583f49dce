/*
 * Reading a page of a mapped file that has been truncated raises SIGBUS. A guard lets the reader go
 * on, with zeros in place of the lost pages, and find out afterwards. The process has to take part:
 * its handler of SIGBUS calls mapping_guard_patch().
 */
#pragma once

#include "base/span.h"

struct mapping_guard;

/* Promises that the handler is installed. Call it before any thread starts. */
void mapping_guards_enable(void);

/* NULL if guards are not enabled, or all are in use. */
struct mapping_guard *mapping_guard_acquire(void);

void mapping_guard_watch(struct mapping_guard *guard, struct span mapping);

/* Whether any reader has seen zeros in place of the file's bytes. */
bool mapping_guard_was_hit(const struct mapping_guard *guard);

/* Call it before the mapping is removed. */
void mapping_guard_release(struct mapping_guard *guard);

/* For the handler. Returns whether the address was guarded, and can be read now. */
bool mapping_guard_patch(const void *address);
