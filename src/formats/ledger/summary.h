/* Sums up finished processes, so that any number of them take bounded room.
 *
 * The runs of one program that ended alike become one process, with their stacks. Its peak, pid and
 * command are those of the largest, and its other figures are sums. Leaks, notes and the first bad
 * free stay; histograms, holders, types, marks and histories go. A summary may itself be added.
 */
#ifndef FORMATS_LEDGER_SUMMARY_H
#define FORMATS_LEDGER_SUMMARY_H

#include "formats/ledger/stacks.h"

struct summary {
    struct stack_merger *merger; /* Borrowed, with the profile that is added to. */
    GHashTable *groups;          /* By what their processes have in common. */
    GHashTable *sites, *leaks, *possible_holds, *notes;
    bool is_bounded; /* Past its limits, it cuts new stacks and leaves new programs unnamed. */
};

void summary_init(struct summary *summary, struct stack_merger *merger, bool is_bounded);
void summary_deinit(struct summary *summary);

/* `chosen` is by process id, or NULL for all. */
void summary_add(struct summary *summary, const struct profile *from, const bool *chosen);

#endif
