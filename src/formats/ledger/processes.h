/* Turns a ledger's images into a profile's tree of processes: who started whom, and how each
 * ended. */
#ifndef FORMATS_LEDGER_PROCESSES_H
#define FORMATS_LEDGER_PROCESSES_H

#include "formats/folder/run_status.h"
#include "formats/ledger/file.h"
#include "profile/profile.h"

struct ledger_entry {
    struct image image;
    struct image_status status; /* Zeros if no supervisor saw the image. */
    struct process_id process;  /* None if the image is unreadable. */
    bool damaged;
    const char *malloc_refusal; /* Why the executable's own was not patched, if a plan says. */
};

/* Adds a process for each readable image, and sets the profile's command and duration. Returns
 * the images as struct ledger_entry, oldest first. */
GArray *ledger_read_processes(struct profile *profile, struct ledger_file *file,
                              const struct ledger_header *header, const struct run_status *status,
                              bool keeps_to_status);

/* Whether the ledger's pids and times belong to the system that is running now. */
bool ledger_is_of_this_boot(const struct ledger_header *header);

#endif
