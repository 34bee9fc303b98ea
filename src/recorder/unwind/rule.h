/* Compiles the CFI of one return address into a rule that takes a few instructions to apply. */
#ifndef RECORDER_UNWIND_RULE_H
#define RECORDER_UNWIND_RULE_H

#include "recorder/unwind/cfi_row.h"

enum rule_kind {
    RULE_ROOT,
    RULE_FROM_SP,     /* The CFA, which is the caller's sp, is sp plus `cfa_offset`. */
    RULE_FROM_FP,     /* The same, from the frame pointer. */
    RULE_REALIGNED,   /* The CFA is stored at fp plus `cfa_offset`, and the caller's fp at fp. */
    RULE_GUESSED,     /* There is no CFI, so the frame pointer is tried. */
    RULE_GENERAL,     /* Needs every register. */
    RULE_SIGNAL,      /* Needs every register, and its caller was interrupted. */
    RULE_SIGNAL_CODE, /* The same, known by its instructions and not by CFI. */
};

enum { RULE_LIKELY_CALLERS = 3, RULE_OFFSET_BITS = 29, RULES_PER_LINE = 2 };

/* A zeroed rule ends a stack without adding a frame, which suits a return address of zero. */
struct rule {
    uintptr_t pc;
    uint32_t frame;                        /* Its id in the ledger; zero leaves it out of stacks. */
    uint32_t kind : 32 - RULE_OFFSET_BITS; /* enum rule_kind */
    int32_t cfa_offset : RULE_OFFSET_BITS;
    int16_t return_word, fp_word; /* Where they are saved, in words from the CFA; fp may not be. */
    uint32_t likely_callers[RULE_LIKELY_CALLERS]; /* Links, as rule_cache.h has them. */
};

_Static_assert(sizeof(struct rule) == 32, "no rule straddles two cache lines");

/* Fills in the kind and the offsets. Leaves the row in the machine, unless the rule is a guess. */
struct rule rule_compile(struct cfi_machine *machine, const struct cfi_table *table,
                         uintptr_t return_address);

#endif
