/* Decodes single instructions of either CPU, whatever the host's. */
#ifndef PLAN_CODE_DECODE_H
#define PLAN_CODE_DECODE_H

#include "ledger/plan_layout.h"

#include <stdbool.h>
#include <stddef.h>

struct decoder;
struct cs_insn;

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_PADDING, /* nop, and x86-64's int3 */
    INSTRUCTION_LANDING, /* endbr64, and AArch64's bti and paciasp */
    /* These three have a `target`. */
    INSTRUCTION_JUMP,
    INSTRUCTION_BRANCH,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_TRAP,
};

struct instruction {
    uint64_t address;
    const uint8_t *bytes;
    enum instruction_kind kind;
    uint64_t target;
    /* The fixed address in an operand, or zero. On AArch64 only adr and literal loads have one. */
    uint64_t data;
    bool writes_data, reads_data; /* Neither for one that only takes the address, or indexes it. */
    bool can_move;                /* To a trampoline, as `step` says. */
    struct plan_step step;        /* Its size is always set. */
    /* On x86-64, Capstone's account with its details, until the next is decoded. Else NULL. */
    const struct cs_insn *details;
};

/* `machine` is EM_X86_64 or EM_AARCH64. Returns NULL if Capstone cannot be loaded. */
struct decoder *decoder_create(uint16_t machine);
void decoder_destroy(struct decoder *decoder);

/* Fails on an instruction that is cut short, or that Capstone does not know. */
bool decoder_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                    struct instruction *decoded);

enum register_use { REGISTER_UNTOUCHED, REGISTER_READ, REGISTER_REPLACED };

/* What the x86-64 instruction last decoded does with an argument's register, counted from one. */
enum register_use decoder_argument_use(const struct decoder *decoder, unsigned place);

/* Whether the instruction after it runs only if something jumps there. */
static inline bool instruction_ends_flow(const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_RETURN ||
           instruction->kind == INSTRUCTION_INDIRECT_JUMP || instruction->kind == INSTRUCTION_TRAP;
}

#endif
