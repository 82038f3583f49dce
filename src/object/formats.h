/* What the readers of the object formats and of their containers share. Private to this folder. */
#pragma once

#include "base/cursor.h"
#include "object/object_file.h"

/* Each of these fills in a file whose `format`, `path` and `contents` are set. */
MUST_CHECK struct error *elf_load(struct object_file *file);
MUST_CHECK struct error *mach_o_load(struct object_file *file);
MUST_CHECK struct error *coff_load(struct object_file *file);
MUST_CHECK struct error *wasm_load(struct object_file *file);

bool coff_is_announced(struct span start);

/* NULL for a processor that we have no name for. */
const char *mach_o_architecture(uint32_t cpu_type, uint32_t cpu_subtype);

/* Maps a file privately and writably, because libelf and relocation change it in place. */
MUST_CHECK struct error *object_map(const char *path, struct span *contents);
void object_unmap(struct span contents);

/* Like object_file_open(), for a part of what object_map() gave, which must outlive the file. */
MUST_CHECK struct error *object_file_open_part(struct object_file *file, const char *name,
                                               struct span contents);

/* Whether the file's format gives a section of that name a role. */
bool object_role_of(const struct object_file *file, struct span name, enum section_role *role);

/* Gives the bytes at `offset`, or says that `part` lies beyond the end of the file. */
MUST_CHECK struct error *object_slice(struct span file, uint64_t offset, uint64_t size,
                                      const char *part, struct span *slice);

MUST_CHECK NEVER_NULL struct error *object_damaged(const char *part);

/* A name in a field of fixed size, which ends in a NUL only if it is shorter. */
static inline struct span padded_name(struct span field)
{
    return span_slice(field, 0, strnlen(field.data, field.size));
}
