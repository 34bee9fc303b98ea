#include "plan/code/decode.h"

#include <capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <glib.h>
#include <string.h>

#define CAPSTONE_FUNCTIONS(X)                                                                      \
    X(cs_open) X(cs_option) X(cs_malloc) X(cs_disasm_iter) X(cs_regs_access) X(cs_free) X(cs_close)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    CAPSTONE_FUNCTIONS(DECLARE)
} capstone;

struct decoder {
    uint16_t machine;
    csh handle;
    cs_insn *instruction;
};

/* Linked in, Capstone's tables would be relocated at every start of the tool. */
static void *load_capstone(void *unused)
{
    (void)unused;
#ifdef HEAPLEDGER_PORTABLE
#define LOAD(name) capstone.name = name;
#else
    void *library = dlopen("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), RTLD_LAZY);
    if (!library)
        return NULL;
#define LOAD(name) capstone.name = dlsym(library, #name);
#endif
    CAPSTONE_FUNCTIONS(LOAD)
    /* Version 4 fills its tables at first use, without a lock. */
    csh handle = 0;
    if (capstone.cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
        return NULL;
    capstone.cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *instruction = capstone.cs_malloc(handle);
    const uint8_t *bytes = (const uint8_t[]){0x04, 0x01}; /* add $1, %al */
    capstone.cs_disasm_iter(handle, &bytes, &(size_t){2}, &(uint64_t){0}, instruction);
    capstone.cs_free(instruction, 1);
    capstone.cs_close(&handle);
    return &capstone;
}

struct decoder *decoder_create(uint16_t machine)
{
    static GOnce once = G_ONCE_INIT;
    struct decoder decoder = {.machine = machine};
    if (machine == EM_X86_64) {
        if (!g_once(&once, load_capstone, NULL) ||
            capstone.cs_open(CS_ARCH_X86, CS_MODE_64, &decoder.handle) != CS_ERR_OK)
            return NULL;
        capstone.cs_option(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON);
        decoder.instruction = capstone.cs_malloc(decoder.handle);
    }
    struct decoder *created = g_new(struct decoder, 1);
    *created = decoder;
    return created;
}

void decoder_destroy(struct decoder *decoder)
{
    if (decoder && decoder->instruction) {
        capstone.cs_free(decoder->instruction, 1);
        capstone.cs_close(&decoder->handle);
    }
    g_free(decoder);
}

static bool is_in_group(const cs_insn *instruction, uint8_t group)
{
    return memchr(instruction->detail->groups, group, instruction->detail->groups_count);
}

static enum instruction_kind x86_kind(const cs_insn *instruction)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    bool is_direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;
    switch (instruction->id) {
    case X86_INS_NOP:
    case X86_INS_INT3:
        return INSTRUCTION_PADDING;
    case X86_INS_ENDBR64:
        return INSTRUCTION_LANDING;
    case X86_INS_UD2:
    case X86_INS_HLT:
        return INSTRUCTION_TRAP;
    case X86_INS_RET:
        return INSTRUCTION_RETURN;
    case X86_INS_JMP:
    case X86_INS_LJMP:
        return is_direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
    case X86_INS_CALL:
    case X86_INS_LCALL:
        return is_direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
    case X86_INS_LOOP:
    case X86_INS_LOOPE:
    case X86_INS_LOOPNE:
    case X86_INS_XBEGIN:
        return INSTRUCTION_BRANCH;
    default:
        return is_in_group(instruction, CS_GRP_JUMP) ? INSTRUCTION_BRANCH : INSTRUCTION_PLAIN;
    }
}

/* Goes by the encoding, which leaves out loop, jrcxz, xbegin and 16-bit distances. */
static void x86_move_transfer(struct instruction *decoded)
{
    size_t size = decoded->step.size, at = 0;
    /* Hints, bnd, and what a linker puts before a call that it has made direct. */
    static const uint8_t prefixes[] = {0x2e, 0x3e, 0xf2, 0x67};
    while (at < size - 1 && memchr(prefixes, decoded->bytes[at], sizeof prefixes))
        at++;
    uint8_t opcode = decoded->bytes[at];
    size -= at;
    if (size == 2 && opcode == 0xeb)
        decoded->step.fixup = PLAN_FIXUP_JUMP8;
    else if (size == 2 && (opcode & 0xf0) == 0x70)
        decoded->step.fixup = PLAN_FIXUP_BRANCH8;
    else if (size == 5 && opcode == 0xe8)
        decoded->step.fixup = PLAN_FIXUP_CALL32;
    else if ((size == 5 && opcode == 0xe9) || (size == 6 && opcode == 0x0f))
        decoded->step.fixup = PLAN_FIXUP_REL32;
    decoded->can_move = decoded->step.fixup != PLAN_FIXUP_NONE;
    if (decoded->can_move && size > 2)
        decoded->step.operand = decoded->step.size - 4;
}

/* Capstone 4 misplaces the displacement after some prefixes. It follows the ModRM byte that
 * selects %rip, and only an immediate follows it. */
static void x86_move_relative(struct instruction *decoded, int32_t distance)
{
    static const uint8_t immediate_sizes[] = {0, 1, 2, 4};
    size_t matches = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(immediate_sizes); i++) {
        int at = decoded->step.size - immediate_sizes[i] - 4;
        if (at >= 2 && (decoded->bytes[at - 1] & 0xc7) == 0x05 &&
            memcmp(decoded->bytes + at, &distance, sizeof distance) == 0) {
            decoded->step.operand = at;
            matches++;
        }
    }
    decoded->step.fixup = PLAN_FIXUP_REL32;
    decoded->can_move &= matches == 1;
}

