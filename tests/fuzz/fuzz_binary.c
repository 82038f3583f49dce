/* Reads the probes of an ELF file in all three ways. */
#include "count/ops/correlate_probes.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct error *read_sections(const char *path, const struct probe_sections *sections)
{
    AUTO(object_file) file = {0};
    AUTO(name_cache) names = {0};
    AUTO(probe_table) table = {.names = &names};
    TRY(object_file_open(&file, path));
    return probes_from_sections(&table, &file, sections, 0);
}

static struct error *read_debug_info(const char *path)
{
    AUTO(object_file) file = {0};
    AUTO(name_cache) names = {0};
    AUTO(probe_table) table = {.names = &names};
    TRY(object_file_open(&file, path));
    return probes_from_dwarf(&table, &file,
                             &(struct dwarf_probe_options){true, 5, &(struct warnings){0}, {0}});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int descriptor = memfd_create("binary", 0);
    if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size)
        abort();
    char path[32];
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    error_free(read_sections(path, &loaded_probe_sections));
    error_free(read_sections(path, &unloaded_probe_sections));
    error_free(read_debug_info(path));
    close(descriptor);
    return 0;
}
