/* Finding runs before a sanitizer has started, so it calls nothing that one may stand in for. */
#include "heap/symbols.h"

#include "common/files.h"
#include "common/kernel.h"
#include "heap/segments.h"

#include <sys/mman.h>

static uintptr_t dynamic_value(const struct link_map *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the load bias, unless the section is read-only as in the vDSO. */
static void *dynamic_table(const struct link_map *module, Elf64_Sxword tag)
{
    const uintptr_t value = dynamic_value(module, tag);
    return (void *)(value > 0 && value < module->l_addr ? value + module->l_addr : value);
}

static bool are_equal(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

static Elf64_Sym *definition_at(const struct link_map *module, size_t index, const char *name)
{
    enum {
        OLDER_VERSION = 0x8000
    };
    Elf64_Sym *symbol = (Elf64_Sym *)dynamic_table(module, DT_SYMTAB) + index;
    const char *names = dynamic_table(module, DT_STRTAB);
    const Elf64_Half *versions = dynamic_table(module, DT_VERSYM);
    const bool matches = symbol->st_shndx != SHN_UNDEF &&
                         are_equal(names + symbol->st_name, name) &&
                         !(versions && (versions[index] & OLDER_VERSION));
    return matches ? symbol : NULL;
}

static Elf64_Sym *find_by_gnu_hash(const struct link_map *module, const uint32_t *table,
                                   const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + 2 * (size_t)filter_words,
                   *hashes = buckets + bucket_count;
    for (uint32_t index = buckets[hash % bucket_count]; index >= first_hashed && index > 0;
         index++) {
        const uint32_t stored = hashes[index - first_hashed]; /* its lowest bit ends the chain */
        Elf64_Sym *symbol = (stored | 1) == (hash | 1) ? definition_at(module, index, name) : NULL;
        if (symbol || (stored & 1))
            return symbol;
    }
    return NULL;
}

Elf64_Sym *pmh_symbol_in(const struct link_map *module, const char *name)
{
    const uint32_t *table = dynamic_table(module, DT_GNU_HASH);
    if (table)
        return find_by_gnu_hash(module, table, name);
    table = dynamic_table(module, DT_HASH); /* its second word counts the symbols */
    Elf64_Sym *symbol = NULL;
    for (uint32_t index = 1; table && index < table[1] && !symbol; index++)
        symbol = definition_at(module, index, name);
    return symbol;
}

const struct link_map *pmh_module_defining(const struct link_map *first, const char *name)
{
    while (first && !pmh_symbol_in(first, name))
        first = first->l_next;
    return first;
}

const struct link_map *pmh_own_module(void)
{
    const struct link_map *module = _r_debug.r_map;
    while (module && module->l_ld != _DYNAMIC)
        module = module->l_next;
    return module;
}

const struct link_map *pmh_libc_module(void)
{
    return pmh_module_defining(_r_debug.r_map, "gnu_get_libc_version");
}

/* The protection that the loader has left the page of an address with. */
static int protection_at(const struct module *module, uintptr_t address)
{
    const uintptr_t page_mask = ~(pmrt_page_size() - 1);
    int protection = PROT_NONE;
    for (const Elf64_Phdr *header = module->headers;
         header < module->headers + module->header_count; header++) {
        const uintptr_t start = module->load_bias + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
            address < (end & page_mask))
            return PROT_READ;
        if (header->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
                         (header->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* Where a security policy forbids this, the calls just stay as they are. */
static void overwrite(uint64_t *word, uint64_t value)
{
    struct module module;
    if (!pmh_module_at((uintptr_t)word, &module))
        return;
    const int protection = protection_at(&module, (uintptr_t)word);
    const uintptr_t page = (uintptr_t)word & ~(pmrt_page_size() - 1);
    if (protection & PROT_WRITE) {
        *word = value;
    } else if (pmrt_syscall(SYS_mprotect, page, pmrt_page_size(), protection | PROT_WRITE) == 0) {
        *word = value;
        pmrt_syscall(SYS_mprotect, page, pmrt_page_size(), protection);
    }
}

void pmh_redirect_symbols(const struct link_map *module, const struct redirection *functions,
                          size_t count)
{
    for (const struct redirection *function = functions; function < functions + count; function++) {
        Elf64_Sym *symbol = pmh_symbol_in(module, function->name);
        if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        *function->original = (void *)(module->l_addr + symbol->st_value);
        overwrite(&symbol->st_value, (uintptr_t)function->wrapper - module->l_addr);
    }
}

static void redirect_relocations(const struct link_map *module, Elf64_Sxword tag,
                                 Elf64_Sxword size_tag, const struct redirection *functions,
                                 size_t count)
{
    const Elf64_Rela *relocations = dynamic_table(module, tag);
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (size_t i = 0; i < dynamic_value(module, size_tag) / sizeof *relocations; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        uint64_t *word = (uint64_t *)(module->l_addr + relocations[i].r_offset);
        if (symbol == symbols || symbol->st_shndx != SHN_UNDEF || (uintptr_t)word % sizeof *word)
            continue;
        for (const struct redirection *function = functions; function < functions + count;
             function++)
            if (*word == (uintptr_t)*function->original && *word != 0 &&
                are_equal(names + symbol->st_name, function->name))
                overwrite(word, (uintptr_t)function->wrapper);
    }
}

void pmh_redirect_references(const struct link_map *module, const struct redirection *functions,
                             size_t count)
{
    for (const struct link_map *user = _r_debug.r_map; user; user = user->l_next) {
        if (user == module || user->l_ld == _DYNAMIC)
            continue;
        redirect_relocations(user, DT_RELA, DT_RELASZ, functions, count);
        redirect_relocations(user, DT_JMPREL, DT_PLTRELSZ, functions, count);
    }
}
