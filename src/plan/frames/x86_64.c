/* Capstone takes most of the time, so it sees each distinct instruction about once. */
#include "plan/code/decode.h"
#include "plan/frames/instruction.h"

#include <capstone.h>
#include <elf.h>
#include <glib.h>
#include <string.h>

enum { LONGEST_REMEMBERED = 12, MOST_REMEMBERED = 1 << 14 };
enum { MOST_BYTES_PER_CALL = 4096, USUAL_REACH = 32 << 20 };

struct remembered {
    uint8_t bytes[LONGEST_REMEMBERED], length;
    struct frame_instruction instruction;
};

struct cache {
    struct decoder *decoder;
    const cs_insn *decoded; /* The last. */
    uint32_t mask;
    uint16_t *tags; /* Spare most looks at `remembered`. */
    struct remembered *remembered;
};

static void *create(size_t code_size)
{
    struct decoder *decoder = decoder_create(EM_X86_64);
    if (!decoder)
        return NULL;
    uint32_t count = MIN(1U << g_bit_storage(code_size / 8), MOST_REMEMBERED);
    struct cache *cache = g_new(struct cache, 1);
    *cache = (struct cache){decoder, NULL, count - 1, g_new0(uint16_t, count),
                            g_new0(struct remembered, count)};
    return cache;
}

static void destroy(void *opaque)
{
    struct cache *cache = opaque;
    decoder_destroy(cache->decoder);
    g_free(cache->tags);
    g_free(cache->remembered);
    g_free(cache);
}

static uint8_t register_of(unsigned name)
{
    switch (name) {
    case X86_REG_RBP:
    case X86_REG_EBP:
    case X86_REG_BP:
    case X86_REG_BPL:
        return FRAME_FP;
    case X86_REG_RSP:
    case X86_REG_ESP:
    case X86_REG_SP:
    case X86_REG_SPL:
        return FRAME_SP;
    case X86_REG_RBX:
    case X86_REG_EBX:
    case X86_REG_BX:
    case X86_REG_BL:
    case X86_REG_BH:
        return 2;
    case X86_REG_R12 ... X86_REG_R15:
        return 3 + name - X86_REG_R12;
    case X86_REG_R12D ... X86_REG_R15D:
        return 3 + name - X86_REG_R12D;
    case X86_REG_R12W ... X86_REG_R15W:
        return 3 + name - X86_REG_R12W;
    case X86_REG_R12B ... X86_REG_R15B:
        return 3 + name - X86_REG_R12B;
    default:
        return FRAME_OTHER;
    }
}

static uint8_t whole_register(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG && operand->size == 8 ? register_of(operand->reg)
                                                             : FRAME_OTHER;
}

static bool is_in_frame(const cs_x86_op *operand)
{
    return operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment &&
           (operand->mem.base == X86_REG_RSP || operand->mem.base == X86_REG_RBP);
}

static void access_frame(struct frame_instruction *out, enum frame_action action, uint8_t reg,
                         uint8_t base, int64_t offset)
{
    out->action = action;
    out->registers[0] = reg;
    out->base = base;
    out->offset = (int32_t)offset;
}

static void move_sp(struct frame_instruction *out, uint8_t base, int64_t offset)
{
    out->moves_sp = true;
    out->base = base;
    out->sp_offset = (int32_t)offset;
}

static bool describe_sum(struct frame_instruction *out, uint8_t to, uint8_t base, int64_t offset)
{
    if (to == FRAME_SP)
        move_sp(out, base, offset);
    else if (to == FRAME_FP)
        access_frame(out, ACTION_POINT_FP, to, base, offset);
    return to == FRAME_SP || to == FRAME_FP;
}

