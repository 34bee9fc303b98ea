#include "recorder/python/trail.h"

#include "recorder/python/interpreter.h"

enum { OWNED_BY_GENERATOR = 1, OWNED_BY_EVALUATOR = 3, REFERENCE_TAGS = 3, INSTRUCTION_SIZE = 2 };

static ALWAYS_INLINE uint16_t *depth_slot(struct python_trail *trail, uintptr_t frame)
{
    return &trail->depths[frame * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PYTHON_DEPTH_BITS)];
}

/* Zero if the trail lacks the frame. */
static ALWAYS_INLINE size_t depth_of(struct python_trail *trail, uintptr_t frame)
{
    size_t depth = *depth_slot(trail, frame);
    return depth <= trail->depth && trail->steps[depth].frame == frame ? depth : 0;
}

static ALWAYS_INLINE uintptr_t detail_of(uintptr_t frame, const struct python_layout *layout)
{
    if (layout->minor >= 12)
        return 0;
    return layout->minor == 11 ? python_byte(frame, layout->frame.is_entry)
                               : python_word(frame, layout->frame.code);
}

/* Returns the innermost step whose link has changed, or the one above the root. */
static ALWAYS_INLINE const struct python_step *check(struct python_trail *trail,
                                                     const struct python_step *step,
                                                     const struct python_layout *layout)
{
    for (uintptr_t frame = step->frame; frame; step--) {
        if (UNLIKELY(python_word(frame, layout->frame.position) != step->position ||
                     (layout->minor < 12 && detail_of(frame, layout) != step->detail))) {
            size_t above = step - trail->steps - 1;
            trail->interned_depth = above < trail->interned_depth ? above : trail->interned_depth;
        }
        uintptr_t previous = python_word(frame, layout->frame.previous);
        /* Taking the next frame from the trail lets its loads start before this one ends. */
        frame = step[-1].frame;
        if (UNLIKELY(previous != frame))
            break;
        __asm__("" : "+r"(frame));
    }
    return step;
}

static ALWAYS_INLINE void follow(struct python_trail *trail, uintptr_t frame,
                                 const struct python_layout *layout)
{
    size_t fresh = 0;
    size_t kept = 0;
    while (frame && fresh < LEDGER_MAX_DEPTH) {
        size_t met = depth_of(trail, frame);
        if (!met || met + fresh > LEDGER_MAX_DEPTH) {
            trail->fresh[fresh++] = frame;
            frame = python_word(frame, layout->frame.previous);
            continue;
        }
        const struct python_step *broken = check(trail, &trail->steps[met], layout);
        if (LIKELY(broken == trail->steps)) {
            kept = met;
            break;
        }
        for (const struct python_step *step = &trail->steps[met]; step >= broken; step--)
            trail->fresh[fresh++] = step->frame;
        frame = python_word(broken->frame, layout->frame.previous);
    }
    if (kept < trail->interned_depth)
        trail->interned_depth = kept;
    trail->depth = kept + fresh;
    for (size_t depth = trail->interned_depth + 1; depth <= trail->depth; depth++) {
        struct python_step *step = &trail->steps[depth];
        if (depth > kept) {
            step->frame = trail->fresh[trail->depth - depth];
            *depth_slot(trail, step->frame) = depth;
        }
        step->position = python_word(step->frame, layout->frame.position);
        step->detail = detail_of(step->frame, layout);
    }
}

HOT void python_trail_follow(struct python_trail *trail, uintptr_t leaf)
{
    /* Relaxed: whoever reuses a code object's address has held the GIL since its death. */
    uint32_t deaths = atomic_load_explicit(&interpreter.deaths, memory_order_relaxed);
    if (UNLIKELY(trail->deaths != deaths)) {
        trail->deaths = deaths;
        trail->interned_depth = 0;
    }
    /* Each branch gets a loop of its own, without the tests of the version. */
    struct python_layout layout = interpreter.layout;
    if (layout.minor >= 12)
        follow(trail, leaf, &layout); // NOLINT(bugprone-branch-clone)
    else if (layout.minor == 11)
        follow(trail, leaf, &layout);
    else
        follow(trail, leaf, &layout);
}

HOT struct python_place python_trail_place(const struct python_trail *trail, size_t depth)
{
    const struct python_layout *layout = &interpreter.layout;
    const struct python_step *step = &trail->steps[depth];
    if (layout->minor < 11) {
        int32_t index = (int32_t)step->position;
        return (struct python_place){step->detail, index * (layout->minor == 9 ? 1 : 2), true};
    }
    uint8_t owner = python_byte(step->frame, layout->frame.owner);
    if (layout->minor >= 12 && owner >= OWNED_BY_EVALUATOR)
        return (struct python_place){.is_entry = true};
    uintptr_t code = python_word(step->frame, layout->frame.code) & ~(uintptr_t)REFERENCE_TAGS;
    if (!code || python_word(code, PYTHON_OBJECT_TYPE) != interpreter.code_type)
        return (struct python_place){.is_entry = step->detail};
    int32_t offset = (int32_t)(step->position - code - layout->code.size);
    bool has_started = owner == OWNED_BY_GENERATOR ||
                       offset >= python_int(code, layout->code.first_traceable) * INSTRUCTION_SIZE;
    return (struct python_place){has_started ? code : 0, has_started ? offset : 0, step->detail};
}
