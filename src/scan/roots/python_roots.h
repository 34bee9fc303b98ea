/* The strings that CPython has made immortal. It drops them at exit without freeing them. */
#ifndef SCAN_ROOTS_PYTHON_ROOTS_H
#define SCAN_ROOTS_PYTHON_ROOTS_H

#include "ledger/python_layout.h"
#include "scan/roots/pointers.h"

/* Adds them to the root that is being built. */
void python_roots_link(struct pointers *pointers, const struct ledger_python *python);

#endif
