/* The unwinder's slow way, for signal frames, expressions and lazy binding. */
#include "recorder/unwind/unwinder.h"

#include "ledger/layout.h"
#include "recorder/support/spare_stack.h"
#include "recorder/unwind/cfi_step.h"

static bool read_word(void *bounds, uintptr_t address, uintptr_t *value)
{
    if (!address || !bounds_allow(bounds, (const uintptr_t *)address))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static bool leave_signal_code(struct bounds *bounds, struct cfi_registers *registers)
{
    uintptr_t saved = registers->values[ARCH_SP] + ARCH_SIGNAL_REGISTERS_OFFSET;
    for (size_t i = 0; i < ARCH_REGISTERS; i++)
        if (!read_word(bounds, saved + arch_signal_word(i) * sizeof saved, &registers->values[i]))
            return false;
    return read_word(bounds, saved + arch_signal_word(ARCH_PC) * sizeof saved, &registers->pc);
}

static bool leave_by_guess(struct unwinder *unwinder, struct cfi_registers *registers)
{
    uintptr_t *values = registers->values;
    struct step step = {.at = {registers->pc, values[ARCH_SP], values[ARCH_FP]}};
    struct position caller;
    if (!unwind_guess(unwinder, &step, &caller))
        return false;
    registers->pc = caller.pc;
    values[ARCH_SP] = caller.sp;
    values[ARCH_FP] = caller.fp;
    return true;
}

static bool leave_by_cfi(struct unwinder *unwinder, uintptr_t address,
                         struct cfi_registers *registers)
{
    uintptr_t pc = registers->pc;
    uintptr_t sp = registers->values[ARCH_SP];
    struct cfi_memory memory = {read_word, &unwinder->bounds};
    const struct cfi_machine *machine = &unwinder->rules.machine;
    if (!rule_cache_load_row(&unwinder->rules, address) || !cfi_step(machine, memory, registers))
        return false;
    /* Only a function that has saved its return address can be its own caller. */
    return registers->pc != pc ||
           (registers->values[ARCH_SP] != sp &&
            machine->row.registers[machine->entry.return_register].kind != CFI_SAME);
}

static bool leave_frame(struct unwinder *unwinder, struct rule rule,
                        struct cfi_registers *registers)
{
    switch (rule.kind) {
    case RULE_ROOT:
        return false;
    case RULE_GUESSED:
        return leave_by_guess(unwinder, registers);
    case RULE_SIGNAL_CODE:
        return leave_signal_code(&unwinder->bounds, registers);
    default:
        return leave_by_cfi(unwinder, rule.pc, registers);
    }
}

static bool unwind_from(struct unwinder *unwinder, struct cfi_registers registers)
{
    bool interrupted = true;
    size_t count = 0;
    /* The recorder's own frames take no step, and must not count against the depth. */
    for (size_t tries = 0; count < LEDGER_MAX_DEPTH && tries < 2UL * LEDGER_MAX_DEPTH; tries++) {
        if (interrupted)
            bounds_start(&unwinder->bounds, registers.values[ARCH_SP]);
        uintptr_t address = arch_strip_return_address(registers.pc) + interrupted;
        struct rule rule = *rule_cache_get(&unwinder->rules, address);
        struct step *step = trail_step(&unwinder->trail, count);
        if (!step)
            return false;
        *step = (struct step){.at.pc = address, .frame = rule.frame};
        count += rule.frame != 0;
        if (!leave_frame(unwinder, rule, &registers))
            break;
        interrupted = rule.kind == RULE_SIGNAL || rule.kind == RULE_SIGNAL_CODE;
    }
    if (count == LEDGER_MAX_DEPTH)
        return unwind_cut(unwinder);
    return trail_extend(&unwinder->trail, 0, count, false);
}

static void unwind_from_start(void *argument)
{
    struct unwinder *unwinder = argument;
    unwinder->has_succeeded = unwind_from(unwinder, unwinder->start);
}

NOINLINE bool unwind_generally(struct unwinder *unwinder)
{
    unwinder->start.pc = arch_capture_registers(unwinder->start.values);
    spare_stack_call(unwind_from_start, unwinder);
    return unwinder->has_succeeded;
}
