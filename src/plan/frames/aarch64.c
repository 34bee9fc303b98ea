/* The encoding groups say where an instruction's destination is, so extensions that Capstone 4
 * cannot decode need no rows of their own. */
#include "plan/frames/instruction.h"

#include <glib.h>
#include <string.h>

#define NOP 0xd503201f

enum { SP_OR_ZERO = 31, MOST_LOOKED_BACK = 32 };

static void *create(size_t code_size)
{
    (void)code_size;
    static char stateless;
    return &stateless;
}

static void destroy(void *decoder)
{
    (void)decoder;
}

static uint32_t word_at(const uint8_t *code, size_t at)
{
    uint32_t word;
    memcpy(&word, code + at, sizeof word);
    return GUINT32_FROM_LE(word);
}

static uint32_t bits(uint32_t word, int lowest, int count)
{
    return word >> lowest & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, int lowest, int count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

/* For a field in which 31 is the zero register. */
static uint8_t register_at(uint32_t word, int lowest)
{
    uint32_t number = bits(word, lowest, 5);
    if (number == 29 || number == 30)
        return number == 29 ? FRAME_FP : FRAME_RETURN;
    return number >= 19 && number <= 28 ? 2 + number - 19 : FRAME_OTHER;
}

static uint8_t register_or_sp_at(uint32_t word, int lowest)
{
    return bits(word, lowest, 5) == SP_OR_ZERO ? FRAME_SP : register_at(word, lowest);
}

static void describe_transfer(struct frame_instruction *out, uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        out->offset = signed_bits(word, 0, 26) * 4;
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        out->flow = FLOW_BRANCH; /* b.cond, cbz */
        out->offset = signed_bits(word, 5, 19) * 4;
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
        out->flow = FLOW_BRANCH;
        out->offset = signed_bits(word, 5, 14) * 4;
    } else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret, also with authentication */
        static const uint8_t flows[8] = {FLOW_COMPUTED_JUMP, FLOW_CALL, FLOW_RETURN};
        out->flow = flows[bits(word, 21, 3)];
        if (out->flow == FLOW_RETURN && bits(word, 5, 5) < 30)
            out->flow = FLOW_TRAP;
    } else if ((word & 0xff000000) == 0xd4000000) { /* svc goes on, and brk does not */
        out->flow = bits(word, 21, 3) ? FLOW_TRAP : FLOW_ON;
    } else if ((word & 0xffe00000) == 0xd5200000) { /* mrs */
        out->written = 1 << register_at(word, 0);
    } else if (word == NOP) {
        out->flow = FLOW_PADDING;
    }
}

static void write_back(struct frame_instruction *out, int32_t offset)
{
    out->moves_sp = out->base == FRAME_SP;
    out->sp_offset = offset;
    if (!out->moves_sp)
        out->written |= 1 << out->base;
}

static void describe_pair(struct frame_instruction *out, uint32_t word)
{
    uint32_t width = bits(word, 30, 2), mode = bits(word, 23, 2);
    bool is_vector = bits(word, 26, 1), loads = bits(word, 22, 1);
    int scale = is_vector ? 4 << width : width == 2 ? 8 : width == 1 && !loads ? 16 : 4;
    int32_t offset = signed_bits(word, 15, 7) * scale;
    if (!is_vector && width == 2) {
        out->action = loads ? ACTION_LOAD : ACTION_STORE;
        out->registers[0] = register_at(word, 0);
        out->registers[1] = register_at(word, 10);
        out->offset = mode == 1 ? 0 : offset;
    } else if (!is_vector && loads) {
        out->written = 1 << register_at(word, 0) | 1 << register_at(word, 10);
    }
    if (mode % 2)
        write_back(out, offset);
}

static void describe_single(struct frame_instruction *out, uint32_t word)
{
    uint32_t width = bits(word, 30, 2), operation = bits(word, 22, 2), mode = bits(word, 10, 2);
    bool is_vector = bits(word, 26, 1), is_scaled = bits(word, 24, 1);
    bool is_immediate = is_scaled || !bits(word, 21, 1);
    bool is_atomic = !is_immediate && mode != 2;
    bool is_prefetch = width == 3 && operation == 2 && !is_atomic;
    int32_t offset = is_scaled ? (int32_t)bits(word, 10, 12) * 8 : signed_bits(word, 12, 9);
    if (!is_vector && is_immediate && width == 3 && operation < 2) {
        out->action = operation ? ACTION_LOAD : ACTION_STORE;
        out->registers[0] = register_at(word, 0);
        out->offset = !is_scaled && mode == 1 ? 0 : offset;
    } else if (!is_vector && !is_prefetch && (operation || is_atomic)) {
        out->written = 1 << register_at(word, 0);
    }
    if (is_immediate && !is_scaled && mode % 2)
        write_back(out, offset);
}

