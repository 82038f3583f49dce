#include "counts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_counts(FILE_TEXT, data, size);
}
