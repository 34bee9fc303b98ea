/* Stacks as a report shows them, in one tree of places: stacks that look the same are one path.
 *
 * With brief places, recursion is collapsed, and wrappers, start-up code and the nameless helpers
 * of a named function are left out. A stack is converted when it is first asked for, and once.
 */
#ifndef ANALYSIS_STACKS_PATHS_H
#define ANALYSIS_STACKS_PATHS_H

#include "analysis/stacks/headings.h"

/* Zero is the empty path. A caller has a smaller id than its callee. */
struct path_id {
    uint32_t index;
};

struct path {
    const struct place *place;
    struct path_id caller, first_callee;
};

struct paths {
    const struct profile *profile;
    enum detail detail;
    struct places *places;
    struct headings headings;
    GArray *table;
    GArray *functions; /* By path, where recursion is collapsed; or NULL. */
    GHashTable *later_callees;
    uint32_t *by_stack; /* A path's index plus one, once known. */
    GArray *pending;
};

/* See places_create() for `wrappers`. */
void paths_init(struct paths *paths, const struct profile *profile, enum detail detail,
                char *const *wrappers);
void paths_deinit(struct paths *paths);

/* The path from the root down to the heading. It is never empty. */
struct path_id paths_find(struct paths *paths, const struct heading *heading);

/* Finds or adds a path that goes on from `caller`, or starts, at a place that no stack has there.
 */
struct path_id paths_callee(struct paths *paths, struct path_id caller, const struct place *place);

/* For a GHashTable whose keys are two ids in one pointer. */
guint paths_hash_ids(gconstpointer key);

/* The pointer lasts until the next paths_find(). */
static inline struct path *paths_get(const struct paths *paths, struct path_id id)
{
    return &g_array_index(paths->table, struct path, id.index);
}

#endif
