/* A whole ledger, with what its supervisor saw, as a profile. */
#ifndef FORMATS_LEDGER_PROFILE_H
#define FORMATS_LEDGER_PROFILE_H

#include "base/error.h"
#include "formats/folder/history_file.h"
#include "formats/folder/pages_file.h"
#include "formats/folder/run_status.h"
#include "profile/profile.h"

struct ledger_source {
    int fd;
    const char *name; /* For messages. */
    const struct run_status *status;
    const GArray *timeline;
    const struct history_file *history; /* Or NULL. */
    const struct pages_file *pages;     /* Likewise. */
    bool keeps_to_one_core;
    bool keeps_to_status;      /* Images that the status lacks are left out. */
    uint64_t largest_resident; /* The kernel's figure for all processes, or zero if unknown. */
    bool abandoned;            /* Its supervisor has gone. */
};

/* Fills an initialised, empty profile, which may end up with no process. It fails only if the
 * header is unusable: other damage becomes a note. */
bool ledger_read_profile(struct profile *profile, const struct ledger_source *source,
                         struct error *error);

#endif
