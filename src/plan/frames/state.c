#include "plan/frames/state.h"

enum { WORD = 8, CALL_ALIGNMENT = 16, LARGEST_FRAME = 1 << 27 };

struct frame_state frame_state_at_entry(const struct frame_cpu *cpu)
{
    struct frame_state state = {.sp = -cpu->pushed_by_call, .intact = (1 << cpu->kept_count) - 1};
    state.slots[FRAME_RETURN] = state.sp;
    return state;
}

bool frame_state_is_undone(const struct frame_state *state, const struct frame_cpu *cpu)
{
    return state->sp == -cpu->pushed_by_call && state->intact == (1 << cpu->kept_count) - 1;
}

bool frame_state_is_root(const struct frame_state *state, const struct frame_cpu *cpu)
{
    return state->sp > -cpu->pushed_by_call;
}

bool frame_state_has_idle_slot(const struct frame_state *state)
{
    for (int i = 0; i < FRAME_KEPT; i++)
        if (i != FRAME_RETURN && state->slots[i] && state->intact & 1 << i)
            return true;
    return false;
}

static int32_t address_of(const struct frame_state *state, uint8_t base, int64_t offset)
{
    if (base == FRAME_SP && state->sp != FRAME_UNKNOWN)
        offset += state->sp;
    else if (base == FRAME_FP && state->has_record)
        offset += state->slots[FRAME_FP];
    else
        return FRAME_UNKNOWN;
    return offset > -LARGEST_FRAME && offset < LARGEST_FRAME ? (int32_t)offset : FRAME_UNKNOWN;
}

static void overwrite(struct frame_state *state, uint16_t registers)
{
    state->intact &= ~registers;
    if (registers & 1 << FRAME_FP)
        state->has_record = false;
    if (registers & 1 << FRAME_SP)
        state->sp = FRAME_UNKNOWN;
}

static void store(struct frame_state *state, uint8_t reg, int32_t address)
{
    if (state->intact & 1 << reg && !state->slots[reg] && address != FRAME_UNKNOWN && address < 0 &&
        address % WORD == 0)
        state->slots[reg] = address;
}

static void load(struct frame_state *state, uint8_t reg, int32_t address)
{
    overwrite(state, 1 << reg);
    if (reg < FRAME_KEPT && state->slots[reg] && state->slots[reg] == address) {
        state->intact |= 1 << reg;
        /* A function may read its return address and go on. */
        if (reg != FRAME_RETURN)
            state->slots[reg] = 0;
    }
}

static void move_sp(struct frame_state *state, const struct frame_cpu *cpu, int32_t sp)
{
    if (sp != FRAME_UNKNOWN && sp > state->sp) {
        for (int i = 0; i < cpu->kept_count; i++)
            if (state->slots[i] < sp)
                state->slots[i] = 0;
        state->has_record &= state->slots[FRAME_FP] != 0;
        /* There the bit stands for the word that the call pushed. */
        if (cpu->pushed_by_call && !state->slots[FRAME_RETURN])
            overwrite(state, 1 << FRAME_RETURN);
    }
    state->sp = sp;
}

/* A compiler may leave sp unaligned for callees that it knows, but then does so throughout. */
static bool call(struct frame_state *state, const struct frame_cpu *cpu)
{
    bool is_aligned = state->sp == FRAME_UNKNOWN || state->sp % CALL_ALIGNMENT == 0;
    if (!state->slots[FRAME_RETURN] || (state->has_called && !is_aligned))
        return false;
    state->has_called = is_aligned;
    if (!cpu->pushed_by_call)
        overwrite(state, 1 << FRAME_RETURN);
    return true;
}

static bool act(struct frame_state *state, const struct frame_instruction *instruction)
{
    const uint8_t *registers = instruction->registers;
    int32_t address = address_of(state, instruction->base, instruction->offset);
    int32_t above = address == FRAME_UNKNOWN ? address : address + WORD;
    switch (instruction->action) {
    case ACTION_STORE:
        store(state, registers[0], address);
        store(state, registers[1], above);
        return !state->has_called || (registers[0] != FRAME_RETURN && registers[1] != FRAME_RETURN);
    case ACTION_LOAD:
        load(state, registers[0], address);
        load(state, registers[1], above);
        state->has_called &= registers[0] != FRAME_RETURN && registers[1] != FRAME_RETURN;
        return true;
    case ACTION_POINT_FP:
        overwrite(state, 1 << FRAME_FP);
        state->has_record = address && address == state->slots[FRAME_FP] && above &&
                            above == state->slots[FRAME_RETURN];
        return true;
    default:
        return true;
    }
}

bool frame_state_step(struct frame_state *state, const struct frame_cpu *cpu,
                      const struct frame_instruction *instruction)
{
    if (instruction->flow == FLOW_CALL)
        return call(state, cpu);
    /* Its caller's frame pointer is of no use to a function. */
    if ((instruction->action || instruction->moves_sp) && instruction->base == FRAME_FP &&
        state->intact & 1 << FRAME_FP)
        return false;
    int32_t sp = address_of(state, instruction->base, instruction->sp_offset);
    if (instruction->action && !act(state, instruction))
        return false;
    if (instruction->moves_sp)
        move_sp(state, cpu, sp);
    overwrite(state, instruction->written);
    state->has_called &= !(instruction->written & 1 << FRAME_RETURN);
    return true;
}

bool frame_state_merge(struct frame_state *state, const struct frame_state *other)
{
    state->has_record &= other->has_record;
    if (state->sp != other->sp) {
        /* After alloca(). */
        if (!state->has_record)
            return false;
        state->sp = FRAME_UNKNOWN;
    }
    uint16_t both = state->intact & other->intact;
    for (int i = 0; i < FRAME_KEPT; i++) {
        if (state->slots[i] == other->slots[i])
            continue;
        if (!(both & 1 << i))
            return false;
        state->slots[i] = 0;
    }
    state->intact = both;
    return true;
}
