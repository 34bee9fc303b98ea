#include "process/inject/bpf.h"

#include <glib.h>

enum { ACCUMULATOR = BPF_MEMWORDS, INDEX, REGISTERS, WORD_BITS = 32 };

/* What holds on every path to an instruction. The scratch words come first. */
struct state {
    bool is_reached;
    struct bpf_word registers[REGISTERS];
};

static const struct bpf_word unknown;

static struct bpf_word known(uint32_t value)
{
    return (struct bpf_word){value, true};
}

static void flow(const struct state *from, struct state *to)
{
    if (!to->is_reached)
        *to = *from;
    for (int i = 0; i < REGISTERS; i++)
        to->registers[i].is_known &=
            from->registers[i].is_known && from->registers[i].value == to->registers[i].value;
}

static struct bpf_word load(struct sock_filter step, const struct state *state,
                            const struct bpf_word *call)
{
    switch (BPF_MODE(step.code)) {
    case BPF_IMM:
        return known(step.k);
    case BPF_ABS:
        return call[step.k / sizeof(uint32_t) % BPF_CALL_WORDS];
    case BPF_MEM:
        return state->registers[step.k % BPF_MEMWORDS];
    default:
        return known(sizeof(struct seccomp_data));
    }
}

static struct bpf_word compute(int operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return known(left + right);
    case BPF_SUB:
        return known(left - right);
    case BPF_MUL:
        return known(left * right);
    case BPF_DIV:
        return right ? known(left / right) : unknown;
    case BPF_AND:
        return known(left & right);
    case BPF_OR:
        return known(left | right);
    case BPF_XOR:
        return known(left ^ right);
    case BPF_LSH:
        return right < WORD_BITS ? known(left << right) : unknown;
    case BPF_RSH:
        return right < WORD_BITS ? known(left >> right) : unknown;
    case BPF_NEG:
        return known(-left);
    default:
        return unknown;
    }
}

static bool holds(int comparison, uint32_t left, uint32_t right)
{
    switch (comparison) {
    case BPF_JEQ:
        return left == right;
    case BPF_JGT:
        return left > right;
    case BPF_JGE:
        return left >= right;
    default:
        return (left & right) != 0;
    }
}

/* An errno of zero feigns success. A call meant for a tracer fails with ENOSYS. */
static bool is_harmless_action(uint32_t result)
{
    uint32_t action = result & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           action == SECCOMP_RET_TRACE || (action == SECCOMP_RET_ERRNO && result != action);
}

/* Passes `state` on to the instructions that may come next, of the `left` that follow it. */
static bool advance(struct sock_filter step, struct state *state, size_t left,
                    const struct bpf_word *call)
{
    struct bpf_word *registers = state->registers, *a = &registers[ACCUMULATOR];
    struct bpf_word operand = BPF_SRC(step.code) == BPF_X ? registers[INDEX] : known(step.k);
    bool is_decided = a->is_known && operand.is_known;
    uint32_t skips[2] = {0, 0};
    switch (BPF_CLASS(step.code)) {
    case BPF_RET:
        operand = BPF_RVAL(step.code) == BPF_A ? *a : known(step.k);
        return operand.is_known && is_harmless_action(operand.value);
    case BPF_LD:
        *a = load(step, state, call);
        break;
    case BPF_LDX:
        registers[INDEX] = load(step, state, call);
        break;
    case BPF_ST:
        registers[step.k % BPF_MEMWORDS] = *a;
        break;
    case BPF_STX:
        registers[step.k % BPF_MEMWORDS] = registers[INDEX];
        break;
    case BPF_ALU:
        /* Dividing by zero kills. */
        if (BPF_OP(step.code) == BPF_DIV && !(operand.is_known && operand.value))
            return false;
        *a = is_decided ? compute(BPF_OP(step.code), a->value, operand.value) : unknown;
        break;
    case BPF_JMP:
        skips[0] = step.jf;
        skips[1] = step.jt;
        if (BPF_OP(step.code) == BPF_JA)
            skips[0] = skips[1] = step.k;
        else if (is_decided)
            skips[0] = skips[1] = skips[holds(BPF_OP(step.code), a->value, operand.value)];
        break;
    default:
        if (BPF_MISCOP(step.code) == BPF_TAX)
            registers[INDEX] = *a;
        else
            *a = registers[INDEX];
    }
    if (skips[0] >= left || skips[1] >= left)
        return false;
    flow(state, state + 1 + skips[0]);
    flow(state, state + 1 + skips[1]);
    return true;
}

/* Jumps only go forwards, so one pass sees every path. */
bool bpf_is_harmless(const struct sock_filter *code, size_t length,
                     const struct bpf_word call[BPF_CALL_WORDS])
{
    g_autofree struct state *states = g_new0(struct state, length + 1);
    states[0] = (struct state){true, {[ACCUMULATOR] = known(0), [INDEX] = known(0)}};
    for (size_t i = 0; i < length; i++)
        if (states[i].is_reached && !advance(code[i], &states[i], length - i - 1, call))
            return false;
    return true;
}
