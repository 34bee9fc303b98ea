/* Arranges the selected processes as the rows of a tree that stays short however many there are. */
#ifndef ANALYSIS_PROCESS_TREE_H
#define ANALYSIS_PROCESS_TREE_H

#include "profile/totals.h"

/* One process, or many siblings that ran the same program. */
struct process_row {
    struct process_id largest;
    struct process_id launcher; /* The first program that counts here and has no row, if any. */
    struct process_id casualty; /* The largest of those that were killed, if any. */
    uint32_t id;                /* From 1, in no order. */
    uint32_t count, killed, depth;
    uint64_t peak, allocations;
    uint64_t open_levels; /* Bit N: a later row at depth N hangs from an ancestor of this one. */
};

/* Returns at most `most_rows` rows, depth first. The branches that hold the largest peaks come
 * first and are the ones kept. A fork or a launcher that only went on to exec counts in the
 * row of its last program. `row_ids`, unless NULL, gets each process's row, by its id. */
GArray *process_tree_rows(const struct selection *selection, const struct totals *totals,
                          size_t most_rows, uint32_t *processes_left_out, uint32_t *row_ids);

#endif
