#include "recorder/unwind/cfi_row.h"

/* DW_CFA_*. The last three carry an operand in their low six bits. */
enum {
    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_ARGS_SIZE = 0x2e,
    CFA_NEGATIVE_OFFSET_EXTENDED = 0x2f,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

struct run {
    struct cfi_machine *machine;
    struct cfi_cursor code;
    uintptr_t location;
    unsigned remembered_count;
    /* An expression hides these until a later instruction names a register again. */
    uint64_t cfa_offset, remembered_cfa_offsets[CFI_MAX_REMEMBERED];
};

static struct cfi_place in_register(uint64_t number)
{
    if (number >= ARCH_REGISTERS)
        return (struct cfi_place){.kind = CFI_UNDEFINED};
    return (struct cfi_place){.kind = CFI_IN_REGISTER, .base = number};
}

static struct cfi_place read_expression(struct run *run, enum cfi_place_kind kind)
{
    struct cfi_cursor bytes = cfi_take(&run->code, cfi_uleb(&run->code));
    return (struct cfi_place){.kind = kind, .operand = bytes.at, .base = bytes.end - bytes.at};
}

static struct cfi_place factored(const struct run *run, enum cfi_place_kind kind, uint64_t offset)
{
    return (struct cfi_place){.kind = kind, .operand = offset * run->machine->entry.data_factor};
}

static struct cfi_place read_place(struct run *run, uint8_t opcode, uint64_t number)
{
    struct cfi_cursor *code = &run->code;
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
        return factored(run, CFI_AT_OFFSET, cfi_uleb(code));
    case CFA_OFFSET_EXTENDED_SF:
        return factored(run, CFI_AT_OFFSET, cfi_sleb(code));
    case CFA_NEGATIVE_OFFSET_EXTENDED:
        return factored(run, CFI_AT_OFFSET, -cfi_uleb(code));
    case CFA_VAL_OFFSET:
        return factored(run, CFI_IS_OFFSET, cfi_uleb(code));
    case CFA_VAL_OFFSET_SF:
        return factored(run, CFI_IS_OFFSET, cfi_sleb(code));
    case CFA_RESTORE_EXTENDED:
        return run->machine->initial.registers[number < ARCH_REGISTERS ? number : 0];
    case CFA_REGISTER:
        return in_register(cfi_uleb(code));
    case CFA_EXPRESSION:
        return read_expression(run, CFI_AT_EXPRESSION);
    case CFA_VAL_EXPRESSION:
        return read_expression(run, CFI_IS_EXPRESSION);
    case CFA_UNDEFINED:
        return (struct cfi_place){.kind = CFI_UNDEFINED};
    default:
        code->failed |= opcode != CFA_SAME_VALUE;
        return (struct cfi_place){.kind = CFI_SAME};
    }
}

/* Vector registers have higher numbers, and no frame is found through them. */
static void place_register(struct run *run, uint8_t opcode, uint64_t number)
{
    struct cfi_place place = read_place(run, opcode, number);
    if (number < ARCH_REGISTERS)
        run->machine->row.registers[number] = place;
}

static void remember(struct run *run)
{
    run->code.failed |= run->remembered_count == CFI_MAX_REMEMBERED;
    if (run->code.failed)
        return;
    run->remembered_cfa_offsets[run->remembered_count] = run->cfa_offset;
    run->machine->remembered[run->remembered_count++] = run->machine->row;
}

static void restore(struct run *run)
{
    run->code.failed |= run->remembered_count == 0;
    if (run->code.failed)
        return;
    run->machine->row = run->machine->remembered[--run->remembered_count];
    run->cfa_offset = run->remembered_cfa_offsets[run->remembered_count];
}

static void execute_extended(struct run *run, uint8_t opcode)
{
    struct cfi_cursor *code = &run->code;
    const struct cfi_entry *entry = &run->machine->entry;
    struct cfi_place *cfa = &run->machine->row.cfa;
    switch (opcode) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* Return addresses are stripped whether signed or not. */
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_ARGS_SIZE:
        cfi_uleb(code);
        break;
    case CFA_SET_LOC:
        run->location = cfi_pointer(code, entry->pointer_encoding);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        run->location += cfi_unsigned(code, 1 << (opcode - CFA_ADVANCE_LOC1)) * entry->code_factor;
        break;
    case CFA_REMEMBER_STATE:
        remember(run);
        break;
    case CFA_RESTORE_STATE:
        restore(run);
        break;
    case CFA_DEF_CFA:
        *cfa = in_register(cfi_uleb(code));
        run->cfa_offset = cfi_uleb(code);
        break;
    case CFA_DEF_CFA_SF:
        *cfa = in_register(cfi_uleb(code));
        run->cfa_offset = cfi_sleb(code) * entry->data_factor;
        break;
    case CFA_DEF_CFA_REGISTER:
        *cfa = in_register(cfi_uleb(code));
        break;
    case CFA_DEF_CFA_OFFSET:
        run->cfa_offset = cfi_uleb(code);
        break;
    case CFA_DEF_CFA_OFFSET_SF:
        run->cfa_offset = cfi_sleb(code) * entry->data_factor;
        break;
    case CFA_DEF_CFA_EXPRESSION:
        *cfa = read_expression(run, CFI_IS_EXPRESSION);
        break;
    default:
        place_register(run, opcode, cfi_uleb(code));
    }
}

static bool execute(struct run *run, struct cfi_cursor code, uintptr_t address)
{
    run->code = code;
    while (cfi_has_more(&run->code) && run->location <= address) {
        uint8_t opcode = cfi_unsigned(&run->code, 1);
        uint8_t operand = opcode & 0x3f;
        if (opcode >= CFA_RESTORE)
            place_register(run, CFA_RESTORE_EXTENDED, operand);
        else if (opcode >= CFA_OFFSET)
            place_register(run, CFA_OFFSET_EXTENDED, operand);
        else if (opcode >= CFA_ADVANCE_LOC)
            run->location += operand * run->machine->entry.code_factor;
        else
            execute_extended(run, opcode);
    }
    return !run->code.failed;
}

/* A frame holds its own return address. glibc's lazy binding on AArch64 says otherwise, because
 * its CFA leaves out the two words that the PLT pushed. */
static void cover_return_address(struct cfi_machine *machine)
{
    struct cfi_place saved = machine->row.registers[machine->entry.return_register];
    struct cfi_place *sp = &machine->row.registers[ARCH_SP];
    if (saved.kind == CFI_AT_OFFSET && (int64_t)saved.operand >= 0 && sp->kind == CFI_SAME)
        *sp = (struct cfi_place){.kind = CFI_IS_OFFSET, .operand = saved.operand + 8};
}

bool cfi_find_row(struct cfi_machine *machine, const struct cfi_table *table, uintptr_t address)
{
    const struct cfi_entry *entry = &machine->entry;
    if (!cfi_find_entry(table, address, &machine->entry) ||
        entry->return_register >= ARCH_REGISTERS)
        return false;
    struct run run = {.machine = machine, .location = entry->function_start};
    memset(&machine->row, 0, sizeof machine->row);
    machine->initial = machine->row;
    if (!execute(&run, entry->initial_instructions, address))
        return false;
    machine->initial = machine->row;
    if (!execute(&run, entry->instructions, address))
        return false;
    if (machine->row.cfa.kind == CFI_IN_REGISTER)
        machine->row.cfa.operand = run.cfa_offset;
    cover_return_address(machine);
    return machine->row.cfa.kind == CFI_IN_REGISTER || machine->row.cfa.kind == CFI_IS_EXPRESSION;
}
