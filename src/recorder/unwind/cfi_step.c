#include "recorder/unwind/cfi_step.h"

/* DW_OP_* */
enum {
    OP_ADDR = 0x03,
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_PICK = 0x15,
    OP_SWAP = 0x16,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_NEG = 0x1f,
    OP_NOT = 0x20,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_XOR = 0x27,
    OP_BRA = 0x28,
    OP_EQ = 0x29,
    OP_GE = 0x2a,
    OP_GT = 0x2b,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_NE = 0x2e,
    OP_SKIP = 0x2f,
    OP_LIT0 = 0x30,
    OP_BREGX = 0x92,
    OP_NOP = 0x96,
};

enum { MAX_VALUES = 16, MAX_OPERATIONS = 256 };

struct evaluation {
    const struct cfi_registers *registers;
    struct cfi_memory memory;
    struct cfi_cursor code;
    uintptr_t start, values[MAX_VALUES];
    unsigned count;
};

static void push(struct evaluation *state, uintptr_t value)
{
    state->code.failed |= state->count == MAX_VALUES;
    if (!state->code.failed)
        state->values[state->count++] = value;
}

static uintptr_t peek(struct evaluation *state, uint64_t depth)
{
    state->code.failed |= depth >= state->count;
    return state->code.failed ? 0 : state->values[state->count - 1 - depth];
}

static uintptr_t pop(struct evaluation *state)
{
    uintptr_t value = peek(state, 0);
    state->count -= !state->code.failed;
    return value;
}

static uintptr_t register_plus_offset(struct evaluation *state, uint64_t number)
{
    state->code.failed |= number >= ARCH_REGISTERS;
    if (state->code.failed)
        return 0;
    /* The PLT's expression reads the pc. */
    bool is_pc = number == ARCH_PC;
    return (is_pc ? state->registers->pc : state->registers->values[number]) +
           cfi_sleb(&state->code);
}

static uintptr_t load(struct evaluation *state, uintptr_t address)
{
    uintptr_t value = 0;
    if (!state->code.failed && !state->memory.read(state->memory.context, address, &value))
        state->code.failed = true;
    return value;
}

static void branch(struct evaluation *state, bool taken)
{
    uint64_t distance = cfi_signed(&state->code, 2);
    if (!taken)
        return;
    state->code.at += distance;
    state->code.failed |= state->code.at < state->start || state->code.at > state->code.end;
}

static uintptr_t combine(struct evaluation *state, uint8_t opcode)
{
    uintptr_t right = pop(state);
    uintptr_t left = pop(state);
    switch (opcode) {
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_XOR:
        return left ^ right;
    case OP_PLUS:
        return left + right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_SHR:
        return right < 64 ? left >> right : 0;
    case OP_EQ:
        return left == right;
    case OP_NE:
        return left != right;
    case OP_GE:
        return (intptr_t)left >= (intptr_t)right;
    case OP_GT:
        return (intptr_t)left > (intptr_t)right;
    case OP_LE:
        return (intptr_t)left <= (intptr_t)right;
    case OP_LT:
        return (intptr_t)left < (intptr_t)right;
    case OP_SWAP:
        push(state, right);
        return left;
    default:
        state->code.failed = true;
        return 0;
    }
}

/* Returns the value that an operation pushes. */
static uintptr_t compute(struct evaluation *state, uint8_t opcode)
{
    struct cfi_cursor *code = &state->code;
    if (opcode >= OP_LIT0 && opcode < OP_LIT0 + 32)
        return opcode - OP_LIT0;
    if (opcode >= CFI_OP_BREG0 && opcode < CFI_OP_BREG0 + 32)
        return register_plus_offset(state, opcode - CFI_OP_BREG0);
    if (opcode >= OP_CONST1U && opcode <= OP_CONST8S) {
        unsigned size = 1 << (opcode - OP_CONST1U) / 2;
        return opcode % 2 ? cfi_signed(code, size) : cfi_unsigned(code, size);
    }
    switch (opcode) {
    case OP_ADDR:
        return cfi_unsigned(code, 8);
    case OP_CONSTU:
        return cfi_uleb(code);
    case OP_CONSTS:
        return cfi_sleb(code);
    case OP_BREGX:
        return register_plus_offset(state, cfi_uleb(code));
    case OP_DUP:
        return peek(state, 0);
    case OP_OVER:
        return peek(state, 1);
    case OP_PICK:
        return peek(state, cfi_unsigned(code, 1));
    case CFI_OP_DEREF:
        return load(state, pop(state));
    case OP_NEG:
        return -pop(state);
    case OP_NOT:
        return ~pop(state);
    case OP_PLUS_UCONST:
        return pop(state) + cfi_uleb(code);
    default:
        return combine(state, opcode);
    }
}

/* A register's expression starts with the CFA pushed; the CFA's own gets NULL. */
static uintptr_t evaluate(struct evaluation *state, struct cfi_place place, const uintptr_t *cfa)
{
    state->code = cfi_place_expression(place);
    state->start = state->code.at;
    state->count = 0;
    if (cfa)
        push(state, *cfa);
    for (int operations = 0; cfi_has_more(&state->code); operations++) {
        uint8_t opcode = cfi_unsigned(&state->code, 1);
        if (opcode == OP_DROP)
            pop(state);
        else if (opcode == OP_SKIP || opcode == OP_BRA)
            branch(state, opcode == OP_SKIP || pop(state));
        else if (opcode != OP_NOP)
            push(state, compute(state, opcode));
        state->code.failed |= operations == MAX_OPERATIONS;
    }
    return pop(state);
}

static uintptr_t recover(struct evaluation *state, struct cfi_place place, uintptr_t cfa,
                         uintptr_t present)
{
    switch (place.kind) {
    case CFI_AT_OFFSET:
        return load(state, cfa + place.operand);
    case CFI_IS_OFFSET:
        return cfa + place.operand;
    case CFI_IN_REGISTER:
        return state->registers->values[place.base];
    case CFI_AT_EXPRESSION:
        return load(state, evaluate(state, place, &cfa));
    case CFI_IS_EXPRESSION:
        return evaluate(state, place, &cfa);
    default:
        return present;
    }
}

bool cfi_step(const struct cfi_machine *machine, struct cfi_memory memory,
              struct cfi_registers *registers)
{
    const struct cfi_row *row = &machine->row;
    if (row->registers[machine->entry.return_register].kind == CFI_UNDEFINED)
        return false;
    struct evaluation state = {.registers = registers, .memory = memory};
    uintptr_t cfa = row->cfa.kind == CFI_IN_REGISTER
                        ? registers->values[row->cfa.base] + row->cfa.operand
                        : evaluate(&state, row->cfa, NULL);

    struct cfi_registers caller = *registers;
    caller.values[ARCH_SP] = cfa;
    for (int i = 0; i < ARCH_REGISTERS && !state.code.failed; i++)
        caller.values[i] = recover(&state, row->registers[i], cfa, caller.values[i]);
    if (state.code.failed)
        return false;
    caller.pc = caller.values[machine->entry.return_register];
    *registers = caller;
    return true;
}
