/* Does ahead of sealing, on a thread of its own, what can be done while the program runs: it looks
 * up the ledger's frames, makes its next pages and warms the heap. Without a thread, nothing but
 * time is lost. */
#ifndef SUPERVISOR_TIMELINE_PREFETCH_H
#define SUPERVISOR_TIMELINE_PREFETCH_H

#include "symbols/symbolizer.h"

struct prefetch;

/* The symbolizer is the thread's until prefetch_destroy(). Returns NULL if there can be no thread,
 * which the other functions accept. */
struct prefetch *prefetch_create(int ledger_fd, struct symbolizer *symbolizer);

/* Asks for one last pass, at once. Asking again does nothing. */
void prefetch_finish(struct prefetch *prefetch);

/* Waits for that pass. */
void prefetch_destroy(struct prefetch *prefetch, bool show_progress);

#endif
