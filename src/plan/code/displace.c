#include "plan/code/displace.h"

#include "plan/code/flow.h"
#include "plan/code/functions.h"

#include <string.h>

static const char too_short[] = "is too short to patch";

/* An indirect call must land on endbr64 or bti, so that stays. Pointer authentication signs with
 * the return address and the stack pointer, which a hook changes, so paciasp moves. */
static bool stays_in_place(const struct module_code *code, const struct instruction *instruction)
{
    return instruction->kind == INSTRUCTION_LANDING &&
           (code->machine == EM_X86_64 || instruction->bytes[1] == 0x24);
}

static const char *take_steps(struct module_code *code, const struct function *function,
                              struct plan_patch *patch)
{
    size_t needed = code->machine == EM_X86_64 ? PLAN_JUMP_X86_64 : PLAN_JUMP_AARCH64;
    bool has_ended = false;
    *patch = (struct plan_patch){.address = function->start};
    while (patch->size < needed) {
        struct instruction next;
        uint64_t at = patch->address + patch->size;
        if (!module_code_decode(code, at, &next)) {
            if (code->lacks_decoder)
                return "cannot be decoded, since the library Capstone is not installed";
            return has_ended ? too_short : "begins with an instruction that cannot be decoded";
        }
        if (at == function->start && stays_in_place(code, &next)) {
            patch->address += next.step.size;
            continue;
        }
        if (has_ended ? next.kind != INSTRUCTION_PADDING : at + next.step.size > function->end)
            return too_short;
        /* A call that can move is as long as the jump, so it is last. One to the next instruction
         * only reads its own address. */
        if (!next.can_move || (next.kind == INSTRUCTION_CALL && next.target == at + next.step.size))
            return "begins with an instruction that cannot be moved";
        memcpy(patch->bytes + patch->size, next.bytes, next.step.size);
        patch->steps[patch->step_count++] = next.step;
        patch->size += next.step.size;
        has_ended |= instruction_ends_flow(&next);
    }
    return NULL;
}

static bool is_inside(const struct plan_patch *patch, uint64_t address)
{
    return address > patch->address && address < patch->address + patch->size;
}

/* A switch's table holds addresses, or distances from itself. It ends where they leave `parts`. */
static bool table_enters(struct module_code *code, uint64_t table, GHashTable *parts,
                         const struct plan_patch *patch)
{
    size_t size = 0;
    const uint8_t *bytes = module_code_read(code, table, &size);
    for (size_t width = 4; width <= 8; width += 4) {
        for (size_t at = 0; at + width <= size; at += width) {
            uint64_t target = 0;
            memcpy(&target, bytes + at, width);
            if (width == 4)
                target = table + (int32_t)target;
            if (is_inside(patch, target) || target == patch->address)
                return true;
            if (!g_hash_table_contains(parts, module_code_function_at(code, target)))
                break;
        }
    }
    return false;
}

/* The function, and those that it jumps to and that jump back: its cold parts. Without symbols
 * for them they look like tail calls, so a part is one that is named so or has no name. */
static GHashTable *list_parts(struct module_code *code, struct function *function,
                              GHashTable *jumped_to)
{
    GHashTable *parts = function_set_create();
    g_hash_table_add(parts, function);
    const struct flow *flow = flow_of(code, function);
    for (size_t i = 0; i < flow->count; i++) {
        const struct link *link = &flow->links[i];
        struct function *other = link->kind == LINK_JUMP ? flow_callee(code, function, link) : NULL;
        if (!other)
            continue;
        g_hash_table_add(jumped_to, other);
        if (!*other->name || strstr(other->name, ".cold") || link->address != other->start)
            g_hash_table_add(parts, other);
    }
    return parts;
}

static const char *check_jumps(struct module_code *code, const struct function *function,
                               const struct plan_patch *patch, GHashTable *sources,
                               GHashTable *parts)
{
    static const char entered[] = "has a jump into its first instructions";
    GHashTableIter each;
    if (sources)
        g_hash_table_iter_init(&each, sources);
    for (struct function *source;
         sources && g_hash_table_iter_next(&each, (void **)&source, NULL);) {
        const struct flow *flow = flow_of(code, source);
        bool is_part = g_hash_table_contains(parts, source);
        for (size_t i = 0; i < flow->count; i++) {
            const struct link *link = &flow->links[i];
            if (is_inside(patch, link->address))
                return entered;
            if (is_part && link->kind == LINK_JUMP && link->address >= function->start &&
                link->address <= patch->address)
                return "loops back to its first instruction";
            if (is_part && flow->has_jump_table && link->kind == LINK_ADDRESS &&
                table_enters(code, link->address, parts, patch))
                return entered;
        }
    }
    return NULL;
}

const char *displace_entry(struct module_code *code, struct function *function,
                           GHashTable *neighbours, struct plan_patch *patch)
{
    if (function->is_ifunc)
        return "is chosen at load time, as an IFUNC";
    if (code->has_text_relocations)
        return "is in a module whose code the loader relocates";
    const char *refusal = take_steps(code, function, patch);
    if (refusal)
        return refusal;
    size_t count = 0;
    const struct function *all = module_code_functions(code, &count);
    if (function + 1 < all + count && function[1].start < patch->address + patch->size)
        return function[1].start < function->end ? "has another symbol in its first instructions"
                                                 : too_short;
    g_autoptr(GHashTable) jumped_to = function_set_create();
    g_autoptr(GHashTable) parts = list_parts(code, function, jumped_to);
    GHashTable *sources[] = {parts, jumped_to, neighbours};
    for (size_t i = 0; i < G_N_ELEMENTS(sources) && !refusal; i++)
        refusal = check_jumps(code, function, patch, sources[i], parts);
    return refusal;
}

bool displace_must_keep_registers(struct module_code *code, struct function *function)
{
    if (flow_of(code, function)->calls_unknown)
        return false;
    g_autoptr(GHashTable) reached = function_set_create();
    flow_reach(code, function, NULL, reached);
    GHashTableIter each;
    g_hash_table_iter_init(&each, reached);
    for (struct function *other; g_hash_table_iter_next(&each, (void **)&other, NULL);) {
        if (flow_of(code, other)->calls_unknown)
            return false;
    }
    return true;
}
