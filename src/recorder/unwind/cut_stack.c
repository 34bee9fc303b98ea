#include "recorder/unwind/cut_stack.h"

struct trail *cut_stack_fill(struct cut_stack *cut, const struct trail *whole, uint32_t kept,
                             uint32_t marker)
{
    /* The recorder's own frames have no id, and do not count. */
    const struct trail_frame *above = trail_leaf(whole);
    for (; above != whole->frames && (kept || !above->frame); above--)
        kept -= above->frame != 0;
    struct trail_frame *last = cut->frames;
    if (above != whole->frames)
        (++last)->frame = marker;
    while (above++ != trail_leaf(whole))
        if (above->frame && (above->frame != marker || last->frame != marker))
            (++last)->frame = above->frame;
    cut->trail = (struct trail){.frames = cut->frames, .depth = last - cut->frames};
    return &cut->trail;
}
