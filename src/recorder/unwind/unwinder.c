#include "recorder/unwind/unwinder.h"

#include "ledger/layout.h"

enum { DROPPED_AT_ONCE = 2 };

enum outcome { REACHED_CALLER, REACHED_ROOT, UNREADABLE, NEEDS_ALL_REGISTERS };

bool unwind_guess(struct unwinder *unwinder, struct step *step, struct position *caller)
{
    const uintptr_t *record = (const uintptr_t *)step->at.fp;
    step->uses_fp = true;
    if (!bounds_admit_frame_pointer(&unwinder->bounds, step->at.sp, step->at.fp) ||
        !bounds_allow(&unwinder->bounds, record) || !bounds_allow(&unwinder->bounds, record + 1))
        return false;
    step->fp_slot = record;
    step->return_slot = record + 1;
    *caller = (struct position){.pc = record[1], .sp = (uintptr_t)(record + 2), .fp = record[0]};
    if (ARCH_FRAME_RECORD_ON_TOP)
        return true;

    /* This frame's size is unknown, but the caller's own record tells where its sp is. */
    const struct rule *rule =
        rule_cache_get(&unwinder->rules, arch_strip_return_address(caller->pc));
    uintptr_t sp = caller->fp - rule->fp_word * sizeof sp - rule->cfa_offset;
    if (rule->kind == RULE_FROM_SP && rule->fp_word && sp > caller->sp)
        caller->sp = sp;
    step->caller_sp_uses_fp = true;
    return true;
}

static enum outcome leave_frame(struct bounds *bounds, const struct rule *rule, uintptr_t cfa,
                                struct step *step, struct position *at)
{
    const uintptr_t *return_slot = (const uintptr_t *)cfa + rule->return_word;
    const uintptr_t *fp_slot = (const uintptr_t *)cfa + rule->fp_word;
    if (UNLIKELY(!bounds_allow(bounds, return_slot) || cfa == at->sp))
        return UNREADABLE;
    if (rule->fp_word) {
        if (UNLIKELY(!bounds_allow(bounds, fp_slot)))
            return UNREADABLE;
        step->fp_slot = fp_slot;
        at->fp = *fp_slot;
    }
    step->return_slot = return_slot;
    at->pc = *return_slot;
    at->sp = cfa;
    return REACHED_CALLER;
}

static enum outcome leave_realigned_frame(struct bounds *bounds, const struct rule *rule,
                                          struct step *step, struct position *at)
{
    const uintptr_t *fp_slot = (const uintptr_t *)at->fp;
    const uintptr_t *cfa_slot = (const uintptr_t *)(at->fp + rule->cfa_offset);
    step->uses_fp = true;
    if (!bounds_allow(bounds, fp_slot) || !bounds_allow(bounds, cfa_slot) ||
        leave_frame(bounds, rule, *cfa_slot, step, at) != REACHED_CALLER)
        return UNREADABLE;
    step->cfa_slot = cfa_slot;
    step->fp_slot = fp_slot;
    at->fp = *fp_slot;
    return REACHED_CALLER;
}

static NOINLINE enum outcome leave_any_frame(struct unwinder *unwinder, const struct rule *rule,
                                             struct step *step, struct position *at)
{
    struct bounds *bounds = &unwinder->bounds;
    *step = (struct step){.at = *at, .frame = rule->frame, .uses_fp = rule->kind == RULE_FROM_FP};
    switch (rule->kind) {
    case RULE_ROOT:
        return REACHED_ROOT;
    case RULE_FROM_SP:
        return leave_frame(bounds, rule, at->sp + rule->cfa_offset, step, at);
    case RULE_FROM_FP:
        return leave_frame(bounds, rule, at->fp + rule->cfa_offset, step, at);
    case RULE_REALIGNED:
        return leave_realigned_frame(bounds, rule, step, at);
    case RULE_GUESSED:
        /* On a stack whose extent is unknown, any guess may have left it. */
        if (!range_holds(bounds->own, at->sp) && bounds_admit_frame_pointer(bounds, at->sp, at->fp))
            bounds->left_stack = true;
        return unwind_guess(unwinder, step, at) ? REACHED_CALLER : REACHED_ROOT;
    default:
        return NEEDS_ALL_REGISTERS;
    }
}