static void describe_access(struct frame_instruction *out, uint32_t word)
{
    out->base = register_or_sp_at(word, 5);
    if ((word & 0x38000000) == 0x28000000) {
        describe_pair(out, word);
    } else if ((word & 0x38000000) == 0x38000000) {
        describe_single(out, word);
    } else if ((word & 0x3f000000) == 0x08000000) { /* Exclusive and ordered ones, and cas. */
        out->written = 1 << register_at(word, 16);
        if (bits(word, 22, 1))
            out->written |= 1 << register_at(word, 0) | 1 << register_at(word, 10);
    } else if ((word & 0xbe800000) == 0x0c800000) { /* ld1 and the like, which step their base. */
        out->written = 1 << out->base;
    } else if (!bits(word, 26, 1) && word >> 24 != 0xd8) { /* Literals, and the newer ones. */
        out->written = 1 << register_at(word, 0);
    }
}

static void describe_sum(struct frame_instruction *out, uint32_t word, int32_t amount)
{
    uint8_t to = register_or_sp_at(word, 0);
    out->base = register_or_sp_at(word, 5);
    out->offset = out->sp_offset = bits(word, 30, 1) ? -amount : amount;
    out->moves_sp = to == FRAME_SP;
    if (to == FRAME_FP)
        out->action = ACTION_POINT_FP;
    else if (to != FRAME_SP)
        out->written = 1 << to;
}

/* gcc puts a large frame's size in a register, a few instructions before it moves sp. */
static bool find_constant(const uint8_t *code, size_t at, uint32_t number, int32_t *value)
{
    uint32_t high = 0;
    for (unsigned i = 0; i < MOST_LOOKED_BACK && at >= 4; i++) {
        uint32_t word = word_at(code, at -= 4);
        if ((word & 0x1c000000) == 0x14000000 && word >> 24 != 0xd5)
            return false;
        if (bits(word, 0, 5) != number)
            continue;
        if ((word & 0xfff00000) != 0xf2a00000) { /* movk, of bits 16 to 30 */
            *value = (int32_t)(high | bits(word, 5, 16));
            return (word & 0xffe00000) == 0xd2800000; /* movz */
        }
        high = bits(word, 5, 16) << 16;
    }
    return false;
}

static void describe_arithmetic(struct frame_instruction *out, const uint8_t *code, size_t at)
{
    uint32_t word = word_at(code, at);
    int32_t amount;
    bool may_write_sp = (word & 0x3f000000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
                        ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3);
    if ((word & 0xbf800000) == 0x91000000) /* add and sub, of an immediate */
        describe_sum(out, word, (int32_t)bits(word, 10, 12) << 12 * bits(word, 22, 1));
    else if ((word & 0xbfe0ffff) == 0x8b2063ff && /* add and sub sp, sp, xN */
             find_constant(code, at, bits(word, 16, 5), &amount))
        describe_sum(out, word, amount);
    else if ((word & 0x3fe00000) != 0x3a400000) /* ccmp has flags there */
        out->written = 1 << (may_write_sp ? register_or_sp_at(word, 0) : register_at(word, 0));
}

static bool vector_writes_register(uint32_t word)
{
    uint32_t opcode = bits(word, 16, 3);
    bool is_conversion = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
    return (is_conversion && opcode != 2 && opcode != 3 && opcode != 7) ||
           (word & 0xbfe0ec00) == 0x0e002c00; /* smov, umov */
}

static struct frame_instruction decode(void *decoder, const uint8_t *code, size_t size, size_t at)
{
    (void)decoder;
    if (size - at < 4)
        return (struct frame_instruction){.size = size - at};
    uint32_t word = word_at(code, at), group = bits(word, 25, 4);
    struct frame_instruction out = {
        .size = 4, .flow = FLOW_ON, .registers = {FRAME_OTHER, FRAME_OTHER}};
    if (group / 2 == 5)
        describe_transfer(&out, word);
    else if ((group & 5) == 4)
        describe_access(&out, word);
    else if (group / 2 == 4 || group % 8 == 5)
        describe_arithmetic(&out, code, at);
    else if (group % 8 == 7)
        out.written = vector_writes_register(word) << register_at(word, 0);
    else if ((word & 0xffa0f000) == 0x04205000) /* SVE's addvl and addpl */
        out.written = 1 << register_or_sp_at(word, 0);
    else if (group != 2) /* The rest of SVE can write only a register that was saved before. */
        out.flow = word ? FLOW_UNKNOWN : FLOW_TRAP;
    out.written &= ~(1 << FRAME_OTHER);
    return out;
}

/* Decoding takes no longer than a look would. */
static bool may_call(const uint8_t *code, size_t size)
{
    (void)code;
    return size;
}

const struct frame_cpu frame_cpu_aarch64 = {
    create,
    destroy,
    decode,
    may_call,
    .kept_count = FRAME_KEPT,
    .least_size = 4,
    .dwarf_numbers = {29, 30, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31},
};
