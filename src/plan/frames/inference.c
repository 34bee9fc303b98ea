#include "plan/frames/inference.h"

#include <string.h>

enum { STEPS_PER_LINE = 16, MOST_NESTED_GUESSES = 1000 };

/* Ids of states. An unaligned call contradicts the second. */
enum { ENTRY = 1, SUPPOSED_ENTRY };

/* A line's earlier state, to go back to. */
struct change {
    uint32_t line, state_id;
};

struct walk {
    struct inference *inference;
    const struct frame_cpu *cpu;
    struct line *lines;
    uint32_t *state_ids;
    uint32_t *reached_at; /* By line: the clock when it got its state. */
    GArray *changes;      /* struct change, since the outermost guess began. */
    GArray *pending;      /* Lines whose new state has not been passed on. */
    GArray *calls;        /* Lines of calls whose return is still to be guessed. */
    uint32_t clock, nesting;
    int64_t steps_left;
    bool doubts_all_calls;
};

/* What following a guess has shown. */
struct outcome {
    bool is_contradicted;
    bool has_called; /* As the ABI says. */
    /* When the oldest state that it agreed with was reached. A sound return counts as zero. */
    uint32_t oldest_agreed;
};

/* What is enough to keep a guess that nothing contradicts. */
enum proof {
    PROOF_NONE,
    PROOF_CALL,      /* A call shows whether the code starts with a frame or without. */
    PROOF_LOOP,      /* It comes back to its own start. */
    PROOF_AGREEMENT, /* It returns, or joins code whose state was known. This is always enough. */
};

static const struct frame_state *state_of(const struct inference *inference, uint32_t id)
{
    return &g_array_index(inference->states, struct frame_state, id);
}

/* Most instructions change nothing, and share the state that they were given. */
static uint32_t keep_state(struct walk *walk, const struct frame_state *state, uint32_t like)
{
    if (memcmp(state, state_of(walk->inference, like), sizeof *state) == 0)
        return like;
    g_array_append_vals(walk->inference->states, state, 1);
    return walk->inference->states->len - 1;
}

static uint32_t pop(GArray *lines)
{
    return g_array_index(lines, uint32_t, --lines->len);
}

/* Returns whether the line's state has changed. */
static bool arrive(struct walk *walk, uint32_t line, uint32_t id, struct outcome *outcome)
{
    struct change change = {line, walk->state_ids[line]};
    if (change.state_id) {
        struct frame_state merged = *state_of(walk->inference, change.state_id);
        if (!frame_state_merge(&merged, state_of(walk->inference, id))) {
            outcome->is_contradicted = true;
            return false;
        }
        outcome->oldest_agreed = MIN(outcome->oldest_agreed, walk->reached_at[line]);
        id = keep_state(walk, &merged, change.state_id);
        if (id == change.state_id)
            return false;
    } else {
        walk->reached_at[line] = ++walk->clock;
    }
    g_array_append_val(walk->changes, change);
    walk->state_ids[line] = id;
    return true;
}

static void leave_function(const struct walk *walk, uint32_t id, bool must_be_undone,
                           struct outcome *outcome)
{
    const struct frame_state *state = state_of(walk->inference, id);
    if (frame_state_is_undone(state, walk->cpu))
        outcome->oldest_agreed = 0;
    else if (must_be_undone && state->sp != FRAME_UNKNOWN)
        outcome->is_contradicted = true;
}

static void jump(struct walk *walk, const struct line *line, uint32_t id, struct outcome *outcome)
{
    /* A branch that is never taken may lead just past its function's end. */
    if (!line->target || walk->lines[line->target].is_called) {
        if (line->instruction.flow == FLOW_JUMP)
            leave_function(walk, id, line->target, outcome);
    } else if (arrive(walk, line->target, id, outcome)) {
        g_array_append_vals(walk->pending, &line->target, 1);
    }
}

