/* What the libFuzzer targets share. */
#pragma once

#include "base/error.h"
#include "base/span.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Frees the error, if there is one. */
static inline bool succeeded(struct error *error)
{
    error_free(error);
    return !error;
}
