#include "plan/code/flow.h"

#include "plan/code/functions.h"

#include <string.h>

static void add_link(GArray *links, enum link_kind kind, uint64_t address)
{
    struct link link = {address, kind};
    g_array_append_val(links, link);
}

/* Where the bytes lead if they are x86-64's call, jmp or jcc with 32 bits of distance, or zero. */
static inline uint64_t far_target(const uint8_t *bytes, size_t at, uint64_t start)
{
    if ((bytes[at] & 0xfe) != 0xe8 && !((bytes[at] & 0xf0) == 0x80 && at && bytes[at - 1] == 0x0f))
        return 0;
    int32_t distance;
    memcpy(&distance, bytes + at + 1, sizeof distance);
    return start + at + 5 + distance;
}

/* After an instruction of unknown length, any byte may begin a jump. */
static void guess_links(struct module_code *code, const struct function *function, uint64_t start,
                        GArray *links)
{
    size_t size = 0;
    const uint8_t *bytes = module_code_read(code, start, &size);
    size = code->machine == EM_X86_64 ? MIN(size, function->end - start) : 0;
    for (size_t at = 0; at + 2 <= size; at++) {
        if ((bytes[at] & 0xf0) == 0x70 || bytes[at] == 0xeb || (bytes[at] & 0xfc) == 0xe0) {
            uint64_t near = start + at + 2 + (int8_t)bytes[at + 1];
            if (near >= function->start && near < function->end)
                add_link(links, LINK_JUMP, near);
        }
        uint64_t far = at + 5 <= size ? far_target(bytes, at, start) : 0;
        if (far && module_code_function_at(code, far))
            add_link(links, bytes[at] == 0xe8 ? LINK_CALL : LINK_JUMP, far);
    }
}

/* A TLS descriptor's function keeps all registers, and the compiler knows. The ABIs fix its call:
 * `call *(%rax)`, and `blr` after `add x0, x0, #offset`. */
static bool may_be_tls_call(const struct module_code *code, const struct function *function,
                            const struct instruction *call)
{
    if (code->machine == EM_X86_64)
        return call->step.size == 2 && call->bytes[1] == 0x10;
    size_t size = 0;
    const uint8_t *bytes = module_code_read(code, call->address - 4, &size);
    uint32_t before = 0;
    if (call->address > function->start && size >= sizeof before)
        memcpy(&before, bytes, sizeof before);
    return (before & 0xffc003ff) == 0x91000000;
}

static void note_instruction(struct module_code *code, const struct function *function,
                             const struct instruction *instruction, struct flow *flow,
                             GArray *links)
{
    enum instruction_kind kind = instruction->kind;
    if (kind == INSTRUCTION_CALL || kind == INSTRUCTION_JUMP || kind == INSTRUCTION_BRANCH) {
        flow->calls |= kind == INSTRUCTION_CALL;
        if (module_code_is_stub(code, instruction->target))
            flow->calls_unknown = true;
        else
            add_link(links, kind == INSTRUCTION_CALL ? LINK_CALL : LINK_JUMP, instruction->target);
    } else if (kind == INSTRUCTION_INDIRECT_CALL && !may_be_tls_call(code, function, instruction)) {
        flow->calls = flow->calls_unknown = true;
    } else if (kind == INSTRUCTION_INDIRECT_JUMP) {
        flow->calls_unknown |= instruction->reads_data;
        flow->has_jump_table |= !instruction->reads_data;
    }
    if (instruction->reads_data)
        add_link(links, LINK_READ, instruction->data);
    if (instruction->writes_data)
        add_link(links, LINK_WRITE, instruction->data);
    if (instruction->data && !instruction->reads_data && !instruction->writes_data)
        add_link(links, LINK_ADDRESS, instruction->data);
}

/* AArch64 forms an address in steps. `known` has those in the registers, in the order of the code.
 */
