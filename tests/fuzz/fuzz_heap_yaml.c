/* Reads a heap profile in YAML, alone and added to itself. */
#include "common/file_kind.h"
#include "heap_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (file_kind_of((struct span){(const char *)data, size}) != FILE_TEXT)
        return -1;
    for (int times = 1; times <= 2; times++)
        check_input(data, size, &(struct heap_load_options){.warnings = &no_warnings}, times);
    return 0;
}