/* Does nothing and fails, unless the frame is of a plain kind and lies below `ceiling`. */
static ALWAYS_INLINE bool leave_usual_frame(const struct rule *rule, uintptr_t ceiling,
                                            struct step *step, struct position *at)
{
    bool uses_fp = rule->kind != RULE_FROM_SP;
    uintptr_t base = at->sp;
    if (uses_fp) {
        base = at->fp;
        if (UNLIKELY(rule->kind != RULE_FROM_FP || base < at->sp || base >= ceiling ||
                     base % sizeof base))
            return false;
    }
    const uintptr_t *cfa = (const uintptr_t *)(base + rule->cfa_offset);
    if (UNLIKELY((uintptr_t)cfa >= ceiling))
        return false;
    /* A mask, since whether a function saves fp cannot be foreseen. */
    uintptr_t saves_fp = -(uintptr_t)(rule->fp_word != 0);
    const uintptr_t *return_slot = cfa + rule->return_word, *fp_slot = cfa + rule->fp_word;
    step->at = *at;
    step->return_slot = return_slot;
    step->fp_slot = (const uintptr_t *)((uintptr_t)fp_slot & saves_fp);
    step->cfa_slot = NULL;
    step->frame = rule->frame;
    step->uses_fp = uses_fp;
    step->caller_sp_uses_fp = false;
    *at =
        (struct position){*return_slot, (uintptr_t)cfa, at->fp ^ ((at->fp ^ *fp_slot) & saves_fp)};
    return true;
}

static ALWAYS_INLINE bool holds(const struct witness *witness)
{
    return LIKELY(*witness->slot == witness->value);
}

/* Returns how many witnesses there are up to the last one that fails. */
static size_t count_unproved(const struct witness *witnesses, size_t count)
{
    const struct witness *end = witnesses + count;
    while (end >= witnesses + 4 && holds(end - 1) && holds(end - 2) && holds(end - 3) &&
           holds(end - 4))
        end -= 4;
    while (end != witnesses && holds(end - 1))
        end--;
    return end - witnesses;
}

/* Whether the trail from `*kept` up is the rest of this stack. Drops the frames that cannot be. */
static ALWAYS_INLINE bool meets_trail(const struct trail *trail, const struct trail_frame **kept,
                                      struct position at)
{
    const struct trail_frame *frame = *kept;
    /* How many go cannot be foreseen, so the first few take no branch. */
#pragma GCC unroll DROPPED_AT_ONCE
    for (int i = 0; i < DROPPED_AT_ONCE; i++) {
        size_t passed = frame->at.sp < at.sp;
        OPAQUE(passed);
        frame -= passed;
    }
    while (UNLIKELY(frame->at.sp < at.sp))
        frame--;
    bool met = !((frame->at.sp ^ at.sp) | (frame->at.pc ^ at.pc)) && frame != trail->frames &&
               (!frame->needs_fp || frame->at.fp == at.fp);
    if (met) {
        size_t unproved = count_unproved(trail->witnesses, frame->witness_count);
        met = !unproved;
        while (!met && frame->witness_count >= unproved)
            frame--;
    }
    *kept = frame;
    return met;
}

bool unwind_cut(struct unwinder *unwinder)
{
    struct step *marker = trail_step(&unwinder->trail, LEDGER_MAX_DEPTH - 1);
    *marker = (struct step){.frame = rule_cache_cut_frame(&unwinder->rules)};
    return trail_extend(&unwinder->trail, 0, LEDGER_MAX_DEPTH, false);
}

HOT bool unwind(struct unwinder *unwinder, const struct position *start)
{
    struct trail *trail = &unwinder->trail;
    struct position at = *start;
    const struct trail_frame *met = trail->witnessed ? trail_leaf(trail) : trail->frames;
    struct rule *rule = unwinder->rules.rules;
    bounds_start(&unwinder->bounds, at.sp);
    uintptr_t ceiling = bounds_ceiling(&unwinder->bounds, at.sp);
    for (struct step *step = trail->steps;; step++) {
        if (UNLIKELY(step == trail->steps_end)) {
            size_t count = step - trail->steps;
            if (count == LEDGER_MAX_DEPTH)
                return unwind_cut(unwinder);
            step = trail_step(trail, count);
            if (!step)
                return false;
        }
        if (meets_trail(trail, &met, at)) {
            size_t kept = met - trail->frames, count = step - trail->steps;
            if (LIKELY(kept + count <= LEDGER_MAX_DEPTH))
                return trail_extend(trail, kept, count, !unwinder->bounds.left_stack);
            met = trail->frames;
        }
        rule = rule_cache_get_caller(&unwinder->rules, rule, arch_strip_return_address(at.pc));
        if (LIKELY(leave_usual_frame(rule, ceiling, step, &at)))
            continue;

        /* A copy, so that the usual frame's variables can stay in registers. */
        struct position caller = at;
        bool rule_is_guessed = rule->kind == RULE_GUESSED;
        enum outcome outcome = leave_any_frame(unwinder, rule, step, &caller);
        if (UNLIKELY(outcome == NEEDS_ALL_REGISTERS))
            return unwind_generally(unwinder);
        if (outcome != REACHED_CALLER)
            return trail_extend(trail, 0, step + 1 - trail->steps,
                                outcome == REACHED_ROOT && !unwinder->bounds.left_stack);
        if (rule_is_guessed)
            rule = unwinder->rules.rules; /* A guess may have added a rule, and moved all. */
        at = caller;
        ceiling = bounds_ceiling(&unwinder->bounds, at.sp);
    }
}
