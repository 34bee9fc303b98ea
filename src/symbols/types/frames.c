#include "symbols/types/frames.h"

#include <dwarf.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), X86_64_SP = 7, AARCH64_SP = 31, ADDRESS_BITS = 48 };
enum { X86_64_PRESERVED = 0xf048, AARCH64_PRESERVED = 0x3ff80000 };

/* An address, unless it is the value itself. */
struct place {
    uint64_t number;
    bool is_value;
};

static const uint8_t *stack_bytes(const struct stack_frame *frame, uint64_t address, size_t size)
{
    struct reader stack = frame->stack;
    reader_take(&stack, address - frame->stack_start);
    return reader_take(&stack, size);
}

static bool read_word(const struct stack_frame *frame, uint64_t address, uint64_t *word)
{
    const uint8_t *bytes = stack_bytes(frame, address, WORD);
    return bytes && memcpy(word, bytes, WORD);
}

static bool read_register(const struct stack_frame *frame, uint64_t number, uint64_t addend,
                          uint64_t *value)
{
    if (number >= FRAME_REGISTERS || !(frame->known >> number & 1))
        return false;
    *value = frame->registers[number] + addend;
    return true;
}

static bool apply(const struct stack_frame *frame, const Dwarf_Op *operation, bool is_first,
                  struct place *place)
{
    uint8_t atom = operation->atom;
    if (!is_first) {
        place->is_value |= atom == DW_OP_stack_value;
        place->number += atom == DW_OP_plus_uconst ? operation->number : 0;
        return atom == DW_OP_deref ? read_word(frame, place->number, &place->number)
                                   : atom == DW_OP_stack_value || atom == DW_OP_plus_uconst;
    }
    place->is_value = atom == DW_OP_regx || (atom >= DW_OP_reg0 && atom <= DW_OP_reg31);
    if (place->is_value)
        return read_register(frame,
                             atom == DW_OP_regx ? operation->number : (uint64_t)atom - DW_OP_reg0,
                             0, &place->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return read_register(frame, atom - DW_OP_breg0, operation->number, &place->number);
    if (atom == DW_OP_bregx)
        return read_register(frame, operation->number, operation->number2, &place->number);
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        place->number = atom - DW_OP_lit0;
        return true;
    }
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        place->number = operation->number;
        return true;
    }
    place->number = atom == DW_OP_fbreg ? frame->base + operation->number : frame->cfa;
    return atom == DW_OP_fbreg ? frame->base : atom == DW_OP_call_frame_cfa && frame->cfa;
}

/* Only expressions that need no stack of operands, as nearly all that place a pointer are. */
static bool evaluate(const struct stack_frame *frame, const Dwarf_Op *operations, size_t count,
                     struct place *place)
{
    for (size_t i = 0; i < count; i++) {
        /* libdw puts the CFA before a register's expression, which need not use it. */
        bool is_first =
            !i || (i == 1 && operations->atom == DW_OP_call_frame_cfa &&
                   operations[1].atom >= DW_OP_breg0 && operations[1].atom <= DW_OP_breg31);
        if (!apply(frame, &operations[i], is_first, place))
            return false;
    }
    return count > 0;
}

static bool restore(const struct stack_frame *frame, Dwarf_Frame *rules, int number,
                    bool is_preserved, uint64_t *value)
{
    Dwarf_Op room[3], *operations = NULL;
    size_t count = 0;
    struct place place = {0};
    if (dwarf_frame_register(rules, number, room, &operations, &count) != 0)
        return false;
    /* libdw's own list of the preserved registers has had a mistake. */
    if (!count)
        return is_preserved && read_register(frame, number, 0, value);
    if (!evaluate(frame, operations, count, &place))
        return false;
    *value = place.number;
    return place.is_value || read_word(frame, place.number, value);
}

bool frame_unwind(struct stack_frame *frame, Dwarf_CFI *cfi, uint16_t machine, uint64_t address,
                  struct stack_frame *caller)
{
    g_autofree Dwarf_Frame *rules = NULL;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    struct place cfa = {0};
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &rules) != 0 ||
        dwarf_frame_cfa(rules, &operations, &count) != 0 ||
        !evaluate(frame, operations, count, &cfa))
        return false;
    frame->cfa = cfa.number;
    *caller = (struct stack_frame){frame->stack_start, .stack = frame->stack};
    bool is_x86 = machine == EM_X86_64, is_signal = false;
    uint32_t preserved = is_x86 ? X86_64_PRESERVED : AARCH64_PRESERVED;
    for (int i = 0; i < FRAME_REGISTERS; i++)
        caller->known |=
            (uint32_t)restore(frame, rules, i, preserved >> i & 1, &caller->registers[i]) << i;
    int sp = is_x86 ? X86_64_SP : AARCH64_SP;
    frame->sp = frame->registers[sp];
    caller->registers[sp] = frame->cfa;
    caller->known |= UINT32_C(1) << sp;
    int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    if (!restore(frame, rules, link, !is_x86, &caller->pc) || frame->cfa < frame->sp)
        caller->pc = 0;
    /* The top bits may hold a signature. */
    caller->pc %= UINT64_C(1) << ADDRESS_BITS;
    caller->pc -= caller->pc && !is_signal;
    return true;
}

GArray *frame_list_words(const struct stack_frame *frame)
{
    GArray *words = g_array_new(FALSE, FALSE, WORD);
    uint64_t word = 0;
    for (int i = 0; i < FRAME_REGISTERS; i++)
        if (read_register(frame, i, 0, &word))
            g_array_append_val(words, word);
    for (uint64_t at = frame->sp; at < frame->cfa && read_word(frame, at, &word); at += WORD)
        g_array_append_val(words, word);
    return words;
}

static size_t location_at(Dwarf_Die *die, unsigned name, uint64_t address, Dwarf_Op **operations)
{
    Dwarf_Attribute attribute;
    size_t count = 0;
    return dwarf_attr(die, name, &attribute) &&
                   dwarf_getlocation_addr(&attribute, address, operations, &count, 1) == 1
               ? count
               : 0;
}

void frame_find_base(struct stack_frame *frame, Dwarf_Die *function, uint64_t address)
{
    Dwarf_Op *operations = NULL;
    size_t count = location_at(function, DW_AT_frame_base, address, &operations);
    struct place place = {0};
    frame->base = evaluate(frame, operations, count, &place) ? place.number : 0;
}

static bool read_piece(const struct stack_frame *frame, const Dwarf_Op *operations, size_t count,
                       uint8_t *bytes, size_t size)
{
    struct place place = {0};
    if (!evaluate(frame, operations, count, &place))
        return false;
    const void *source =
        place.is_value ? (void *)&place.number : stack_bytes(frame, place.number, size);
    return source && memcpy(bytes, source, place.is_value ? MIN(size, WORD) : size);
}

bool frame_read_variable(const struct stack_frame *frame, Dwarf_Die *variable, uint64_t address,
                         uint8_t *bytes, size_t size)
{
    Dwarf_Op *operations = NULL;
    size_t count = location_at(variable, DW_AT_location, address, &operations);
    size_t first = 0, done = 0;
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        if (operations[i].atom == DW_OP_bit_piece)
            return has_any;
        if (operations[i].atom != DW_OP_piece)
            continue;
        size_t piece = MIN(operations[i].number, size - done);
        has_any |= read_piece(frame, operations + first, i - first, bytes + done, piece);
        done += piece;
        first = i + 1;
    }
    return first || !count ? has_any : read_piece(frame, operations, count, bytes, size);
}
