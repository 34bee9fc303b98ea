/* The entry points of jemalloc, tcmalloc and mimalloc that do not pass through malloc or free. */
#ifndef RECORDER_HOOKS_EXTENSIONS_H
#define RECORDER_HOOKS_EXTENSIONS_H

#include "recorder/loader/redirect.h"

/* Adds hooks for those that the loaded allocators have. */
void extensions_redirect(struct redirections *list);

#endif
