/* Finds the code that answers for a site: the innermost function that is the user's own. */
#ifndef ANALYSIS_STACKS_HEADINGS_H
#define ANALYSIS_STACKS_HEADINGS_H

#include "analysis/stacks/claims.h"
#include "base/prefetcher.h"

struct heading {
    const struct place *place;
    struct position position; /* No stack if the site has none. */
    const char *via;          /* The outermost wrapper that was passed, or NULL. */
    bool own;                 /* Otherwise the stack has no code of the user's at all. */
    /* The stack runs a script. It is "own" if any function heads it, even a package's. */
    bool scripted;
    bool loading;   /* It is an import, or the interpreter's start. */
    bool vague_via; /* An import that has not yet come to its module. */
};

struct headings {
    const struct profile *profile;
    struct places *places;
    struct claims claims;
    /* By stack id. */
    struct stack_id *outermost_hidden; /* Where its run of hidden frames ends, once known. */
    struct stack_id *outermost_chosen; /* Its outermost frame with a wrapper of the user's. */
};

void headings_init(struct headings *headings, const struct profile *profile, struct places *places,
                   bool has_chosen_wrappers);
void headings_deinit(struct headings *headings);

struct heading headings_find(struct headings *headings, const struct site *site);

/* For a loop over a profile's sites, which would otherwise wait for each one's stack in turn. */
PREFETCHER headings_look_ahead(const struct headings *headings, struct site_id id)
{
    enum { SITES_AHEAD = 32 };
    const struct profile *profile = headings->profile;
    uint32_t last = profile->sites->len - 1;
    const struct site *far =
        profile_site(profile, (struct site_id){MIN(id.index + 2 * SITES_AHEAD, last)});
    __builtin_prefetch(far);
    __builtin_prefetch(&far->account.peak);
    struct stack_id stack =
        profile_site(profile, (struct site_id){MIN(id.index + SITES_AHEAD, last)})->stack;
    __builtin_prefetch(profile_stack(profile, stack));
    if (headings->claims.by_stack)
        __builtin_prefetch(&headings->claims.by_stack[stack.index].via + 1);
}

#endif
