#include "plan/frames/frames.h"

#include "base/cleanup.h"
#include "plan/frames/eh_frame.h"
#include "plan/frames/uncovered.h"

enum {
    MOST_CODE = 4 << 20, /* The program waits meanwhile. */
    LARGE_STRETCH = 512 << 10,
    SAMPLE_SIZE = 4 << 10,
    SAMPLE_DISTANCE = 128 << 10,
    LEAST_CALLS_IN_SAMPLE = 16,
    CALLS_IN_START_FILES = 4, /* Every module has these, from crtbegin.o. */
};

const struct frame_cpu *frames_cpu(Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return NULL;
    if (header.e_machine == EM_X86_64)
        return &frame_cpu_x86_64;
    return header.e_machine == EM_AARCH64 ? &frame_cpu_aarch64 : NULL;
}

struct calls {
    uint32_t all, needing_rules;
};

static struct calls count_calls(const struct inference *inference)
{
    struct calls calls = {0};
    for (uint32_t i = 0; i < inference->listing.count; i++) {
        struct frame_rule rule;
        if (inference->listing.lines[i].instruction.flow != FLOW_CALL)
            continue;
        calls.all++;
        calls.needing_rules += inference_rule(inference, i, &rule) && rule.cfa_base != FRAME_FP;
    }
    return calls;
}

/* Go's code and V8's built-in functions keep frame pointers, and codecs' assembly calls little. */
static bool is_worth_reading(const struct frame_cpu *cpu, const struct stretch *stretch)
{
    if (!cpu->may_call(stretch->code, stretch->size))
        return false;
    if (stretch->size < LARGE_STRETCH)
        return true;
    for (uint32_t at = 0; at + SAMPLE_SIZE <= stretch->size; at += SAMPLE_DISTANCE) {
        struct stretch sample = {stretch->address + at, SAMPLE_SIZE, stretch->code + at};
        CLEANUP(inference_deinit) struct inference inference;
        inference_init(&inference, cpu, &sample, 1);
        struct calls calls = count_calls(&inference);
        if (calls.needing_rules >= MAX(calls.all / 2, LEAST_CALLS_IN_SAMPLE))
            return true;
    }
    return false;
}

/* From the end, where a static executable has its C library. */
static void choose_stretches(GArray *stretches, const struct frame_cpu *cpu)
{
    uint32_t left = MOST_CODE, first = stretches->len;
    for (uint32_t i = stretches->len; i-- > 0 && left;) {
        struct stretch stretch = g_array_index(stretches, struct stretch, i);
        uint32_t cut = stretch.size - MIN(stretch.size, left);
        cut -= cut % cpu->least_size;
        stretch = (struct stretch){stretch.address + cut, stretch.size - cut, stretch.code + cut};
        bool is_chosen = is_worth_reading(cpu, &stretch);
        if (is_chosen)
            g_array_index(stretches, struct stretch, --first) = stretch;
        left -= MIN(left, stretch.size / (is_chosen ? 1 : SAMPLE_DISTANCE / SAMPLE_SIZE));
    }
    g_array_remove_range(stretches, 0, first);
}

GByteArray *frames_infer(Elf *elf, size_t most_bytes)
{
    const struct frame_cpu *cpu = frames_cpu(elf);
    if (!cpu)
        return NULL;
    g_autoptr(GArray) stretches = uncovered_code(elf);
    choose_stretches(stretches, cpu);
    if (!stretches->len)
        return NULL;
    CLEANUP(inference_deinit) struct inference inference;
    inference_init(&inference, cpu, (const struct stretch *)stretches->data, stretches->len);
    struct calls calls = count_calls(&inference);
    if (!calls.needing_rules && calls.all <= CALLS_IN_START_FILES)
        return NULL;
    return eh_frame_write(&inference, most_bytes);
}
