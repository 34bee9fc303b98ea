#include "recorder/unwind/trail.h"

#include "ledger/layout.h"
#include "recorder/support/compiler.h"
#include "recorder/support/memory.h"

enum { MOST_WITNESSES_PER_STEP = 3 };

_Static_assert(MOST_WITNESSES_PER_STEP *(LEDGER_MAX_DEPTH + 1) <= UINT16_MAX, "a count fits");

static bool make_room(struct trail *trail, size_t frame_count, size_t witness_count)
{
    return memory_reserve(&trail->frames, &trail->frame_capacity, frame_count,
                          sizeof *trail->frames) &&
           memory_reserve(&trail->witnesses, &trail->witness_capacity, witness_count,
                          sizeof *trail->witnesses);
}

bool trail_init(struct trail *trail)
{
    if (!make_room(trail, 1, 1))
        return false;
    trail->frames[0] = (struct trail_frame){.at.sp = UINTPTR_MAX};
    return true;
}

void trail_deinit(struct trail *trail)
{
    memory_destroy(trail->frames, trail->frame_capacity * sizeof *trail->frames);
    memory_destroy(trail->witnesses, trail->witness_capacity * sizeof *trail->witnesses);
    memory_destroy(trail->steps, trail->step_capacity * sizeof *trail->steps);
}

bool trail_grow_steps(struct trail *trail)
{
    if (!memory_reserve(&trail->steps, &trail->step_capacity, trail->step_capacity + 1,
                        sizeof *trail->steps))
        return false;
    size_t room = trail->step_capacity;
    trail->steps_end = trail->steps + (room < LEDGER_MAX_DEPTH ? room : LEDGER_MAX_DEPTH);
    return true;
}

/* Witnesses are checked last to first, so each one's address is proved before it is read. */
static struct witness *add_witnesses(struct witness *next, const struct step *step,
                                     const struct trail_frame *caller)
{
    if ((caller->needs_fp || step->caller_sp_uses_fp) && step->fp_slot)
        *next++ = (struct witness){step->fp_slot, *step->fp_slot};
    if (step->return_slot)
        *next++ = (struct witness){step->return_slot, caller->at.pc};
    if (UNLIKELY(step->cfa_slot))
        *next++ = (struct witness){step->cfa_slot, caller->at.sp};
    return next;
}

HOT bool trail_extend(struct trail *trail, size_t kept, size_t step_count, bool witnessed)
{
    size_t frame_count = 1 + kept + step_count;
    size_t witness_count = trail->frames[kept].witness_count + MOST_WITNESSES_PER_STEP * step_count;
    if (UNLIKELY(frame_count > trail->frame_capacity || witness_count > trail->witness_capacity) &&
        !make_room(trail, frame_count, witness_count))
        return false;

    struct trail_frame *caller = &trail->frames[kept];
    struct witness *next = trail->witnesses + caller->witness_count;
    for (const struct step *step = trail->steps + step_count; step != trail->steps; caller++) {
        step--;
        next = add_witnesses(next, step, caller);
        struct trail_frame *callee = caller + 1;
        callee->at = step->at;
        callee->witness_count = next - trail->witnesses;
        callee->frame = step->frame;
        callee->needs_fp = step->uses_fp || (caller->needs_fp && !step->fp_slot);
    }
    trail->depth = kept + step_count;
    trail->witnessed = witnessed;
    if (trail->interned_depth > kept)
        trail->interned_depth = kept;
    return true;
}
