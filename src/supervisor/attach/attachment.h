/* Hooks a process that is already running, drives its recording, and unhooks it.
 *
 * The calls come in the order below, once each. From attachment_begin() on, the signals that ask
 * for an end are blocked, so that they never leave the process hooked.
 */
#ifndef SUPERVISOR_ATTACH_ATTACHMENT_H
#define SUPERVISOR_ATTACH_ATTACHMENT_H

#include "supervisor/attach/hooking.h"
#include "supervisor/recording.h"

struct attachment_options {
    uint32_t pid;
    uint64_t duration_ns; /* UINT64_MAX for as long as it takes. */
    struct hooking_options hooking;
    struct recording_options recording;
};

struct attachment {
    const struct attachment_options *options;
    struct target_paths paths;
    struct recording recording;
    int memory_fd;     /* Tells when the program has gone, even by exec. */
    bool was_replaced; /* It went by exec. */
    uint64_t pause_ns; /* That of hooking. */
};

/* After a failure nothing is left on disk, and no other call is due. */
bool attachment_begin(struct attachment *attachment, const struct attachment_options *options,
                      struct error *error);

/* Returns when the time is up, a signal asks for an end, or the program has ended. */
void attachment_wait(struct attachment *attachment);

/* If it fails the process stays hooked, but paused. The rest can be done all the same. */
bool attachment_unhook(struct attachment *attachment, struct error *error);

/* Fills an initialised, empty profile, saves it and removes the folder. If the profile cannot be
 * saved, the folder stays. */
bool attachment_seal(struct attachment *attachment, struct profile *profile, struct error *error);

#endif