/* Returns the state after the line, or zero. */
static uint32_t step(struct walk *walk, uint32_t line, struct outcome *outcome)
{
    const struct frame_instruction *instruction = &walk->lines[line].instruction;
    uint32_t id = walk->state_ids[line];
    if (instruction->flow != FLOW_CALL && !instruction->action && !instruction->moves_sp &&
        !instruction->written)
        return id;
    struct frame_state state = *state_of(walk->inference, id);
    if (instruction->flow == FLOW_CALL && frame_state_is_root(&state, walk->cpu))
        return 0;
    if (!frame_state_step(&state, walk->cpu, instruction)) {
        outcome->is_contradicted = true;
        return 0;
    }
    outcome->has_called |=
        instruction->flow == FLOW_CALL && state.has_called && state.sp != FRAME_UNKNOWN;
    return keep_state(walk, &state, id);
}

/* Returns whether the next line follows for sure. */
static bool pass_on(struct walk *walk, uint32_t index, uint32_t id, struct outcome *outcome)
{
    const struct line *line = &walk->lines[index];
    switch (line->instruction.flow) {
    case FLOW_ON:
    case FLOW_PADDING:
        return true;
    case FLOW_BRANCH:
    case FLOW_JUMP:
        jump(walk, line, id, outcome);
        return line->instruction.flow == FLOW_BRANCH;
    case FLOW_CALL:
        if (line->sequel == SEQUEL_PLAIN && !walk->doubts_all_calls)
            return true;
        if (line->sequel != SEQUEL_NONE)
            g_array_append_val(walk->calls, index);
        return false;
    case FLOW_RETURN:
        leave_function(walk, id, true, outcome);
        return false;
    case FLOW_COMPUTED_JUMP:
        /* A tail call, if it comes of undoing a frame. Else it may be a switch. */
        if (index && line[-1].instruction.moves_sp)
            leave_function(walk, id, false, outcome);
        return false;
    default:
        return false;
    }
}

static void follow_pending(struct walk *walk, struct outcome *outcome)
{
    while (walk->pending->len && !outcome->is_contradicted) {
        for (uint32_t line = pop(walk->pending);; line++) {
            outcome->is_contradicted |= --walk->steps_left < 0;
            uint32_t id = outcome->is_contradicted ? 0 : step(walk, line, outcome);
            if (!id || !pass_on(walk, line, id, outcome) || walk->lines[line + 1].is_called ||
                !walk->lines[line + 1].instruction.size || !arrive(walk, line + 1, id, outcome))
                break;
        }
    }
    walk->pending->len = 0;
}

static void undo(struct walk *walk, uint32_t change_count, uint32_t state_count)
{
    while (walk->changes->len > change_count) {
        struct change change = g_array_index(walk->changes, struct change, --walk->changes->len);
        walk->state_ids[change.line] = change.state_id;
    }
    walk->inference->states->len = state_count;
}

/* Supposes that the line has that state. Returns whether the guess was kept. */
// NOLINTNEXTLINE(misc-no-recursion): MOST_NESTED_GUESSES bounds it
static bool guess(struct walk *walk, uint32_t line, uint32_t id, enum proof proof,
                  struct outcome *outcome)
{
    uint32_t change_count = walk->changes->len, state_count = walk->inference->states->len;
    uint32_t call_count = walk->calls->len, start = walk->clock + 1;
    *outcome = (struct outcome){++walk->nesting > MOST_NESTED_GUESSES, false, UINT32_MAX};
    if (arrive(walk, line, id, outcome))
        g_array_append_val(walk->pending, line);
    follow_pending(walk, outcome);
    while (walk->calls->len > call_count && !outcome->is_contradicted) {
        uint32_t call = pop(walk->calls), after = step(walk, call, outcome);
        bool is_suspect = walk->lines[call].sequel == SEQUEL_SUSPECT;
        if (is_suspect && (walk->state_ids[call + 1] ||
                           frame_state_has_idle_slot(state_of(walk->inference, after))))
            continue;
        struct outcome inner;
        /* What follows a call that does not return may agree by chance, and prove nothing. */
        if (after &&
            guess(walk, call + 1, after, is_suspect ? PROOF_AGREEMENT : PROOF_LOOP, &inner) &&
            !is_suspect)
            outcome->oldest_agreed = MIN(outcome->oldest_agreed, inner.oldest_agreed);
    }
    walk->calls->len = call_count;

