/* The hooks for operator new and operator delete. */
#ifndef RECORDER_HOOKS_OPERATORS_H
#define RECORDER_HOOKS_OPERATORS_H

#include "recorder/loader/redirect.h"

/* Adds hooks for the C++ runtime's operators, unless the program has replaced any. */
void operators_redirect(struct redirections *list);

#endif
