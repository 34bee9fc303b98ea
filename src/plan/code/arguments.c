#include "plan/code/arguments.h"

enum { MOST_INSTRUCTIONS = 4096 };

bool argument_is_unused(struct module_code *code, const struct function *function, unsigned place)
{
    if (code->machine != EM_X86_64)
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_array_append_val(waiting, function->start);
    for (size_t i = 0; i < waiting->len; i++) {
        uint64_t at = g_array_index(waiting, uint64_t, i);
        while (g_hash_table_add(seen, GSIZE_TO_POINTER(at))) {
            struct instruction next;
            if (g_hash_table_size(seen) > MOST_INSTRUCTIONS || !module_code_decode(code, at, &next))
                return false;
            enum register_use use = decoder_argument_use(code->decoder, place);
            if (use == REGISTER_READ || next.kind == INSTRUCTION_CALL ||
                next.kind == INSTRUCTION_INDIRECT_CALL || next.kind == INSTRUCTION_INDIRECT_JUMP)
                return false;
            if (next.target)
                g_array_append_val(waiting, next.target);
            if (use == REGISTER_REPLACED || instruction_ends_flow(&next))
                break;
            at += next.step.size;
        }
    }
    return true;
}
