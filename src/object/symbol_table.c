#include "object/symbol_table.h"

#include "object/elf_file.h"

static bool is_function(const GElf_Sym *symbol)
{
    const int type = GELF_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF;
}

static struct error *add_functions(struct symbol_table *table, const struct object_file *file,
                                   const struct elf_section *section, bool reserved)
{
    Elf_Data *const data = elf_getdata(section->handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *const name = elf_strptr(file->elf, section->header.sh_link, symbol.st_name);
        if (!is_function(&symbol) || !name || !*name || (*name == '_') != reserved)
            continue;
        TRY(range_map_add(&table->functions, symbol.st_value, symbol.st_value + symbol.st_size,
                          (uint32_t)table->names.count));
        TRY_ALLOC(vector_push(&table->names, name));
    }
    return NULL;
}

struct error *symbol_table_read(struct symbol_table *table, const struct object_file *file)
{
    const struct elf_section section =
        elf_file_section(file, object_file_holds(file, SECTION_SYMBOLS) ? ".symtab" : ".dynsym");
    if (!section.handle || section.header.sh_type == SHT_NOBITS)
        return NULL;
    /* Of several names for one function the last wins, and people know strdup, not __strdup. */
    TRY(add_functions(table, file, &section, true));
    TRY(add_functions(table, file, &section, false));
    range_map_seal(&table->functions);
    return NULL;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    uint32_t index;
    return range_map_find(&table->functions, address, &index) ? table->names.items[index] : NULL;
}

static struct span stored_bytes(const struct object_file *file, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) ||
        header.sh_type != SHT_PROGBITS)
        return SPAN("");
    const uint64_t offset = header.sh_offset + (symbol->st_value - header.sh_addr);
    if (offset > file->contents.size || symbol->st_size > file->contents.size - offset)
        return SPAN("");
    return span_slice(file->contents, offset, symbol->st_size);
}

struct span symbol_contents(const struct object_file *file, const char *name)
{
    const struct elf_section section = elf_file_section(file, ".symtab");
    Elf_Data *const data = section.handle ? elf_getdata(section.handle, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT)
            continue;
        const char *const found = elf_strptr(file->elf, section.header.sh_link, symbol.st_name);
        if (found && strcmp(found, name) == 0)
            return stored_bytes(file, &symbol);
    }
    return (struct span){0};
}

void symbol_table_destroy(struct symbol_table *table)
{
    vector_destroy(&table->names);
    range_map_destroy(&table->functions);
}
