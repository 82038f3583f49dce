/* Segments are found with _dl_find_object, which takes no lock and so is safe inside malloc. */
#include "heap/segments.h"

#include "common/build_id.h"
#include "common/files.h"
#include "heap/next.h"
#include "heap/records.h"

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
    uintptr_t loader_start, loader_end;
    char program_path[PATH_MAX];
    char library_path[PATH_MAX];
} known = {.spare_range = UINT64_C(1) << 56};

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

static void add_record(const struct segment *segment)
{
    const size_t path_size = strlen(segment->path) + 1;
    struct heap_segment_record *record =
        pmh_record_begin(HEAP_RECORD_SEGMENT, 0, sizeof *record + path_size);
    if (!record)
        return;
    record->segment = segment->stored;
    memcpy(record->path, segment->path, path_size);
    pmh_record_finish();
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
    add_record(segment);
    return *link = segment;
}

static void add_module(const struct module *module, const char *path)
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
        struct segment *segment = add_segment(stored, path);
        if (segment)
            segment->loaded_at = stored.start;
    }
}

bool pmh_module_at(uintptr_t address, struct module *module)
{
    struct dl_find_object found;
    if (pmh_next._dl_find_object((void *)address, &found) != 0)
        return false;
    const struct link_map *map = found.dlfo_link_map;
    if (map->l_name[0] == '\0') {
        *module = (struct module){map->l_addr, (const Elf64_Phdr *)getauxval(AT_PHDR),
                                  getauxval(AT_PHNUM), map};
        return true;
    }
    const Elf64_Ehdr *elf = found.dlfo_map_start;
    if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0) /* a later part of a library with gaps */
        elf = (const Elf64_Ehdr *)map->l_addr;
    *module = (struct module){map->l_addr, (const Elf64_Phdr *)((const char *)elf + elf->e_phoff),
                              elf->e_phnum, map};
    return true;
}

static const char *path_of(const struct link_map *map)
{
    if (map->l_name[0] == '\0')
        return known.program_path;
    const bool has_file =
        strchr(map->l_name, '/') &&
        pmrt_absolute_path(map->l_name, known.library_path, sizeof known.library_path) == 0;
    return has_file ? known.library_path : "";
}

static bool add_module_at(uintptr_t address)
{
    struct module module;
    if (!pmh_module_at(address, &module))
        return false;
    const int errno_before = errno;
    add_module(&module, path_of(module.map));
    errno = errno_before;
    return true;
}

void pmh_segments_start(void)
{
    if (readlink("/proc/self/exe", known.program_path, sizeof known.program_path - 1) < 0)
        pmrt_absolute_path((const char *)getauxval(AT_EXECFN), known.program_path, PATH_MAX);
    add_module_at(getauxval(AT_ENTRY));
    struct dl_find_object loader;
    if (pmh_next._dl_find_object((void *)_r_debug.r_brk, &loader) == 0) {
        known.loader_start = (uintptr_t)loader.dlfo_map_start;
        known.loader_end = (uintptr_t)loader.dlfo_map_end;
    }
}

void pmh_segments_after_fork(void)
{
    for (const struct segment *segment = known.first; segment; segment = segment->next)
        add_record(segment);
}

bool pmh_is_in_loader(uintptr_t address)
{
    return address >= known.loader_start && address < known.loader_end;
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