    uint32_t loop_head = line;
    while (walk->lines[loop_head].instruction.flow == FLOW_PADDING &&
           !walk->lines[loop_head].is_label)
        loop_head++;
    bool is_kept = !outcome->is_contradicted &&
                   (proof == PROOF_NONE || outcome->oldest_agreed < start ||
                    (proof == PROOF_CALL && outcome->has_called) ||
                    (proof == PROOF_LOOP && outcome->oldest_agreed == start + loop_head - line));
    if (!is_kept)
        undo(walk, change_count, state_count);
    if (!--walk->nesting)
        walk->changes->len = 0;
    return is_kept;
}

/* A contradiction may come of a call that does not return after all. */
static bool guess_twice(struct walk *walk, uint32_t line, uint32_t id, enum proof proof)
{
    struct outcome outcome;
    if (guess(walk, line, id, proof, &outcome))
        return true;
    if (!outcome.is_contradicted || !outcome.has_called)
        return false;
    walk->doubts_all_calls = true;
    bool is_kept = guess(walk, line, id, proof == PROOF_NONE ? proof : PROOF_AGREEMENT, &outcome);
    walk->doubts_all_calls = false;
    return is_kept;
}

/* Where functions are not aligned, only the code itself shows that one starts after a call. */
static void place_functions_after_calls(struct walk *walk)
{
    for (uint32_t i = walk->inference->listing.count - 1; i-- > 1;) {
        struct line *line = &walk->lines[i];
        if (line->instruction.flow == FLOW_CALL && line->sequel == SEQUEL_PLAIN &&
            !walk->state_ids[i + 1] &&
            guess(walk, i + 1, SUPPOSED_ENTRY, PROOF_CALL, &(struct outcome){0}))
            line->sequel = SEQUEL_NONE;
    }
}

/* Whether the line has no state, and the code before it does not simply run into it. */
static bool is_stray(const struct walk *walk, uint32_t index)
{
    const struct line *line = &walk->lines[index];
    enum frame_flow flow = line->instruction.flow;
    if (walk->state_ids[index] || line->is_called || flow == FLOW_PADDING || flow == FLOW_UNKNOWN ||
        flow == FLOW_TRAP)
        return false;
    do
        line--;
    while (line->instruction.flow == FLOW_PADDING);
    if (line->instruction.flow == FLOW_CALL)
        return line->sequel != SEQUEL_PLAIN || walk->state_ids[line - walk->lines];
    return line->instruction.flow >= FLOW_JUMP || !line->instruction.size;
}

static bool guess_case(struct walk *walk, uint32_t line, uint32_t switch_line, enum proof proof)
{
    struct frame_state state = *state_of(walk->inference, walk->state_ids[switch_line]);
    state.has_called = true;
    return guess_twice(walk, line, keep_state(walk, &state, walk->state_ids[switch_line]), proof);
}

static bool has_frame(const struct walk *walk, uint32_t line)
{
    return walk->state_ids[line] &&
           !frame_state_is_undone(state_of(walk->inference, walk->state_ids[line]), walk->cpu);
}

static bool is_switch(const struct walk *walk, uint32_t line)
{
    return walk->lines[line].instruction.flow == FLOW_COMPUTED_JUMP && has_frame(walk, line);
}

/* Stray code is a case of the last switch, or a function that is called through a pointer or from
 * outside the listing. */
static void place_strays(struct walk *walk)
{
    uint32_t switch_line = 0;
    bool is_near_switch = false, is_garbled = false;
    for (uint32_t i = 1; i < walk->inference->listing.count; i++) {
        const struct line *line = &walk->lines[i];
        /* After bytes that are not code, the decoder may be out of step for a while. */
        if (line->instruction.flow == FLOW_UNKNOWN)
            is_garbled = line->instruction.size;
        else if (walk->state_ids[i] || line->instruction.flow == FLOW_PADDING)
            is_garbled = false;
        if (line->is_called || !line->instruction.size)
            switch_line = 0;
        if (!is_garbled && is_stray(walk, i)) {
            enum proof proof = line->is_label ? PROOF_AGREEMENT : PROOF_CALL;
            if (!switch_line ||
                !guess_case(walk, i, switch_line, is_near_switch ? proof : PROOF_AGREEMENT))
                guess_twice(walk, i, SUPPOSED_ENTRY, proof);
        }
        if (is_switch(walk, i))
            switch_line = i;
        /* Code that is unknown, or builds a frame, may be another function's. */
        bool is_foreign = walk->state_ids[i] ? line->instruction.moves_sp && !has_frame(walk, i)
                                             : line->instruction.flow == FLOW_ON;
        is_near_switch = switch_line == i || (is_near_switch && !is_foreign);
    }
}

