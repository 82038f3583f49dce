/* Whole objects and .covmapping files: their headers, file tables, names and records. */
#include "coverage_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size)
        check_coverage((struct span){(const char *)data, size});
    return 0;
}
