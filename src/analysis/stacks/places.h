/* Turns frames into what a report shows of them. What looks the same is one place.
 *
 * A frame is examined when it is first asked for, and once, so the cost follows what is shown.
 * Places last as long as their table, which the profile must outlive.
 */
#ifndef ANALYSIS_STACKS_PLACES_H
#define ANALYSIS_STACKS_PLACES_H

#include "analysis/stacks/roles.h"
#include "profile/profile.h"

enum detail {
    DETAIL_BRIEF, /* Short names. Wrappers and start-up code have their roles. */
    DETAIL_FULL,  /* Whole names. Everything is the user's own code. */
    DETAIL_NAMES, /* As full, but without files, lines or modules, and with "," for ";". */
};

/* Equal names are equal pointers. */
struct place {
    const char *name, *file;
    uint32_t line;
    struct module_id module;
    bool nameless;  /* The name is a module and an offset. */
    uint32_t index; /* Dense, from 1, in order of creation. */
};

/* One function of a frame: there are several where calls were inlined. */
struct step {
    const struct place *place;
    uint32_t function; /* Equal for all the steps in functions of one name. */
    enum role role;
    bool chosen_wrapper; /* The user's patterns name it. */
};

/* Innermost first, and at least one. */
struct steps {
    uint32_t count;
    struct step at[];
};

struct places;

/* `wrappers` is NULL, or NULL-terminated patterns that outlive the table. */
struct places *places_create(const struct profile *profile, enum detail detail,
                             char *const *wrappers);
void places_destroy(struct places *places);

const struct steps *places_of_frame(struct places *places, struct frame_id id);

/* Finds or adds a place. Its name is NULL or another place's. */
const struct place *places_intern(struct places *places, struct place place);

/* A place that is only a name. */
const struct place *places_named(struct places *places, const char *name);

#endif
