/* Applies a row of call frame information to a whole set of registers, expressions included. */
#ifndef RECORDER_UNWIND_CFI_STEP_H
#define RECORDER_UNWIND_CFI_STEP_H

#include "recorder/unwind/cfi_row.h"

/* DW_OP_* that rule.c looks for as well. */
enum { CFI_OP_DEREF = 0x06, CFI_OP_BREG0 = 0x70 };

struct cfi_registers {
    uintptr_t values[ARCH_REGISTERS];
    uintptr_t pc;
};

/* Every read of memory goes through `read`, which may refuse. */
struct cfi_memory {
    bool (*read)(void *context, uintptr_t address, uintptr_t *value);
    void *context;
};

/* Turns a frame's registers into its caller's. Fails at the root, and on a refused read. */
bool cfi_step(const struct cfi_machine *machine, struct cfi_memory memory,
              struct cfi_registers *registers);

#endif
