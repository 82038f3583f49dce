/* The formats are those of the LSB's chapter on exception frames, and of DWARF's section 6.4. */
#include "heap/unwind_tables.h"

#include "heap/next.h"

enum {
#ifdef __x86_64__
    FP_COLUMN = 6,
    SP_COLUMN = 7,
#else
    FP_COLUMN = 29,
    SP_COLUMN = 31,
#endif
    NO_COLUMN = 1000, /* for a CFA that an expression gives */
    /* Depths that stand for other rules. */
    UNDEFINED = -1,
    ELSEWHERE = -2,
    MOST_REMEMBERED = 4,
};

/* The low four bits of a pointer encoding, and the one encoding of search tables in use. */
enum {
    ULEB128 = 1,
    UDATA2 = 2,
    UDATA4 = 3,
    SLEB128 = 9,
    SDATA2 = 10,
    SDATA4 = 11,
    DATA_RELATIVE_SDATA4 = 0x3b,
};

enum instruction {
    NOP = 0x00,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2,
    ADVANCE_LOC4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    SET_UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SF,
    DEF_CFA_SF,
    DEF_CFA_OFFSET_SF,
    VAL_OFFSET,
    VAL_OFFSET_SF,
    VAL_EXPRESSION,
    NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE,
    /* These three have an operand in their low six bits. */
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
    OPERAND_MASK = 0x3f,
};

struct row {
    uint64_t cfa_column;
    int64_t cfa_offset;
    int64_t fp_depth, return_address_depth, sp_depth;
};

struct machine {
    const uint8_t *next;
    uint64_t code_alignment, return_column;
    int64_t data_alignment;
    uint8_t pointer_encoding;
    bool has_augmentation;
    uintptr_t location;
    struct row row, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

static uint64_t take_fixed(const uint8_t **next, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)*(*next)++ << 8 * i;
    return value;
}

