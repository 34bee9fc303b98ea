/* The exported functions that record a process into which the library was loaded late. */
#ifndef RECORDER_CONTROL_H
#define RECORDER_CONTROL_H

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

#endif