static bool describe_move(struct frame_instruction *out, const cs_x86_op *to, const cs_x86_op *from)
{
    if (is_in_frame(to) && whole_register(from) < FRAME_KEPT)
        access_frame(out, ACTION_STORE, whole_register(from), register_of(to->mem.base),
                     to->mem.disp);
    else if (is_in_frame(from) && whole_register(to) < FRAME_KEPT)
        access_frame(out, ACTION_LOAD, whole_register(to), register_of(from->mem.base),
                     from->mem.disp);
    else
        return describe_sum(out, whole_register(to), whole_register(from), 0);
    return true;
}

/* It was decoded at address zero. */
static int32_t distance_of(const cs_insn *decoded)
{
    const cs_x86_op *target = &decoded->detail->x86.operands[0];
    if (target->type == X86_OP_IMM)
        return (int32_t)target->imm;
    bool is_slot = target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP;
    return is_slot ? (int32_t)(target->mem.disp + decoded->size) : 0;
}

static enum frame_flow flow_of(const struct instruction *instruction)
{
    const cs_insn *decoded = instruction->details;
    switch (instruction->kind) {
    case INSTRUCTION_PADDING:
        return decoded->id == X86_INS_NOP ? FLOW_PADDING : FLOW_TRAP;
    case INSTRUCTION_CALL:
    case INSTRUCTION_INDIRECT_CALL:
        return FLOW_CALL;
    case INSTRUCTION_JUMP:
        return FLOW_JUMP;
    case INSTRUCTION_INDIRECT_JUMP:
        return distance_of(decoded) ? FLOW_JUMP : FLOW_COMPUTED_JUMP;
    case INSTRUCTION_BRANCH:
        return FLOW_BRANCH;
    case INSTRUCTION_RETURN:
        return decoded->detail->x86.op_count ? FLOW_TRAP : FLOW_RETURN;
    case INSTRUCTION_TRAP:
        return FLOW_TRAP;
    default:
        return decoded->id == X86_INS_ENTER ? FLOW_UNKNOWN : FLOW_ON;
    }
}

/* Returns false for an instruction of which only the registers that it writes matter. */
static bool describe_action(struct frame_instruction *out, const cs_insn *decoded)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *first = &x86->operands[0], *second = &x86->operands[1];
    bool is_narrow = x86->prefix[2] == X86_PREFIX_OPSIZE;
    switch (decoded->id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFQ:
        access_frame(out, ACTION_STORE, whole_register(first), FRAME_SP, -8);
        move_sp(out, is_narrow ? FRAME_OTHER : FRAME_SP, -8);
        return true;
    case X86_INS_POP:
    case X86_INS_POPFQ:
        access_frame(out, ACTION_LOAD, whole_register(first), FRAME_SP, 0);
        move_sp(out, is_narrow || whole_register(first) == FRAME_SP ? FRAME_OTHER : FRAME_SP, 8);
        return true;
    case X86_INS_LEAVE:
        access_frame(out, ACTION_LOAD, FRAME_FP, FRAME_FP, 0);
        move_sp(out, FRAME_FP, 8);
        return true;
    case X86_INS_MOV:
        return describe_move(out, first, second);
    case X86_INS_LEA:
        return is_in_frame(second) && describe_sum(out, whole_register(first),
                                                   register_of(second->mem.base), second->mem.disp);
    case X86_INS_ADD:
    case X86_INS_SUB:
        return second->type == X86_OP_IMM && whole_register(first) == FRAME_SP &&
               describe_sum(out, FRAME_SP, FRAME_SP,
                            decoded->id == X86_INS_ADD ? second->imm : -second->imm);
    case X86_INS_CMP:
    case X86_INS_TEST:
    case X86_INS_BT:
        return true;
    default:
        return false;
    }
}

