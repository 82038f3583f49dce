/*
 * The signature that names a module's pool. A build id alone does not identify a module, since a
 * project may give all its programs the same, so the records count too. Functions without records
 * (correlated ones) are told apart by the id, or else by the code.
 */
#include "profile/page_bounds.h"

enum {
    PREFETCHED_RECORDS = 64 /* a page ahead, where the processor does not look by itself */
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t mix_bytes(uint64_t hash, const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        hash = mix(hash, load_u64(bytes + at));
    for (; at < size; at++)
        hash = mix(hash, bytes[at]);
    return hash;
}

static uint64_t mix_code(uint64_t hash)
{
    const struct pmrt_segments segments = pmrt_own_segments();
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.headers[i];
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
            hash = mix_bytes(hash, (const uint8_t *)(segments.load_bias + segment->p_vaddr),
                             segment->p_filesz);
    }
    return hash;
}

static uint64_t mix_contents(uint64_t hash, const struct module *module)
{
    const struct pmrt_segments segments = pmrt_own_segments();
    uint64_t described = 0;
    for (size_t i = 0; i < record_count(module); i++) {
        const struct record *record = record_at(module, i);
        __builtin_prefetch(record + PREFETCHED_RECORDS);
        hash =
            mix(hash, mix(FIELD(record, name_md5), FIELD(record, hash)) + FIELD(record, counters));
        described += FIELD(record, counter_count) * raw_counter_size(module->version);
    }
    if (module->build_id.size > 0)
        return mix_bytes(hash, module->build_id.bytes, module->build_id.size);
    hash = mix_bytes(hash, (const uint8_t *)segments.headers, segments.count * sizeof(Elf64_Phdr));
    const bool has_all_records =
        described > 0 && described + LARGEST_PAGE_SIZE > module->counters.size;
    return has_all_records ? hash : mix_code(hash);
}

uint64_t pmrt_signature(const struct module *module)
{
    const uint64_t shape[] = {module->version,     module->records.size, module->counters.size,
                              module->bitmap.size, module->names.size,   module->vtables.size};
    return mix_contents(mix_bytes(0, (const uint8_t *)shape, sizeof(shape)), module);
}
