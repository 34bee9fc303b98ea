/* Tells apart things of one name, such as static functions, and pairs them across two profiles.
 *
 * Each has an origin, the path of its file or module. Origins whose paths end most alike are
 * paired. If both profiles have others left, those have moved, and count as one.
 */
#ifndef ANALYSIS_COMPARE_NAMESAKES_H
#define ANALYSIS_COMPARE_NAMESAKES_H

#include <glib.h>

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

struct namesakes {
    GHashTable *by_name, *origins;
};

void namesakes_init(struct namesakes *namesakes);
void namesakes_deinit(struct namesakes *namesakes);

/* Equal names are equal pointers, as are a side's equal origins. Add all before finding any. */
void namesakes_add(struct namesakes *namesakes, const char *name, enum side side,
                   const char *origin);

/* Returns the name, at an address that only this thing and its partner have. */
const char *namesakes_find(struct namesakes *namesakes, const char *name, enum side side,
                           const char *origin);

/* The origin of what namesakes_find() returned, or NULL if its name is enough. */
const char *namesakes_origin(const struct namesakes *namesakes, const char *found);

#endif
