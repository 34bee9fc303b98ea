/* The forms of operator new and operator delete, by their mangled names. */
#ifndef RECORDER_HOOKS_OPERATORS_H
#define RECORDER_HOOKS_OPERATORS_H

#include "recorder/loader/redirect.h"

/* X(name, enum ledger_call, whether the second argument is an alignment) */
#define NEW_OPERATORS(X)                                                                           \
    X(_Znwm, NEW, false)                                                                           \
    X(_ZnwmRKSt9nothrow_t, NEW, false)                                                             \
    X(_ZnwmSt11align_val_t, NEW, true)                                                             \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, NEW, true)                                               \
    X(_Znam, NEW_ARRAY, false)                                                                     \
    X(_ZnamRKSt9nothrow_t, NEW_ARRAY, false)                                                       \
    X(_ZnamSt11align_val_t, NEW_ARRAY, true)                                                       \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, NEW_ARRAY, true)

#define DELETE_OPERATORS(X)                                                                        \
    X(_ZdlPv)                                                                                      \
    X(_ZdlPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPv)                                                                                      \
    X(_ZdaPvm)                                                                                     \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

/* Adds hooks for the C++ runtime's operators, unless the program has replaced any. */
void operators_redirect(struct redirections *list);

#endif
