/* A plan: what the tool has found out about a module's code, for the recorder to act on.
 *
 * The recorder reads neither symbol tables nor machine code. For each module that it meets, it asks
 * the supervisor through the ledger. A plan holds no code, and addresses are the module's own ELF
 * addresses, so one plan serves wherever the module is loaded.
 */
#ifndef LEDGER_PLAN_LAYOUT_H
#define LEDGER_PLAN_LAYOUT_H

#include "ledger/entry_shape.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PLAN_MOST_BYTES = 3 << 20,
    PLAN_MOST_STEPS = 5,
    PLAN_MOST_DISPLACED = 20,
    PLAN_JUMP_X86_64 = 5, /* The bytes that a patch overwrites. */
    PLAN_JUMP_AARCH64 = 4,
    PLAN_REGISTERS_X86_64 = 6, /* For integer arguments. */
    PLAN_REGISTERS_AARCH64 = 8,
    PLAN_MOST_STACK_WORDS = 8192,
};

/* What must change in an instruction that moves to a trampoline. */
enum plan_fixup {
    PLAN_FIXUP_NONE,
    PLAN_FIXUP_REL32,     /* x86-64: the 32 bits at `operand` count from the instruction's end. */
    PLAN_FIXUP_JUMP8,     /* x86-64: jmp, whose last byte is the distance. */
    PLAN_FIXUP_BRANCH8,   /* x86-64: jcc, whose last two bytes are the opcode and the distance. */
    PLAN_FIXUP_CALL32,    /* x86-64: a direct call, as the last step. It returns to the function. */
    PLAN_FIXUP_CALL_SLOT, /* x86-64: the same through a GOT slot, whose distance is last. */
    PLAN_FIXUP_AARCH64,   /* The instruction itself says. */
};

struct plan_step {
    uint8_t size, fixup, operand;
};

/* The instructions that a jump displaces. They may end in padding, after a jump or a return. */
struct plan_patch {
    uint64_t address; /* After any endbr64. */
    uint8_t size, step_count;
    struct plan_step steps[PLAN_MOST_STEPS];
    uint8_t bytes[PLAN_MOST_DISPLACED]; /* Any others, such as a breakpoint, forbid the patch. */
};

enum plan_family {
    PLAN_JEMALLOC,
    PLAN_TCMALLOC,
    PLAN_MIMALLOC,
    PLAN_GLIBC, /* These two only in a static executable. */
    PLAN_MUSL,
    PLAN_OWN_MALLOC,
    PLAN_POOL, /* Named by the user. */
};

#define PLAN_REFUSAL_STRIPPED "only some of its functions have symbols"

/* All of its entry points are patched, or none. */
struct plan_allocator {
    char name[64];        /* As users know it, such as "jemalloc". */
    char refusal[192];    /* Empty, or why it has no entries: a clause that names the function. */
    uint64_t usable_size; /* Its function for that, if it is safe to call on any block, or zero. */
    /* Zeros, unless jemalloc's fast paths are inlined into the program and its slow paths are the
     * entries. The 32-bit count must then be raised, which works only while the flag's byte is set.
     */
    uint64_t slow_count, slow_flag;
    uint32_t family;     /* enum plan_family */
    uint32_t has_malloc; /* It defines the plain name. */
};

struct plan_argument {
    uint8_t place; /* From one: the integer registers, and then the stack's words. Or zero. */
    uint8_t bytes; /* Zero if unknown. */
};

/* What a pool's function does. With a size it returns a block, and with a block it frees that one.
 * With neither it frees the whole pool. */
struct plan_pool_call {
    uint64_t fixed_size; /* Or zero. */
    struct plan_argument pool, block, size, count;
    uint16_t stack_words; /* It reads no more of its caller's. */
    uint8_t id;           /* Of the allocator, the same in every module. */
    uint8_t finds_pool;   /* Only some of the allocator's functions are told the pool. */
};

static inline bool plan_pool_calls_are_alike(const struct plan_pool_call *first,
                                             const struct plan_pool_call *second)
{
    return first->fixed_size == second->fixed_size && first->pool.place == second->pool.place &&
           first->block.place == second->block.place && first->size.place == second->size.place &&
           first->count.place == second->count.place;
}

/* No two have the same address. */
struct plan_entry {
    struct plan_patch patch;
    struct entry_shape shape;
    uint8_t allocator; /* An index. */
    /* The compiler may know which registers it leaves alone, and its callers rely on that. */
    uint8_t keeps_registers;
    struct plan_pool_call pool_call; /* For PLAN_POOL, in place of the shape. */
};

struct plan_range {
    uint64_t start, end;
};

enum plan_part {
    PLAN_ALLOCATORS, /* struct plan_allocator */
    PLAN_ENTRIES,    /* struct plan_entry, by allocator */
    PLAN_CODE,       /* struct plan_range, sorted and apart: the code of all but pools */
    /* Bytes: an .eh_frame_hdr and then its .eh_frame, as if linked at address zero. They describe
     * code that the module's own do not. */
    PLAN_FRAMES,
    PLAN_PARTS
};

/* The parts follow, each at a multiple of eight. */
struct plan {
    uint32_t size, reserved;
    struct {
        uint32_t offset, count;
    } parts[PLAN_PARTS];
};

static inline const void *plan_part(const struct plan *plan, enum plan_part part)
{
    return (const char *)plan + plan->parts[part].offset;
}

static inline uint32_t plan_item_size(enum plan_part part)
{
    static const uint32_t sizes[PLAN_PARTS] = {
        [PLAN_ALLOCATORS] = sizeof(struct plan_allocator),
        [PLAN_ENTRIES] = sizeof(struct plan_entry),
        [PLAN_CODE] = sizeof(struct plan_range),
        [PLAN_FRAMES] = 1,
    };
    return sizes[part];
}

#endif
