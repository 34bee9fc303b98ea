/* What a scan knows of a process before it looks for roots. */
#ifndef SCAN_ROOTS_SOURCES_H
#define SCAN_ROOTS_SOURCES_H

#include "ledger/python_layout.h"
#include "scan/hold/thread_suspend.h"
#include "scan/roots/pointers.h"

struct root_sources {
    const struct held_process *process;
    const struct held_annotations *annotations;
    const GArray *excused;     /* The starts of the blocks that annotations name. */
    const GArray *threads;     /* struct still_thread */
    const bool *runtime_sites; /* By id: the loader or the allocator made the call. */
    bool has_unknown_blocks;   /* Then all anonymous memory must be taken for a root. */
    struct profile *profile;   /* Keeps the names. */
    const struct ledger_python *python;
    bool has_own_malloc;    /* Then a mapping with blocks in it is an arena, whoever made it. */
    const GArray *mappings; /* struct span, in order: where roots may lie, if no recorder says. */
};

#endif