/* Capstone 4's own account of which operands are written has gaps. */
static uint16_t written_by(const cs_insn *decoded)
{
    const cs_detail *detail = decoded->detail;
    bool writes_two =
        decoded->id == X86_INS_XCHG || decoded->id == X86_INS_XADD || decoded->id == X86_INS_MULX;
    uint16_t written = 0;
    for (int i = 0; i < MIN(detail->x86.op_count, 1 + writes_two); i++)
        if (detail->x86.operands[i].type == X86_OP_REG)
            written |= 1 << register_of(detail->x86.operands[i].reg);
    for (int i = 0; i < detail->regs_write_count; i++)
        written |= 1 << register_of(detail->regs_write[i]);
    return written & ~(1 << FRAME_OTHER);
}

static struct frame_instruction describe(struct cache *cache, const uint8_t *code, size_t size)
{
    struct instruction instruction;
    if (!decoder_decode(cache->decoder, code, size, 0, &instruction))
        return (struct frame_instruction){.size = 1};
    const cs_insn *decoded = cache->decoded = instruction.details;
    struct frame_instruction out = {.size = decoded->size,
                                    .flow = flow_of(&instruction),
                                    .registers = {FRAME_OTHER, FRAME_OTHER}};
    if (out.flow == FLOW_CALL || out.flow == FLOW_BRANCH || out.flow == FLOW_JUMP)
        out.offset = distance_of(decoded);
    else if (out.flow == FLOW_ON && !describe_action(&out, decoded))
        out.written = written_by(decoded);
    return out;
}

static uint32_t word_at(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return GUINT32_FROM_LE(word);
}

/* These seldom repeat, as their distances differ. */
static struct frame_instruction direct_transfer(const uint8_t *code)
{
    struct frame_instruction out = {.flow = FLOW_BRANCH};
    if (code[0] == 0xe8 || code[0] == 0xe9 || code[0] == 0xeb)
        out.flow = code[0] == 0xe8 ? FLOW_CALL : FLOW_JUMP;
    if (code[0] == 0xeb || code[0] >> 4 == 7) {
        out.size = 2;
        out.offset = 2 + (int8_t)code[1];
    } else if (out.flow != FLOW_BRANCH || (code[0] == 0x0f && code[1] >> 4 == 8)) {
        out.size = out.flow == FLOW_BRANCH ? 6 : 5;
        out.offset = (int32_t)(out.size + word_at(code + out.size - 4));
    }
    return out;
}

/* What -fstack-clash-protection makes of a large frame: r11 gets the new sp, and a loop follows. */
static struct frame_instruction probing_loop(const uint8_t *code, size_t size)
{
    static const struct {
        const char *before, *after;
        uint8_t before_size, after_size;
        bool subtracts;
    } loops[] = {
        {"\x4c\x8d\x9c\x24", "\x48\x81\xec\0\x10\0\0\x48\x83\x0c\x24\0\x4c\x39\xdc\x75\xef", 4, 17,
         false}, /* gcc */
        {"\x4c\x8d\x9c\x24", "\x48\x81\xec\0\x10\0\0\x80\x0c\x24\0\x4c\x39\xdc\x75\xf0", 4, 16,
         false}, /* gcc 16 */
        {"\x49\x89\xe3\x49\x81\xeb",
         "\x48\x81\xec\0\x10\0\0\x48\xc7\x04\x24\0\0\0\0\x4c\x39\xdc\x75\xec", 6, 20,
         true}, /* clang */
    };
    struct frame_instruction out = {.flow = FLOW_ON, .action = ACTION_PROBE};
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
        size_t before = loops[i].before_size, whole = before + 4 + loops[i].after_size;
        if (whole <= size && memcmp(code, loops[i].before, 4) == 0 &&
            memcmp(code, loops[i].before, before) == 0 &&
            memcmp(code + before + 4, loops[i].after, loops[i].after_size) == 0) {
            int64_t operand = (int32_t)word_at(code + before);
            move_sp(&out, FRAME_SP, loops[i].subtracts ? -operand : operand);
            out.size = whole;
        }
    }
    return out;
}

static uint32_t hash_on(uint32_t hash, uint8_t byte)
{
    return (hash + byte + 1) * 0x9e3779b1;
}

