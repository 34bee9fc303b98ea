#include "plan/variables/references.h"

#include <capstone/capstone.h>
#include <glib.h>
#include <string.h>

enum { LONGEST_IMMEDIATE = 4, AARCH64_REGISTERS = 32 };

static uint64_t thread_local(int64_t distance)
{
    return REFERENCE_THREAD_POINTER + (uint64_t)distance;
}

/* The linker fills in 32 bits: an address, or a distance from the next instruction or from the
 * thread pointer. Trying each four bytes is far quicker than decoding. */
static bool may_refer(const struct reference_search *search, const uint8_t *code, size_t size,
                      uint64_t address)
{
    for (size_t end = sizeof(int32_t); end <= size; end++) {
        int32_t field;
        memcpy(&field, code + end - sizeof field, sizeof field);
        uint64_t relative = address + end + (uint64_t)field;
        if (search->is_wanted(search->context, relative) ||
            search->is_wanted(search->context, relative + LONGEST_IMMEDIATE) ||
            search->is_wanted(search->context, field < 0 ? thread_local(field) : (uint64_t)field))
            return true;
    }
    return false;
}

static void visit_number(const struct reference_search *search, GArray *distances, int64_t number)
{
    if (number < 0)
        g_array_append_val(distances, number);
    else if (search->is_fixed)
        search->visit(search->context, (uint64_t)number);
}

/* Returns whether it uses the thread pointer, other than for the stack protector. */
static bool visit_operand(const struct reference_search *search, const cs_insn *instruction,
                          const cs_x86_op *operand, GArray *distances)
{
    if (operand->type == X86_OP_IMM)
        visit_number(search, distances, operand->imm);
    if (operand->type != X86_OP_MEM || operand->mem.base == X86_REG_RSP)
        return false;
    if (operand->mem.base == X86_REG_RIP)
        search->visit(search->context,
                      instruction->address + instruction->size + (uint64_t)operand->mem.disp);
    else
        visit_number(search, distances, operand->mem.disp);
    return operand->mem.segment == X86_REG_FS &&
           (operand->mem.disp <= 0 || operand->mem.base || operand->mem.index);
}

/* A negative number counts only if it was filled in by the linker, and so has all of its bits. */
static void drop_short_distances(GArray *distances, guint first, const cs_insn *instruction)
{
    for (guint i = distances->len; i-- > first;) {
        int32_t field = (int32_t)g_array_index(distances, int64_t, i);
        if (!memmem(instruction->bytes, instruction->size, &field, sizeof field))
            g_array_remove_index_fast(distances, i);
    }
}

static void visit_x86_64(const struct reference_search *search, const uint8_t *code, size_t size,
                         uint64_t address)
{
    if (!may_refer(search, code, size, address))
        return;
    g_autoptr(GArray) distances = g_array_new(FALSE, FALSE, sizeof(int64_t));
    bool uses_storage = false;
    for (uint64_t end = address + size; address < end;) {
        struct instruction decoded;
        /* Decoding finds its way back soon after an instruction that is too new for Capstone. */
        if (!module_code_decode(search->code, address, &decoded) || !decoded.details) {
            address++;
            continue;
        }
        address += decoded.step.size;
        const cs_insn *instruction = decoded.details;
        const cs_x86 *detail = &instruction->detail->x86;
        guint first = distances->len;
        for (size_t i = 0; i < detail->op_count; i++)
            uses_storage |= visit_operand(search, instruction, &detail->operands[i], distances);
        drop_short_distances(distances, first, instruction);
    }
    for (guint i = 0; uses_storage && i < distances->len; i++)
        search->visit(search->context, thread_local(g_array_index(distances, int64_t, i)));
}

static int64_t signed_bits(uint32_t word, int first, int count)
{
    return (int32_t)(word << (32 - first - count)) >> (32 - count);
}

/* How far from its base register a load or a store reaches, or zero. */
static int64_t aarch64_displacement(uint32_t word)
{
    bool is_vector = word >> 26 & 1;
    if ((word & 0x3b000000) == 0x39000000) /* Scaled, by 16 for a whole vector. */
        return (int64_t)(word >> 10 & 0xfff) << (is_vector && word >> 23 & 1 ? 4 : word >> 30);
    if ((word & 0x3b200000) == 0x38000000) /* Unscaled. */
        return signed_bits(word, 12, 9);
    if ((word & 0x3a000000) == 0x28000000) /* A pair. */
        return signed_bits(word, 15, 7) * (4 << (is_vector ? word >> 30 : word >> 31));
    return 0;
}

/* An address is built in a register, from a page or the thread pointer. A register keeps its last
 * one, since what overwrites it may lie on another path. */
static void visit_aarch64(const struct reference_search *search, const uint8_t *code, size_t size,
                          uint64_t address)
{
    uint64_t values[AARCH64_REGISTERS] = {0};
    for (uint32_t word; size >= sizeof word; code += 4, size -= 4, address += 4) {
        memcpy(&word, code, sizeof word);
        uint64_t *result = &values[word & 31], base = values[word >> 5 & 31];
        int64_t distance = signed_bits(word, 5, 19) * 4 + (word >> 29 & 3);
        if ((word & 0x9f000000) == 0x90000000) /* adrp */
            *result = (address & ~UINT64_C(0xfff)) + ((uint64_t)distance << 12);
        else if ((word & 0x9f000000) == 0x10000000) /* adr */
            search->visit(search->context, *result = address + (uint64_t)distance);
        else if ((word & 0xffffffe0) == 0xd53bd040) /* mrs tpidr_el0 */
            *result = REFERENCE_THREAD_POINTER;
        else if ((word & 0xffe0ffe0) == 0xaa0003e0 && values[word >> 16 & 31]) /* mov */
            *result = values[word >> 16 & 31];
        else if ((word & 0xffc00000) == 0x91400000 && base) /* add, of the high bits */
            *result = base + ((word >> 10 & 0xfff) << 12);
        else if ((word & 0xffc00000) == 0x91000000 && base) /* add */
            search->visit(search->context, *result = base + (word >> 10 & 0xfff));
        else if ((word & 0x0a000000) == 0x08000000 && base) /* A load or a store. */
            search->visit(search->context, base + (uint64_t)aarch64_displacement(word));
    }
}

void references_visit(const struct reference_search *search, const struct function *function)
{
    size_t size = 0;
    const uint8_t *code = module_code_read(search->code, function->start, &size);
    size = code ? MIN(size, function->end - function->start) : 0;
    if (search->code->machine == EM_AARCH64)
        visit_aarch64(search, code, size, function->start);
    else
        visit_x86_64(search, code, size, function->start);
}