static uint64_t take_leb128(const uint8_t **next, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

static uint64_t take_unsigned(struct machine *machine)
{
    return take_leb128(&machine->next, false);
}

static int64_t take_factored(struct machine *machine, bool is_signed)
{
    return (int64_t)take_leb128(&machine->next, is_signed) * machine->data_alignment;
}

/* Only lengths and counts are used, so neither the base nor the sign matters. */
static uint64_t take_encoded(const uint8_t **next, uint8_t encoding)
{
    switch (encoding & 0xf) {
    case ULEB128:
    case SLEB128:
        return take_leb128(next, false);
    case UDATA2:
    case SDATA2:
        return take_fixed(next, 2);
    case UDATA4:
    case SDATA4:
        return take_fixed(next, 4);
    default:
        return take_fixed(next, 8);
    }
}

static void skip_block(struct machine *machine)
{
    const uint64_t size = take_unsigned(machine);
    machine->next += size;
}

/* Returns the FDE that starts last before `pc`, and stores the address of its code. */
static const uint8_t *find_fde(uintptr_t pc, uintptr_t *code)
{
    struct dl_find_object module;
    if (pmh_next._dl_find_object((void *)pc, &module) != 0 || !module.dlfo_eh_frame)
        return NULL;
    const uint8_t *const header = module.dlfo_eh_frame, *next = header + 4;
    if (header[0] != 1 || header[3] != DATA_RELATIVE_SDATA4)
        return NULL;
    take_encoded(&next, header[1]);
    size_t low = 0, high = take_encoded(&next, header[2]);
    const struct {
        int32_t code, fde;
    } *const table = (const void *)next;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((uintptr_t)(header + table[middle].code) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    *code = (uintptr_t)(header + table[low - 1].code);
    return header + table[low - 1].fde;
}

static int64_t *depth_of(const struct machine *machine, struct row *row, uint64_t column)
{
    if (column == machine->return_column)
        return &row->return_address_depth;
    if (column == FP_COLUMN)
        return &row->fp_depth;
    return column == SP_COLUMN ? &row->sp_depth : NULL;
}

static void set_depth(struct machine *machine, uint64_t column, int64_t depth)
{
    int64_t *const place = depth_of(machine, &machine->row, column);
    if (place)
        *place = depth;
}

static void save_at_offset(struct machine *machine, uint64_t column, bool is_signed)
{
    const int64_t offset = take_factored(machine, is_signed);
    set_depth(machine, column, offset < 0 ? -offset : ELSEWHERE);
}

static void restore(struct machine *machine, uint64_t column)
{
    const int64_t *const initial = depth_of(machine, &machine->initial, column);
    if (initial)
        set_depth(machine, column, *initial);
}

/* These three return false for an instruction that they cannot follow. */
static bool execute_register_rule(struct machine *machine, uint8_t byte)
{
    const uint8_t operand = byte & OPERAND_MASK;
    switch (byte > OPERAND_MASK ? byte - operand : byte) {
    case OFFSET:
        save_at_offset(machine, operand, false);
        return true;
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        save_at_offset(machine, take_unsigned(machine), byte == OFFSET_EXTENDED_SF);
        return true;
    case RESTORE:
        restore(machine, operand);
        return true;
    case RESTORE_EXTENDED:
        restore(machine, take_unsigned(machine));
        return true;
    case SET_UNDEFINED:
    case SAME_VALUE:
        set_depth(machine, take_unsigned(machine), byte == SAME_VALUE ? 0 : UNDEFINED);
        return true;
    case REGISTER:
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        set_depth(machine, take_unsigned(machine), ELSEWHERE);
        take_unsigned(machine);
        return true;
    case EXPRESSION:
    case VAL_EXPRESSION:
        set_depth(machine, take_unsigned(machine), ELSEWHERE);
        skip_block(machine);
        return true;
    default:
        return false;
    }
}

static bool execute_cfa_rule(struct machine *machine, uint8_t byte)
{
    struct row *const row = &machine->row;
    switch (byte) {
    case DEF_CFA:
        row->cfa_column = take_unsigned(machine);
        row->cfa_offset = (int64_t)take_unsigned(machine);
        return true;
    case DEF_CFA_SF:
        row->cfa_column = take_unsigned(machine);
        row->cfa_offset = take_factored(machine, true);
        return true;
    case DEF_CFA_REGISTER:
        row->cfa_column = take_unsigned(machine);
        return true;
    case DEF_CFA_OFFSET:
        row->cfa_offset = (int64_t)take_unsigned(machine);
        return true;
    case DEF_CFA_OFFSET_SF:
        row->cfa_offset = take_factored(machine, true);
        return true;
    case DEF_CFA_EXPRESSION:
        row->cfa_column = NO_COLUMN;
        skip_block(machine);
        return true;
    default:
        return false;
    }
}

static bool execute(struct machine *machine)
{
    const uint8_t byte = *machine->next++, operand = byte & OPERAND_MASK;
    switch (byte > OPERAND_MASK ? byte - operand : byte) {
    case ADVANCE_LOC:
        machine->location += operand * machine->code_alignment;
        return true;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        machine->location += take_fixed(&machine->next, (size_t)1 << (byte - ADVANCE_LOC1)) *
                             machine->code_alignment;
        return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case RESTORE_STATE:
        if (machine->remembered_count == 0)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case GNU_ARGS_SIZE:
        take_unsigned(machine);
        return true;
    case NOP:
    case NEGATE_RA_STATE: /* we strip any signature anyway */
        return true;
    default:
        return execute_register_rule(machine, byte) || execute_cfa_rule(machine, byte);
    }
}

static bool run_until(struct machine *machine, const uint8_t *end, uintptr_t pc)
{
    while (machine->next < end && machine->location <= pc)
        if (!execute(machine))
            return false;
    return true;
}

/* Returns false for a signal frame, and for a letter that we do not know. */
static bool read_augmentation(struct machine *machine, const char *letters)
{
    machine->has_augmentation = *letters == 'z';
    if (!machine->has_augmentation)
        return *letters == '\0';
    const uint64_t size = take_unsigned(machine);
    const uint8_t *data = machine->next;
    machine->next += size;
    while (*++letters) {
        if (*letters == 'R') {
            machine->pointer_encoding = *data++;
        } else if (*letters == 'L') {
            data++;
        } else if (*letters == 'P') {
            const uint8_t encoding = *data++;
            take_encoded(&data, encoding);
        } else if (*letters != 'B' && *letters != 'G') { /* aarch64's keys and memory tags */
            return false;
        }
    }
    return true;
}

static bool read_cie(struct machine *machine, const uint8_t *cie)
{
    machine->next = cie;
    const uint64_t size = take_fixed(&machine->next, 4);
    machine->next += 4;
    const uint8_t version = *machine->next++;
    const char *const letters = (const char *)machine->next;
    while (*machine->next++)
        continue;
    machine->code_alignment = take_unsigned(machine);
    machine->data_alignment = (int64_t)take_leb128(&machine->next, true);
    machine->return_column = version == 1 ? *machine->next++ : take_unsigned(machine);
    if (version > 3 || !read_augmentation(machine, letters) ||
        !run_until(machine, cie + 4 + size, UINTPTR_MAX))
        return false;
    machine->initial = machine->row;
    return true;
}

static struct frame_rule rule_of(const struct row *row)
{
    if (row->return_address_depth == UNDEFINED)
        return (struct frame_rule){.kind = FRAME_OUTERMOST};
    if (row->return_address_depth <= 0 || row->fp_depth < 0 || row->sp_depth != 0 ||
        (row->cfa_column != SP_COLUMN && row->cfa_column != FP_COLUMN))
        return (struct frame_rule){.kind = FRAME_IRREGULAR};
    return (struct frame_rule){FRAME_REGULAR, row->cfa_column == FP_COLUMN, row->cfa_offset,
                               row->fp_depth, row->return_address_depth};
}

struct frame_rule pmh_frame_rule_at(uintptr_t pc)
{
    const struct frame_rule irregular = {.kind = FRAME_IRREGULAR};
    uintptr_t code = 0;
    const uint8_t *next = find_fde(pc, &code);
    if (!next)
        return (struct frame_rule){.kind = FRAME_WITHOUT_TABLE};
    const uint64_t size = take_fixed(&next, 4);
    const uint8_t *const start = next;
    struct machine machine = {0};
    if (size == UINT32_MAX || !read_cie(&machine, start - take_fixed(&next, 4)))
        return irregular;
    take_encoded(&next, machine.pointer_encoding);
    if (pc - code >= take_encoded(&next, machine.pointer_encoding))
        return (struct frame_rule){.kind = FRAME_WITHOUT_TABLE};
    machine.next = next;
    if (machine.has_augmentation)
        skip_block(&machine);
    machine.location = code;
    return run_until(&machine, start + size, pc) ? rule_of(&machine.row) : irregular;
}
