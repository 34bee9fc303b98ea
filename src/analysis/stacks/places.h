/* Turns frames into what a report shows of them. What looks the same is one place.
 *
 * A frame is examined when it is first asked for, and once, so the cost follows what is shown.
 * Places last as long as their table, which the profile must outlive.
 */
#ifndef ANALYSIS_STACKS_PLACES_H
#define ANALYSIS_STACKS_PLACES_H

#include "analysis/stacks/owners.h"
#include "analysis/stacks/roles.h"
#include "profile/profile.h"

enum detail {
    DETAIL_BRIEF,  /* Short names. Wrappers and start-up code have roles, and scripts owners. */
    DETAIL_NATIVE, /* As brief, but a script's frames are like any others. */
    DETAIL_FULL,   /* Whole names. Everything is the user's own code. */
    DETAIL_NAMES,  /* As full, but without files, lines or modules, and with "," for ";". */
};

static inline bool detail_is_short(enum detail detail)
{
    return detail <= DETAIL_NATIVE;
}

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
    enum owner owner;
    const char *package;
};

/* Innermost first, and at least one. */
struct steps {
    uint32_t count;
    struct step at[];
};

/* A step of a stack's innermost frame. */
struct position {
    struct stack_id stack;
    uint32_t step;
};

struct places;

/* `wrappers` is NULL, or NULL-terminated patterns that outlive the table. */
struct places *places_create(const struct profile *profile, enum detail detail,
                             char *const *wrappers);
void places_destroy(struct places *places);

/* Whether the steps' owners matter. */
bool places_have_scripts(const struct places *places);

const struct steps *places_of_frame(struct places *places, struct frame_id id);

/* Finds or adds a place. Its name is NULL or another place's. */
const struct place *places_intern(struct places *places, struct place place);

/* A place that is only a name. */
const struct place *places_named(struct places *places, const char *name);

#endif