static void x86_read_operands(const cs_insn *instruction, struct instruction *decoded)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    for (size_t i = 0; i < x86->op_count; i++) {
        const x86_op_mem *memory = &x86->operands[i].mem;
        if (x86->operands[i].type != X86_OP_MEM)
            continue;
        if (memory->base == X86_REG_EIP)
            decoded->can_move = false;
        if (memory->base == X86_REG_RIP) {
            decoded->data = decoded->address + instruction->size + memory->disp;
            x86_move_relative(decoded, (int32_t)memory->disp);
        } else if (memory->base == X86_REG_INVALID && memory->segment == X86_REG_INVALID) {
            decoded->data = memory->disp;
        }
        if (decoded->data && instruction->id != X86_INS_LEA && memory->index == X86_REG_INVALID) {
            decoded->reads_data = x86->operands[i].access & CS_AC_READ;
            decoded->writes_data = x86->operands[i].access & CS_AC_WRITE;
        }
    }
}

static bool x86_decode(struct decoder *decoder, size_t size, struct instruction *decoded)
{
    const uint8_t *bytes = decoded->bytes;
    uint64_t address = decoded->address;
    cs_insn *instruction = decoder->instruction;
    if (!capstone.cs_disasm_iter(decoder->handle, &bytes, &size, &address, instruction))
        return false;
    decoded->details = instruction;
    decoded->step.size = instruction->size;
    decoded->kind = x86_kind(instruction);
    if (decoded->kind == INSTRUCTION_JUMP || decoded->kind == INSTRUCTION_BRANCH ||
        decoded->kind == INSTRUCTION_CALL) {
        decoded->target = instruction->detail->x86.operands[0].imm;
        x86_move_transfer(decoded);
        return true;
    }
    decoded->can_move = true;
    x86_read_operands(instruction, decoded);
    /* A return address in a trampoline would stop unwinders, so a call is rewritten. */
    if (decoded->kind == INSTRUCTION_INDIRECT_CALL) {
        decoded->can_move = instruction->size == 6 && memcmp(decoded->bytes, "\xff\x15", 2) == 0;
        decoded->step.fixup = PLAN_FIXUP_CALL_SLOT;
    }
    return true;
}

