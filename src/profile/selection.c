#include "profile/selection.h"

static bool has_page_census(const struct selection *selection, bool of_pinning)
{
    for (uint32_t i = 1; i < selection->profile->page_censuses->len; i++)
        if (selection_has_process(selection, profile_page_census(selection->profile, i)->process) &&
            (!of_pinning || profile_page_census(selection->profile, i)->knows_pinned))
            return true;
    return false;
}

bool selection_knows(const struct selection *selection, enum evidence needed)
{
    if (selection->window.to_ns)
        return needed <= NEEDS_CALLS;
    switch (needed) {
    case NEEDS_CALLS:
    case NEEDS_ALL_CALLS:
        return !profile_is_inspection(selection->profile);
    case NEEDS_HISTOGRAMS:
        return selection->space == SPACE_HEAP && selection->profile->bars->len > 1;
    case NEEDS_PAGES:
    case NEEDS_PINNING:
        return selection->space == SPACE_HEAP &&
               has_page_census(selection, needed == NEEDS_PINNING);
    case NEEDS_SCAN:
        return selection->profile->scans->len > 1;
    default:
        return true;
    }
}
