/* Segments are found with _dl_find_object, which takes no lock and so is safe inside malloc. */
#include "heap/segments.h"

#include "common/build_id.h"
#include "common/files.h"
#include "heap/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define SPARE_RANGE_SIZE (UINT64_C(1) << 36)

static struct {
    struct arena arena;
    struct segment *first;
    uint64_t spare_range;
    char program_path[PATH_MAX];
    char library_path[PATH_MAX];
} known = {.spare_range = UINT64_C(1) << 56};

struct module {
    uintptr_t load_bias;
    const Elf64_Phdr *headers;
    size_t header_count;
    const char *path;
};

static uint64_t size_of(const struct heap_raw_segment *segment)
{
    return segment->end - segment->start;
}

static bool is_same(const struct segment *segment, const struct heap_raw_segment *other,
                    const char *path)
{
    const struct heap_raw_segment *stored = &segment->stored;
    return stored->start - stored->load_bias == other->start - other->load_bias &&
           size_of(stored) == size_of(other) &&
           memcmp(stored->build_id, other->build_id, sizeof other->build_id) == 0 &&
           (other->build_id_size > 0 || strcmp(segment->path, path) == 0);
}

static struct segment *add_segment(struct heap_raw_segment stored, const char *path)
{
    struct segment **link = &known.first;
    bool range_is_taken = false;
    for (; *link; link = &(*link)->next) {
        if (is_same(*link, &stored, path))
            return *link;
        range_is_taken |= stored.start < (*link)->stored.end && (*link)->stored.start < stored.end;
    }
    if (range_is_taken) {
        const uint64_t shift = (known.spare_range += SPARE_RANGE_SIZE) - stored.load_bias;
        stored.start += shift;
        stored.end += shift;
        stored.load_bias += shift;
    }
    const size_t path_size = strlen(path) + 1;
    struct segment *segment =
        pmh_arena_allocate(&known.arena, sizeof *segment + path_size, _Alignof(struct segment));
    if (!segment)
        return NULL;
    segment->stored = stored;
    memcpy(segment->path, path, path_size);
    return *link = segment;
}

static void add_module(const struct module *module)
{
    const struct pmrt_build_id id =
        pmrt_find_build_id(module->load_bias, module->headers, module->header_count);
    struct heap_raw_segment stored = {.load_bias = module->load_bias,
                                      .build_id_size = smaller(id.size, HEAP_BUILD_ID_MAX)};
    if (id.size > 0)
        memcpy(stored.build_id, id.bytes, stored.build_id_size);
    for (size_t i = 0; i < module->header_count; i++) {
        const Elf64_Phdr *header = &module->headers[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
            continue;
        stored.start = module->load_bias + header->p_vaddr;
        stored.end = stored.start + header->p_memsz;
        struct segment *segment = add_segment(stored, module->path);
        if (segment)
            segment->loaded_at = stored.start;
    }
}

static struct module describe_library(const struct dl_find_object *found)
{
    const struct link_map *map = found->dlfo_link_map;
    const Elf64_Ehdr *elf = found->dlfo_map_start;
    if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0) /* a later part of a library with gaps */
        elf = (const Elf64_Ehdr *)map->l_addr;
    const bool has_file =
        strchr(map->l_name, '/') &&
        pmrt_absolute_path(map->l_name, known.library_path, sizeof known.library_path) == 0;
    return (struct module){map->l_addr, (const Elf64_Phdr *)((const char *)elf + elf->e_phoff),
                           elf->e_phnum, has_file ? known.library_path : ""};
}

static bool add_module_at(uintptr_t address)
{
    struct dl_find_object found;
    if (pmh_next._dl_find_object((void *)address, &found) != 0)
        return false;
    const int errno_before = errno;
    const struct module module =
        found.dlfo_link_map->l_name[0] != '\0'
            ? describe_library(&found)
            : (struct module){found.dlfo_link_map->l_addr, (const Elf64_Phdr *)getauxval(AT_PHDR),
                              getauxval(AT_PHNUM), known.program_path};
    add_module(&module);
    errno = errno_before;
    return true;
}

void pmh_segments_start(void)
{
    if (readlink("/proc/self/exe", known.program_path, sizeof known.program_path - 1) < 0)
        pmrt_absolute_path((const char *)getauxval(AT_EXECFN), known.program_path, PATH_MAX);
    add_module_at(getauxval(AT_ENTRY));
}

const struct segment *pmh_first_segment(void)
{
    return known.first;
}

static uint64_t translate(uintptr_t address)
{
    for (const struct segment *segment = known.first; segment; segment = segment->next)
        if (segment->loaded_at && address - segment->loaded_at < size_of(&segment->stored))
            return address - segment->loaded_at + segment->stored.start;
    return 0;
}

uint64_t pmh_profile_address(uintptr_t address)
{
    const uint64_t translated = translate(address);
    return translated || !add_module_at(address) ? translated : translate(address);
}

const struct segment *pmh_segment_at(uint64_t address)
{
    const struct segment *segment = known.first;
    while (segment && address - segment->stored.start >= size_of(&segment->stored))
        segment = segment->next;
    return segment;
}

void pmh_segments_forget(void)
{
    for (struct segment *segment = known.first; segment; segment = segment->next)
        segment->loaded_at = 0;
}