enum register_use decoder_argument_use(const struct decoder *decoder, unsigned place)
{
    /* Writing to either of the first two leaves nothing of the old value. */
    static const uint16_t names[ENTRY_MOST_ARGUMENTS][5] = {
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
        {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    };
    const cs_insn *instruction = decoder->instruction;
    const cs_x86_op *operands = instruction->detail->x86.operands;
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    if (instruction->id == X86_INS_SYSCALL ||
        capstone.cs_regs_access(decoder->handle, instruction, read, &read_count, written,
                                &written_count) != CS_ERR_OK)
        return REGISTER_READ;
    if (instruction->id == X86_INS_XOR && operands[0].type == X86_OP_REG &&
        operands[1].type == X86_OP_REG && operands[0].reg == operands[1].reg)
        read_count = 0;
    /* Capstone 4 takes the first operand of some instructions that read it for written only. */
    bool replaces = instruction->id == X86_INS_MOV || instruction->id == X86_INS_MOVABS ||
                    instruction->id == X86_INS_MOVZX || instruction->id == X86_INS_MOVSXD ||
                    instruction->id == X86_INS_LEA || instruction->id == X86_INS_XOR;
    enum register_use use = REGISTER_UNTOUCHED;
    for (size_t i = 0; i < G_N_ELEMENTS(*names) && names[place - 1][i]; i++) {
        for (size_t j = 0; j < read_count; j++) {
            if (read[j] == names[place - 1][i])
                return REGISTER_READ;
        }
        for (size_t j = 0; j < written_count; j++) {
            if (written[j] == names[place - 1][i])
                use = replaces && i < 2 ? REGISTER_REPLACED : REGISTER_READ;
        }
    }
    return use;
}

/* A signed field of the word, as a distance in instructions. */
static uint64_t aarch64_distance(uint32_t word, int lowest, int width)
{
    return (uint64_t)((int32_t)(word << (32 - lowest - width)) >> (32 - width)) * 4;
}

/* The few classes that matter are plain bit fields. Capstone 4 would refuse newer instructions,
 * such as the atomics that allocators use. */
static void aarch64_decode(struct instruction *decoded)
{
    uint32_t word;
    memcpy(&word, decoded->bytes, sizeof word);
    uint64_t near = decoded->address + aarch64_distance(word, 5, 19);
    decoded->step = (struct plan_step){.size = sizeof word, .fixup = PLAN_FIXUP_AARCH64};
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        decoded->kind = word >> 31 ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
        decoded->target = decoded->address + aarch64_distance(word, 0, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        decoded->kind = INSTRUCTION_BRANCH; /* b.cond, cbz */
        decoded->target = near;
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
        decoded->kind = INSTRUCTION_BRANCH;
        decoded->target = decoded->address + aarch64_distance(word, 5, 14);
    } else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret */
        static const enum instruction_kind kinds[] = {INSTRUCTION_INDIRECT_JUMP,
                                                      INSTRUCTION_INDIRECT_CALL, INSTRUCTION_RETURN,
                                                      INSTRUCTION_RETURN};
        decoded->kind = kinds[word >> 21 & 3];
    } else if ((word & 0x9f000000) == 0x10000000) { /* adr */
        decoded->data = near + (word >> 29 & 3);
    } else if ((word & 0x3b000000) == 0x18000000) { /* ldr from a literal */
        decoded->data = near;
        decoded->reads_data = true;
    } else if (word == 0xd503201f) {
        decoded->kind = INSTRUCTION_PADDING;
    } else if ((word & 0xffffff3f) == 0xd503241f || (word & 0xffffffbf) == 0xd503233f) {
        decoded->kind = INSTRUCTION_LANDING;
    } else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) { /* brk, udf */
        decoded->kind = INSTRUCTION_TRAP;
    }
    decoded->can_move = decoded->kind != INSTRUCTION_INDIRECT_CALL;
}

bool decoder_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                    struct instruction *decoded)
{
    *decoded = (struct instruction){.address = address, .bytes = bytes};
    if (decoder->machine == EM_X86_64)
        return x86_decode(decoder, size, decoded);
    if (size < 4 || address % 4)
        return false;
    aarch64_decode(decoded);
    return true;
}
