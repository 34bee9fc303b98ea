/* How a ledger holds the stacks of a Python interpreter. A site has one beside its native stack. */
#ifndef LEDGER_PYTHON_LAYOUT_H
#define LEDGER_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum { LEDGER_PYTHON_EVALUATOR_PARTS = 4 };

enum ledger_python_state {
    LEDGER_PYTHON_ABSENT,
    LEDGER_PYTHON_FOLLOWED,
    LEDGER_PYTHON_UNKNOWN_VERSION,
    LEDGER_PYTHON_UNKNOWN_BUILD, /* Its objects are laid out otherwise, as without a GIL. */
};

struct ledger_range {
    uint64_t start, end;
};

/* Addresses are absolute. */
struct ledger_python {
    uint32_t state; /* enum ledger_python_state */
    uint16_t major, minor;
    struct ledger_range module;
    uint64_t string_type;
    /* _PyEval_EvalFrameDefault, and the parts that the compiler has split off. Each of its native
     * frames stands for the Python frames from one entry up to the next. */
    struct ledger_range evaluator[LEDGER_PYTHON_EVALUATOR_PARTS];
};

static inline bool ledger_python_evaluates(const struct ledger_python *python, uint64_t address)
{
    for (int i = 0; i < LEDGER_PYTHON_EVALUATOR_PARTS; i++)
        if (address - python->evaluator[i].start <
            python->evaluator[i].end - python->evaluator[i].start)
            return true;
    return false;
}

/* Without a name, it marks an entry or else stands for frames that were cut. */
struct ledger_python_frame {
    uint32_t name, file; /* Among the Python names. */
    uint32_t line;
    uint32_t is_entry; /* The evaluator was called to run it. */
};

#endif
