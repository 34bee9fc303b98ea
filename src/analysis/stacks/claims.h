/* Finds who answers for a stack that runs a script, going from its root to its leaf.
 *
 * The user's code outranks an installed package's, that the standard library's, and that a native
 * host's. The innermost step of the highest rank heads the stack, and its callers of that rank are
 * its path. Of what it calls, only the first library function is kept, as its "via".
 */
#ifndef ANALYSIS_STACKS_CLAIMS_H
#define ANALYSIS_STACKS_CLAIMS_H

#include "analysis/stacks/places.h"

enum rank { RANK_NONE, RANK_HOST, RANK_STANDARD, RANK_PACKAGE, RANK_USER };

/* What the via names. A later kind replaces an earlier. */
enum via_kind { VIA_NONE, VIA_NATIVE, VIA_SOME_IMPORT, VIA_SCRIPT, VIA_FINAL };

/* There is one for each stack, so it is kept small. */
struct claim {
    struct position head;
    const char *via;
    enum rank rank : 3;
    enum via_kind via_kind : 3;
    bool known : 1;
    bool scripted : 1; /* Otherwise the stack is native, and the rest does not apply. */
    bool head_is_script : 1, importing : 1, starting : 1, ending : 1;
};

struct claims {
    const struct profile *profile;
    struct places *places;
    struct claim *by_stack; /* NULL if the places tell of no scripts. */
    GArray *pending;
};

void claims_init(struct claims *claims, const struct profile *profile, struct places *places);
void claims_deinit(struct claims *claims);

/* NULL for a native stack. */
const struct claim *claims_find(struct claims *claims, struct stack_id stack);

/* The next stack towards the root that belongs in the path of this one, which heads itself. */
struct stack_id claims_caller(struct claims *claims, struct stack_id stack);

#endif