static uint32_t place_of(const struct cache *cache, uint32_t hash)
{
    return hash >> 16 & cache->mask;
}

/* The numbers at an instruction's end matter only if it deals with the frame or jumps. */
static size_t telling_length(const struct frame_instruction *instruction, const cs_insn *decoded)
{
    const cs_x86_encoding *encoding = &decoded->detail->x86.encoding;
    size_t length = encoding->disp_offset ? encoding->disp_offset : encoding->imm_offset;
    bool is_plain = instruction->flow == FLOW_ON && !instruction->action && !instruction->moves_sp;
    return is_plain && length > encoding->modrm_offset ? MIN(length, decoded->size) : decoded->size;
}

static struct frame_instruction decode(void *opaque, const uint8_t *code, size_t size, size_t at)
{
    struct cache *cache = opaque;
    code += at;
    size -= at;
    if (size < LONGEST_REMEMBERED)
        return describe(cache, code, size);
    struct frame_instruction out = direct_transfer(code);
    if (out.size || (out = probing_loop(code, size)).size)
        return out;

    /* An instruction's first bytes settle its length, so the first that matches is the one. */
    uint32_t hashes[LONGEST_REMEMBERED + 1] = {0};
    for (size_t length = 1; length <= LONGEST_REMEMBERED; length++) {
        uint32_t hash = hashes[length] = hash_on(hashes[length - 1], code[length - 1]);
        const struct remembered *known = &cache->remembered[place_of(cache, hash)];
        if (cache->tags[place_of(cache, hash)] == (uint16_t)hash && known->length == length &&
            known->instruction.size <= size && memcmp(known->bytes, code, length) == 0)
            return known->instruction;
    }
    out = describe(cache, code, size);
    size_t length = out.flow == FLOW_UNKNOWN ? SIZE_MAX : telling_length(&out, cache->decoded);
    if (length <= LONGEST_REMEMBERED) {
        uint32_t place = place_of(cache, hashes[length]);
        cache->tags[place] = (uint16_t)hashes[length];
        cache->remembered[place] = (struct remembered){.length = length, .instruction = out};
        memcpy(cache->remembered[place].bytes, code, length);
    }
    return out;
}

/* Whether the call, or one right after it, ends crtbegin.o's destructor: movb $1, completed; pop
 * %rbp; ret. Nearly every module has that, and its frame pointer serves. */
static bool is_in_start_files(const uint8_t *call, size_t size)
{
    size_t end = size > 5 && call[5] == 0xe8 ? 10 : 5;
    return end + 9 <= size && memcmp(call + end, "\xc6\x05", 2) == 0 &&
           memcmp(call + end + 6, "\x01\x5d\xc3", 3) == 0;
}

/* Even loading Capstone takes milliseconds. Assembly has large tables among its code, where a call
 * through a register would be found by chance. */
static bool may_call(const uint8_t *code, size_t size)
{
    size_t wanted = 1 + size / MOST_BYTES_PER_CALL;
    for (size_t i = 0; wanted && i + 2 < size; i++) {
        bool is_near = i + 5 <= size && word_at(code + i + 1) + USUAL_REACH < 2 * USUAL_REACH;
        if (code[i] == 0xe8)
            wanted -= is_near && !is_in_start_files(code + i, size - i);
        else if (i && code[i - 1] == 0xff && (code[i] & 0x38) == 0x10)
            wanted -= (code[i] == 0x15 && is_near) ||
                      (size < MOST_BYTES_PER_CALL && (i < 2 || code[i - 2] != 0xff));
    }
    return !wanted;
}

const struct frame_cpu frame_cpu_x86_64 = {
    create,
    destroy,
    decode,
    may_call,
    .kept_count = 7,
    .least_size = 1,
    .pushed_by_call = 8,
    .dwarf_numbers = {6, 16, 3, 12, 13, 14, 15, [FRAME_SP] = 7},
};
