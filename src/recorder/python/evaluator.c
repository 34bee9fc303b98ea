#include "recorder/python/evaluator.h"

#include "arch.h"
#include "recorder/loader/dynamic.h"
#include "recorder/loader/loaded.h"
#include "recorder/unwind/cfi_entry.h"

static bool jumps_into(struct range from, struct range to)
{
    for (uintptr_t at = from.start; at + ARCH_JUMP_SIZE <= from.end; at += ARCH_CODE_ALIGNMENT) {
        uintptr_t target = arch_jump_target(at);
        if (target != to.start && range_holds(to, target))
            return true;
    }
    return false;
}

/* A stripped module does not name the cold parts, but only they jump to the loop's middle. */
bool evaluator_find(const struct link_map *module,
                    struct ledger_range parts[LEDGER_PYTHON_EVALUATOR_PARTS])
{
    struct definition named = dynamic_find_in("_PyEval_EvalFrameDefault", module);
    struct loaded_module loaded;
    if (!named.symbol || !loaded_describe(module, &loaded))
        return false;
    uintptr_t start = (uintptr_t)dynamic_address(named);
    struct range hot = {start, start + named.symbol->st_size};
    struct ledger_python found = {.evaluator = {{hot.start, hot.end}}};
    struct cfi_table table = cfi_table_of_header(loaded_segment(&loaded, PT_GNU_EH_FRAME).start,
                                                 loaded.range.start, loaded.range.end);
    size_t count = 1;
    for (uintptr_t at = hot.start; at + ARCH_JUMP_SIZE <= hot.end; at += ARCH_CODE_ALIGNMENT) {
        uintptr_t target = arch_jump_target(at);
        struct cfi_entry entry;
        if (count == LEDGER_PYTHON_EVALUATOR_PARTS || !range_holds(loaded.range, target) ||
            ledger_python_evaluates(&found, target) || !cfi_find_entry(&table, target, &entry))
            continue;
        struct range part = {entry.function_start, entry.function_start + entry.function_size};
        if (jumps_into(part, hot))
            found.evaluator[count++] = (struct ledger_range){part.start, part.end};
    }
    memcpy(parts, found.evaluator, sizeof found.evaluator);
    return true;
}
