/*
 * A module may have any number of note segments, each with any number of notes. A note is a header,
 * a name and a descriptor; the last two start at the segment's alignment, which is 4 or 8.
 */
#include "common/build_id.h"

#include "common/arithmetic.h"

#include <stdbool.h>

static bool is_build_id(const Elf64_Nhdr *note)
{
    const char *name = (const char *)(note + 1);
    return note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
           name[0] == 'G' && name[1] == 'N' && name[2] == 'U';
}

static struct pmrt_build_id search_notes(const uint8_t *notes, size_t size, size_t alignment)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        const size_t descriptor = round_up(at + sizeof *note + note->n_namesz, alignment);
        if (descriptor + note->n_descsz > size)
            break;
        if (is_build_id(note))
            return (struct pmrt_build_id){notes + descriptor, note->n_descsz};
        at = round_up(descriptor + note->n_descsz, alignment);
    }
    return (struct pmrt_build_id){0};
}

/* gold puts notes of both alignments in one segment, which then cannot be walked. */
static struct pmrt_build_id search_words(const uint8_t *notes, size_t size)
{
    const size_t head_size = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU;
    for (size_t at = 0; at + head_size <= size; at += 4) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        if (is_build_id(note) && note->n_descsz <= size - at - head_size)
            return (struct pmrt_build_id){notes + at + head_size, note->n_descsz};
    }
    return (struct pmrt_build_id){0};
}

struct pmrt_build_id pmrt_find_build_id(uintptr_t load_bias, const Elf64_Phdr *segments,
                                        size_t segment_count)
{
    struct pmrt_build_id id = {0};
    for (size_t i = 0; i < segment_count && id.size == 0; i++) {
        if (segments[i].p_type != PT_NOTE)
            continue;
        const uint8_t *notes = (const uint8_t *)(load_bias + segments[i].p_vaddr);
        id = search_notes(notes, segments[i].p_memsz, segments[i].p_align == 8 ? 8 : 4);
        if (id.size == 0)
            id = search_words(notes, segments[i].p_memsz);
    }
    return id;
}

struct pmrt_segments pmrt_own_segments(void)
{
    const Elf64_Ehdr *header = &__ehdr_start;
    if (!header)
        return (struct pmrt_segments){0};
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((uintptr_t)header + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0)
            return (struct pmrt_segments){(uintptr_t)header - segments[i].p_vaddr, segments,
                                          header->e_phnum};
    return (struct pmrt_segments){0};
}

struct pmrt_build_id pmrt_own_build_id(void)
{
    const struct pmrt_segments own = pmrt_own_segments();
    return pmrt_find_build_id(own.load_bias, own.headers, own.count);
}
