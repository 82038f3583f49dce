/*
 * What operator new needs of C++, by way of the Itanium ABI that libstdc++ and libc++ share.
 * `code` is an address in the calling C++ code, whose library is asked if the program has none.
 */
#pragma once

#include "heap/base.h"

typedef void new_handler(void);

/* std::get_new_handler. */
new_handler *pmh_get_new_handler(uintptr_t code);

/* Returns only if the program was linked without std::bad_alloc. */
void pmh_throw_bad_alloc(uintptr_t code);

/* try { return function(argument); } catch (...) { return NULL; } */
void *pmh_call_and_catch(void *(*function)(const void *), const void *argument, uintptr_t code);
