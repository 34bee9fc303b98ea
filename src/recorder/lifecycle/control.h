/* The exported functions that record a process into which the library was loaded late. */
#ifndef RECORDER_LIFECYCLE_CONTROL_H
#define RECORDER_LIFECYCLE_CONTROL_H

#include <stddef.h>

/* Hooks the allocator and records into OUTPUT.d/ledger, which is created if need be. Returns zero,
 * EBUSY if the process is being recorded already, or EIO if the ledger cannot be used. */
int hl_recorder_attach(const char *output);

/* Stops, unhooks and lets go of the ledger. Returns zero, or ESRCH if nothing was attached. The
 * library stays loaded, since threads may be inside its hooks. */
int hl_recorder_detach(void);

/* Truncates the file and logs every call to it, in the form of glibc's mtrace(). It hooks the
 * allocator if need be, and needs no ledger. Returns zero, EBUSY if a log is open, or the reason
 * why the file cannot be written. The log is also finished at exit, _exit and exec. */
int hl_recorder_open_log(const char *path);

/* Finishes the log. Returns zero, ESRCH if none is open, or EIO if some calls are missing. */
int hl_recorder_close_log(void);

/* Leaves the blocks that are live now out of a later census. Returns zero or ENOMEM. */
int hl_recorder_begin_census(void);

/* Runs `program`, named from the folder above the recorder's, with a census of the recorded blocks
 * but `spared` as its input. Returns zero, ESRCH without a recording, or another errno value. */
int hl_recorder_hand_over_census(const char *program, const void *const *spared,
                                 size_t spared_count);

#endif