static void place_cases_before_their_switch(struct walk *walk)
{
    uint32_t switch_line = 0;
    for (uint32_t i = walk->inference->listing.count; i-- > 1;) {
        if (is_switch(walk, i))
            switch_line = i;
        else if (walk->lines[i].is_called || !walk->lines[i].instruction.size)
            switch_line = 0;
        else if (switch_line && is_stray(walk, i))
            guess_case(walk, i, switch_line, PROOF_AGREEMENT);
    }
}

void inference_init(struct inference *inference, const struct frame_cpu *cpu,
                    const struct stretch *stretches, size_t count)
{
    listing_init(&inference->listing, cpu, stretches, count);
    uint32_t line_count = inference->listing.count;
    struct frame_state first[] = {{0}, frame_state_at_entry(cpu), frame_state_at_entry(cpu)};
    first[SUPPOSED_ENTRY].has_called = cpu->pushed_by_call;
    inference->state_ids = g_new0(uint32_t, line_count);
    inference->states = g_array_sized_new(FALSE, FALSE, sizeof *first, line_count / 2);
    g_array_append_vals(inference->states, first, G_N_ELEMENTS(first));

    g_autofree uint32_t *reached_at = g_new(uint32_t, line_count);
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct walk walk = {inference,
                        cpu,
                        inference->listing.lines,
                        inference->state_ids,
                        reached_at,
                        changes,
                        pending,
                        calls,
                        .steps_left = (int64_t)line_count * STEPS_PER_LINE};
    place_functions_after_calls(&walk);
    for (uint32_t i = 1; i < line_count; i++)
        if (walk.lines[i].is_called)
            guess_twice(&walk, i, ENTRY, PROOF_NONE);
    place_strays(&walk);
    place_cases_before_their_switch(&walk);
}

void inference_deinit(struct inference *inference)
{
    listing_deinit(&inference->listing);
    g_clear_pointer(&inference->state_ids, g_free);
    g_clear_pointer(&inference->states, g_array_unref);
}

bool inference_rule(const struct inference *inference, uint32_t line, struct frame_rule *rule)
{
    const struct frame_cpu *cpu = inference->listing.cpu;
    const struct frame_instruction *instruction = &inference->listing.lines[line].instruction;
    const struct frame_state *state = state_of(inference, inference->state_ids[line]);
    if (!inference->state_ids[line] || instruction->action == ACTION_PROBE ||
        instruction->flow == FLOW_UNKNOWN)
        return false;
    *rule = (struct frame_rule){.cfa_base = FRAME_SP};
    if (frame_state_is_root(state, cpu)) {
        rule->places[FRAME_RETURN] = FRAME_UNDEFINED;
        return instruction->flow == FLOW_CALL;
    }
    /* An alloca() may lie on a path that was not found, so sp is the second choice. */
    if (state->has_record)
        *rule = (struct frame_rule){FRAME_FP, -state->slots[FRAME_FP], {0}};
    else if (state->sp != FRAME_UNKNOWN)
        rule->cfa_offset = -state->sp;
    else
        return false;
    for (int i = 0; i < cpu->kept_count; i++)
        rule->places[i] = state->slots[i]          ? state->slots[i]
                          : state->intact & 1 << i ? FRAME_SAME
                                                   : FRAME_UNDEFINED;
    /* A program's or thread's first function clears fp, and the stack ends there by that. */
    return rule->places[FRAME_RETURN] != FRAME_UNDEFINED &&
           rule->places[FRAME_FP] != FRAME_UNDEFINED;
}
