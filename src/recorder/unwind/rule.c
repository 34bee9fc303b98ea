#include "recorder/unwind/rule.h"

#include "recorder/unwind/cfi_step.h"

static bool fits_offset(uint64_t value, struct rule *rule)
{
    rule->cfa_offset = (int32_t)value;
    return rule->cfa_offset == (int64_t)value && value % 8 == 0;
}

static bool fits_word(struct cfi_place place, int16_t *word)
{
    *word = (int16_t)((int64_t)place.operand / 8);
    return place.kind == CFI_AT_OFFSET && *word && *word * INT64_C(8) == (int64_t)place.operand;
}

/* Matches "fp + offset", followed by a load if `loads`. */
static bool is_fp_expression(struct cfi_place place, bool loads, struct rule *rule)
{
    struct cfi_cursor code = cfi_place_expression(place);
    return cfi_unsigned(&code, 1) == CFI_OP_BREG0 + ARCH_FP && fits_offset(cfi_sleb(&code), rule) &&
           (!loads || cfi_unsigned(&code, 1) == CFI_OP_DEREF) && !code.failed &&
           code.at == code.end;
}

/* What gcc emits for a frame that is both realigned and of variable size. */
static bool is_realigned(const struct cfi_row *row, struct rule *rule)
{
    struct cfi_place fp = row->registers[ARCH_FP];
    return fp.kind == CFI_AT_EXPRESSION && is_fp_expression(fp, false, rule) &&
           rule->cfa_offset == 0 && is_fp_expression(row->cfa, true, rule);
}

/* Between the base and the CFA, so that the unwinder need only check those two. */
static bool saves_within_frame(const struct rule *rule)
{
    int lowest = -rule->cfa_offset / 8;
    return lowest <= rule->return_word && rule->return_word < 0 && lowest <= rule->fp_word &&
           rule->fp_word <= 0;
}

static enum rule_kind classify(const struct cfi_machine *machine, struct rule *rule)
{
    const struct cfi_row *row = &machine->row;
    struct cfi_place return_address = row->registers[machine->entry.return_register];
    if (machine->entry.is_signal_frame)
        return RULE_SIGNAL;
    if (return_address.kind == CFI_UNDEFINED)
        return RULE_ROOT;
    if (!fits_word(return_address, &rule->return_word) || row->registers[ARCH_SP].kind != CFI_SAME)
        return RULE_GENERAL;
    if (row->cfa.kind == CFI_IS_EXPRESSION)
        return is_realigned(row, rule) ? RULE_REALIGNED : RULE_GENERAL;

    struct cfi_place fp = row->registers[ARCH_FP];
    if (fp.kind != CFI_SAME && fp.kind != CFI_UNDEFINED && !fits_word(fp, &rule->fp_word))
        return RULE_GENERAL;
    if (!fits_offset(row->cfa.operand, rule) || !saves_within_frame(rule))
        return RULE_GENERAL;
    if (row->cfa.base == ARCH_SP)
        return RULE_FROM_SP;
    return row->cfa.base == ARCH_FP ? RULE_FROM_FP : RULE_GENERAL;
}

struct rule rule_compile(struct cfi_machine *machine, const struct cfi_table *table,
                         uintptr_t return_address)
{
    /* After a noreturn call, the return address may belong to the next function. */
    if (!cfi_find_row(machine, table, return_address - 1))
        return (struct rule){
            .kind = RULE_GUESSED, .cfa_offset = 16, .return_word = -1, .fp_word = -2};
    struct rule rule = {0};
    rule.kind = classify(machine, &rule);
    return rule;
}
