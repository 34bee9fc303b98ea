/* Runs a function's call frame instructions, to learn where its caller's registers are. */
#ifndef RECORDER_UNWIND_CFI_ROW_H
#define RECORDER_UNWIND_CFI_ROW_H

#include "arch.h"
#include "recorder/unwind/cfi_entry.h"

enum cfi_place_kind {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* Saved at the CFA plus `operand`. */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,   /* Register `base`; for the CFA, plus `operand`. */
    CFI_AT_EXPRESSION, /* The expression has `base` bytes, at address `operand`. */
    CFI_IS_EXPRESSION,
};

struct cfi_place {
    uint64_t operand;
    uint32_t base;
    enum cfi_place_kind kind;
};

struct cfi_row {
    struct cfi_place cfa, registers[ARCH_REGISTERS];
};

enum { CFI_MAX_REMEMBERED = 4 };

/* Too large for a small stack, so each thread keeps one. */
struct cfi_machine {
    struct cfi_entry entry;
    struct cfi_row row, initial, remembered[CFI_MAX_REMEMBERED];
};

/* Fills `entry` and `row` for an address. On success, register numbers in them are in range. */
bool cfi_find_row(struct cfi_machine *machine, const struct cfi_table *table, uintptr_t address);

static inline struct cfi_cursor cfi_place_expression(struct cfi_place place)
{
    return (struct cfi_cursor){.at = place.operand, .end = place.operand + place.base};
}

#endif
