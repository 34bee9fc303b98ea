/* The entry points of jemalloc, tcmalloc and mimalloc that do not pass through malloc or free. */
#ifndef RECORDER_HOOKS_EXTENSIONS_H
#define RECORDER_HOOKS_EXTENSIONS_H

#include "ledger/hold_layout.h"
#include "recorder/loader/redirect.h"
#include "recorder/support/compiler.h"

/* The library of each known allocator, or NULL, after extensions_redirect(). */
extern INTERNAL const struct link_map *extensions_libraries[HOLD_KNOWN_ALLOCATORS];

/* Adds hooks for those that the loaded allocators have. */
void extensions_redirect(struct redirections *list);

#endif