static void note_aarch64_access(const struct instruction *instruction, uint64_t known[32],
                                GArray *links)
{
    uint32_t word;
    memcpy(&word, instruction->bytes, sizeof word);
    uint64_t base = known[word >> 5 & 31], offset = word >> 10 & 0xfff, *first = &known[word & 31];
    bool is_access = (word & 0x0a000000) == 0x08000000, is_load = word >> 22 & 1;
    if ((word & 0x3f000000) == 0x39000000 && base) /* ldr and str, with a scaled offset */
        add_link(links, is_load ? LINK_READ : LINK_WRITE, base + (offset << (word >> 30)));
    if ((word & 0x9f000000) == 0x90000000) { /* adrp */
        int64_t pages = (int64_t)((int32_t)(word << 8) >> 13) * 4 + (word >> 29 & 3);
        *first = (instruction->address & -4096UL) + pages * 4096;
    } else if ((word & 0xffc00000) == 0x91000000) { /* add */
        *first = base ? base + offset : 0;
    } else if (instruction->kind == INSTRUCTION_PLAIN && (!is_access || is_load)) {
        *first = instruction->reads_data ? 0 : instruction->data;
    }
}

const struct flow *flow_of(struct module_code *code, struct function *function)
{
    if (function->flow)
        return function->flow;
    struct flow flow = {0};
    g_autoptr(GArray) links = g_array_sized_new(FALSE, FALSE, sizeof(struct link), 64);
    struct instruction instruction;
    uint64_t known[32] = {0};
    for (uint64_t at = function->start; at < function->end; at += instruction.step.size) {
        if (!module_code_decode(code, at, &instruction)) {
            flow.is_uncertain = true;
            guess_links(code, function, at, links);
            break;
        }
        note_instruction(code, function, &instruction, &flow, links);
        if (code->machine == EM_AARCH64)
            note_aarch64_access(&instruction, known, links);
    }
    flow.count = links->len;
    function->flow = g_malloc(sizeof flow + flow.count * sizeof(struct link));
    *function->flow = flow;
    memcpy(function->flow->links, links->data, flow.count * sizeof(struct link));
    return function->flow;
}

struct function *flow_callee(struct module_code *code, const struct function *from,
                             const struct link *link)
{
    if (link->kind > LINK_JUMP || (link->address >= from->start && link->address < from->end))
        return NULL;
    return module_code_function_at(code, link->address);
}

bool flow_calls_any(struct module_code *code, struct function *function, GHashTable *set)
{
    const struct flow *flow = flow_of(code, function);
    for (size_t i = 0; i < flow->count; i++) {
        if (g_hash_table_contains(set, flow_callee(code, function, &flow->links[i])))
            return true;
    }
    return false;
}

GHashTable *function_set_create(void)
{
    return g_hash_table_new(NULL, NULL);
}

void flow_reach(struct module_code *code, struct function *from, GHashTable *barred,
                GHashTable *set)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    if (g_hash_table_add(set, from))
        g_ptr_array_add(waiting, from);
    for (size_t next = 0; next < waiting->len && g_hash_table_size(set) < FLOW_MOST_REACHED;
         next++) {
        struct function *function = waiting->pdata[next];
        const struct flow *flow = flow_of(code, function);
        for (size_t i = 0; i < flow->count; i++) {
            struct function *callee = flow_callee(code, function, &flow->links[i]);
            if (callee && !(barred && g_hash_table_contains(barred, callee)) &&
                g_hash_table_add(set, callee))
                g_ptr_array_add(waiting, callee);
        }
    }
}

struct function *flow_forwards_to(struct module_code *code, const struct function *function)
{
    struct instruction first;
    if (!module_code_decode(code, function->start, &first) ||
        (first.kind == INSTRUCTION_LANDING &&
         !module_code_decode(code, first.address + first.step.size, &first)) ||
        first.kind != INSTRUCTION_JUMP)
        return NULL;
    struct function *target = module_code_function_at(code, first.target);
    return target && target != function && target->start == first.target ? target : NULL;
}

/* Bytes that may be a call or a jump out of their function. */
struct exit {
    uint32_t caller; /* An index. */
    int32_t target;  /* From the caller's start. */
};

static inline void add_exit(GArray *exits, size_t caller, size_t size, int64_t target)
{
    struct exit exit = {caller, (int32_t)target};
    if ((uint64_t)target >= size)
        g_array_append_val(exits, exit);
}

