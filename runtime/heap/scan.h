/*
 * The scan at exit, which tells lost blocks from reachable ones as a garbage collector would.
 *
 * Any aligned word that points into a block reaches it. The roots are the writable segments of all
 * modules, the program's own mappings, the loader's blocks, and each thread's registers, live stack
 * and thread-local storage. The allocator's memory and the stacks of ended threads are no roots,
 * since they are full of old pointers.
 */
#pragma once

#include "heap/base.h"

/*
 * Sets is_reachable in the blocks, and returns false if it could not. It requires a stopped world,
 * and works once. The calling thread's stack is live from `stack` on, with its registers in it.
 */
bool pmh_scan(const void *stack);
