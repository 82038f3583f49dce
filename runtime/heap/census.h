/* A census: a visit to every live block, for its age, its accesses and whether it is lost. */
#pragma once

#include "heap/base.h"

/*
 * Requires a stopped world. It changes no tally, so every dump is complete in itself and no block
 * is counted twice. Snapshots use it until pmh_process->census is set to zero.
 */
void pmh_take_census(unsigned shard, bool is_scanned);
