#pragma once

#include "heap/ops/load.h"

/*
 * Writes the listing of the raw or indexed heap profile at `path` to `output`. Of the options it
 * uses the binaries, the search and the warnings.
 */
MUST_CHECK struct error *heap_show(const char *path, const struct heap_load_options *options,
                                   const char *output);
