#include "object/line_table.h"

#include "base/cursor.h"

#include <dwarf.h>

static const char what[] = "a line table";

struct error *line_sections_read(struct line_sections *sections, struct object_file *file)
{
    sections->big_endian = file->big_endian;
    TRY(elf_file_read_named(file, ".debug_line", &sections->lines));
    TRY(elf_file_read_named(file, ".debug_line_str", &sections->line_strings));
    return elf_file_read_named(file, ".debug_str", &sections->strings);
}

struct line_program {
    const struct line_sections *sections;
    struct line_table *table;
    struct cursor in;
    size_t offset_size;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    struct span operand_counts; /* of the standard opcodes, from 1 */
    VECTOR(struct source_file) folders;
    struct line_row row;
};

static void line_program_destroy(struct line_program *program)
{
    vector_destroy(&program->folders);
}

/* Empty once the cursor has failed. */
static const char *take_string(struct cursor *in)
{
    const size_t length =
        cursor_left(in) ? strnlen(in->input.data + in->offset, cursor_left(in)) : 0;
    return cursor_take(in, length + 1).data;
}

static const char *string_at(struct span section, uint64_t offset)
{
    struct cursor in = cursor_of(section);
    cursor_seek(&in, offset);
    return take_string(&in);
}

static uint64_t take_signed(struct cursor *in)
{
    const size_t start = in->offset;
    const uint64_t value = cursor_uleb128(in);
    const size_t bits = 7 * (in->offset - start);
    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static struct error *add_file(struct line_program *program, const char *name, uint64_t folder)
{
    const bool has_folder = folder && folder < program->folders.count;
    const struct source_file file = {name, has_folder ? program->folders.items[folder].name : NULL};
    TRY_ALLOC(vector_push(&program->table->files, file));
    return NULL;
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static struct error *read_plain_lists(struct line_program *program, struct cursor *in)
{
    TRY_ALLOC(vector_push(&program->folders, (struct source_file){0}));
    for (const char *name; *(name = take_string(in));)
        TRY_ALLOC(vector_push(&program->folders, (struct source_file){.name = name}));
    TRY(add_file(program, NULL, 0));
    for (const char *name; *(name = take_string(in));) {
        TRY(add_file(program, name, cursor_uleb128(in)));
        cursor_uleb128(in); /* the time and the size */
        cursor_uleb128(in);
    }
    return NULL;
}

struct form_value {
    const char *text;
    uint64_t number;
};

static struct error *take_value(const struct line_program *program, struct cursor *in,
                                uint64_t form, struct form_value *value)
{
    const struct line_sections *const sections = program->sections;
    if (form == DW_FORM_string)
        value->text = take_string(in);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        value->text = string_at(form == DW_FORM_strp ? sections->strings : sections->line_strings,
                                cursor_uint(in, program->offset_size));
    else if (form == DW_FORM_udata)
        value->number = cursor_uleb128(in);
    else if (form == DW_FORM_data1 || form == DW_FORM_data2)
        value->number = cursor_uint(in, form == DW_FORM_data1 ? 1 : 2);
    else if (form == DW_FORM_data4 || form == DW_FORM_data8)
        value->number = cursor_uint(in, form == DW_FORM_data4 ? 4 : 8);
    else if (form == DW_FORM_data16 || form == DW_FORM_block)
        cursor_take(in, form == DW_FORM_data16 ? 16 : cursor_uleb128(in));
    else
        return malformed_at(in->offset, "%s lists its files in an unknown form", what);
    return cursor_check(in, what);
}

/* In DWARF 5 a list first says which fields its entries have, and in what form. */
static struct error *read_described_list(struct line_program *program, struct cursor *in,
                                         bool is_folders)
{
    const uint8_t field_count = cursor_u8(in);
    const struct cursor description = *in;
    for (int i = 0; i < 2 * field_count; i++)
        cursor_uleb128(in);
    for (uint64_t left = cursor_uleb128(in); left && field_count; left--) {
        struct form_value name = {0}, folder = {0}, other;
        struct cursor fields = description;
        for (int i = 0; i < field_count; i++) {
            const uint64_t field = cursor_uleb128(&fields);
            struct form_value *const named = field == DW_LNCT_path ? &name : &other;
            TRY(take_value(program, in, cursor_uleb128(&fields),
                           field == DW_LNCT_directory_index ? &folder : named));
        }
        if (is_folders)
            TRY_ALLOC(vector_push(&program->folders, (struct source_file){.name = name.text}));
        else
            TRY(add_file(program, name.text, folder.number));
    }
    return NULL;
}

static struct error *read_header(struct line_program *program)
{
    struct cursor *const in = &program->in;
    const size_t start = in->offset;
    const uint16_t version = cursor_u16(in);
    cursor_take(in, version >= 5 ? 2 : 0); /* the sizes of addresses */
    struct cursor header = cursor_take_part(in, cursor_uint(in, program->offset_size));
    program->instruction_size = cursor_u8(&header);
    cursor_take(&header, version >= 4 ? 2 : 1); /* about VLIW bundles and statements */
    program->line_base = (int8_t)cursor_u8(&header);
    program->line_range = cursor_u8(&header);
    program->first_special = cursor_u8(&header);
    program->operand_counts = cursor_take(&header, program->first_special - 1U);
    TRY(cursor_check(&header, what));
    if (version < 2 || version > 5 || !program->line_range)
        return malformed_at(start, "%s has a header that makes no sense", what);
    if (version < 5) {
        TRY(read_plain_lists(program, &header));
    } else {
        TRY(read_described_list(program, &header, true));
        TRY(read_described_list(program, &header, false));
    }
    return cursor_check(&header, what);
}

static size_t sequence_start(const struct line_table *table, size_t sequence)
{
    return sequence ? table->sequence_ends.items[sequence - 1] : 0;
}

/* Where the linker has folded identical functions, the first is the one that it kept. */
static uint32_t rank_of(size_t sequence)
{
    return UINT32_MAX - (uint32_t)sequence;
}

static struct error *end_sequence(struct line_program *program)
{
    struct line_table *const table = program->table;
    const size_t sequence = table->sequence_ends.count;
    const size_t first = sequence_start(table, sequence);
    /* Linkers move the code that they discard to address 0. */
    if (first < table->rows.count && table->rows.items[first].address)
        TRY(range_map_add(&table->sequence_map, table->rows.items[first].address,
                          program->row.address, rank_of(sequence)));
    TRY_ALLOC(vector_push(&table->sequence_ends, table->rows.count));
    program->row = (struct line_row){.line = 1, .file = 1};
    return NULL;
}

static struct error *run_extended(struct line_program *program)
{
    struct cursor operation = cursor_take_part(&program->in, cursor_uleb128(&program->in));
    const uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_set_address)
        program->row.address = cursor_uint(&operation, cursor_left(&operation) == 4 ? 4 : 8);
    return opcode == DW_LNE_end_sequence ? end_sequence(program) : NULL;
}

static void run_standard(struct line_program *program, uint8_t opcode)
{
    struct cursor *const in = &program->in;
    struct line_row *const row = &program->row;
    if (opcode == DW_LNS_advance_pc)
        row->address += cursor_uleb128(in) * program->instruction_size;
    else if (opcode == DW_LNS_advance_line)
        row->line += (uint32_t)take_signed(in);
    else if (opcode == DW_LNS_set_file)
        row->file = (uint32_t)cursor_uleb128(in);
    else if (opcode == DW_LNS_set_column)
        row->column = (uint16_t)cursor_uleb128(in);
    else if (opcode == DW_LNS_const_add_pc)
        row->address +=
            (255U - program->first_special) / program->line_range * program->instruction_size;
    else if (opcode == DW_LNS_fixed_advance_pc)
        row->address += cursor_u16(in);
    else
        for (uint8_t left = (uint8_t)program->operand_counts.data[opcode - 1]; left; left--)
            cursor_uleb128(in);
}

static struct error *run_program(struct line_program *program)
{
    while (cursor_left(&program->in)) {
        const uint8_t opcode = cursor_u8(&program->in);
        if (opcode >= program->first_special) {
            const unsigned step = opcode - program->first_special;
            program->row.address += step / program->line_range * program->instruction_size;
            program->row.line += (uint32_t)program->line_base + step % program->line_range;
        } else if (opcode == 0) {
            TRY(run_extended(program));
        } else {
            run_standard(program, opcode);
        }
        if (opcode >= program->first_special || opcode == DW_LNS_copy)
            TRY_ALLOC(vector_push(&program->table->rows, program->row));
    }
    return cursor_check(&program->in, what);
}

struct error *line_table_read(struct line_table *table, const struct line_sections *sections,
                              uint64_t offset)
{
    struct cursor in = {.input = sections->lines, .big_endian = sections->big_endian};
    in.is_part = true;
    cursor_seek(&in, offset);
    const uint32_t short_size = cursor_u32(&in);
    const bool is_wide = short_size == UINT32_MAX;
    AUTO(line_program) program = {.sections = sections, .table = table};
    program.offset_size = is_wide ? 8 : 4;
    program.row = (struct line_row){.line = 1, .file = 1};
    program.in = cursor_take_part(&in, is_wide ? cursor_u64(&in) : short_size);
    TRY(cursor_check(&in, what));
    TRY(read_header(&program));
    struct error *const error = run_program(&program);
    range_map_seal(&table->sequence_map);
    return error;
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    uint32_t rank;
    if (!range_map_find(&table->sequence_map, address, &rank))
        return NULL;
    const uint32_t sequence = rank_of(rank);
    size_t low = sequence_start(table, sequence);
    for (size_t high = table->sequence_ends.items[sequence]; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        if (table->rows.items[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    return &table->rows.items[low];
}

void line_table_destroy(struct line_table *table)
{
    vector_destroy(&table->files);
    vector_destroy(&table->rows);
    vector_destroy(&table->sequence_ends);
    range_map_destroy(&table->sequence_map);
}