static void list_x86_exits(GArray *exits, size_t caller, const uint8_t *bytes, size_t size)
{
    enum { SHORT_REACH = 130 };
    static const bool is_far[256] = {[0xe8] = true, [0xe9] = true, [0x0f] = true};
    for (size_t at = 0; at + 5 <= size; at++) {
        if (!is_far[bytes[at]])
            continue;
        size_t opcode = at + (bytes[at] == 0x0f);
        uint64_t target = opcode + 5 <= size ? far_target(bytes, opcode, 0) : 0;
        add_exit(exits, caller, size, (int64_t)target);
    }
    /* A tail call to a neighbour may be short. */
    for (size_t at = 0; at + 2 <= size; at++) {
        if (at == SHORT_REACH && size > 2 * (size_t)SHORT_REACH)
            at = size - SHORT_REACH;
        if (bytes[at] == 0xeb || (bytes[at] & 0xf0) == 0x70)
            add_exit(exits, caller, size, (int64_t)at + 2 + (int8_t)bytes[at + 1]);
    }
}

static GArray *list_exits(struct module_code *code)
{
    GArray *exits = g_array_new(FALSE, FALSE, sizeof(struct exit));
    size_t count = 0;
    struct function *all = module_code_functions(code, &count);
    for (size_t i = 0; i < count; i++) {
        size_t size = 0;
        const uint8_t *bytes = module_code_read(code, all[i].start, &size);
        /* Each byte is read once, however symbols overlap. */
        uint64_t end = i + 1 < count ? MIN(all[i].end, all[i + 1].start) : all[i].end;
        size = MIN(size, end - all[i].start);
        if (code->machine == EM_X86_64) {
            list_x86_exits(exits, i, bytes, size);
            continue;
        }
        struct instruction next;
        for (size_t at = 0; at + 4 <= size; at += 4) {
            if (module_code_decode(code, all[i].start + at, &next) && next.target)
                add_exit(exits, i, size, (int64_t)(next.target - all[i].start));
        }
    }
    return exits;
}

bool flow_has_link(struct module_code *code, struct function *function, uint64_t address,
                   enum link_kind kind)
{
    const struct flow *flow = flow_of(code, function);
    for (size_t i = 0; i < flow->count; i++) {
        if (flow->links[i].address == address && flow->links[i].kind == kind)
            return true;
    }
    return false;
}

bool flow_confirms(struct module_code *code, struct call call)
{
    return flow_has_link(code, call.caller, call.callee->start, LINK_CALL) ||
           flow_has_link(code, call.caller, call.callee->start, LINK_JUMP);
}

GArray *flow_find_calls(struct module_code *code, GHashTable *callees)
{
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct call));
    if (!g_hash_table_size(callees))
        return calls;
    if (!code->exits)
        code->exits = list_exits(code);
    g_autoptr(GHashTable) by_start = g_hash_table_new(NULL, NULL);
    g_autofree bool *has_low_bits = g_new0(bool, UINT16_MAX + 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, callees);
    for (struct function *callee; g_hash_table_iter_next(&each, (void **)&callee, NULL);) {
        g_hash_table_insert(by_start, GSIZE_TO_POINTER(callee->start), callee);
        has_low_bits[(uint16_t)callee->start] = true;
    }
    size_t count = 0;
    struct function *all = module_code_functions(code, &count);
    for (size_t i = 0; i < code->exits->len; i++) {
        struct exit exit = g_array_index(code->exits, struct exit, i);
        struct call call = {.caller = &all[exit.caller]};
        uint64_t target = call.caller->start + exit.target;
        if (has_low_bits[(uint16_t)target])
            call.callee = g_hash_table_lookup(by_start, GSIZE_TO_POINTER(target));
        /* Any two bytes pass for a short jump too often. */
        bool is_near =
            target + 128 - call.caller->start <= call.caller->end - call.caller->start + 256;
        if (call.callee && (!is_near || flow_confirms(code, call)))
            g_array_append_val(calls, call);
    }
    return calls;
}
