/* Says in plain words, with the remedy, what a ledger could not record. */
#ifndef FORMATS_LEDGER_NOTES_H
#define FORMATS_LEDGER_NOTES_H

#include "formats/ledger/processes.h"

#define LEDGER_CUT_NOTE                                                                            \
    "There were more stacks than a recording keeps, so the later ones have only their innermost "  \
    "frames, under " CUT_MARKER                                                                    \
    ". Totals are exact, but filters and suppressions cannot match the frames that are gone. "     \
    "Record less at a time for whole stacks."

#define OTHER_THREADS "[other threads]"

/* Losses, damage, and what kind of program it is. */
void ledger_note_image(struct profile *profile, const struct ledger_entry *entry);

/* Processes and programs that got no image. `killed` says that the run was cut off at the end of
 * the profile's duration. */
void ledger_note_missing(struct profile *profile, const struct ledger_file *file,
                         const struct ledger_header *header, const GArray *entries, bool killed);

/* For a program whose end no supervisor saw. `ran_on` says that it is known to have gone on. */
void ledger_note_unwatched(struct profile *profile, uint64_t watched_ns, bool ran_on);

#endif
