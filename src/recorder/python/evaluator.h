/* Finds the machine code of CPython's evaluation loop, whose frames stand for Python's. */
#ifndef RECORDER_PYTHON_EVALUATOR_H
#define RECORDER_PYTHON_EVALUATOR_H

#include "ledger/python_layout.h"

#include <link.h>

bool evaluator_find(const struct link_map *module,
                    struct ledger_range parts[LEDGER_PYTHON_EVALUATOR_PARTS]);

#endif
