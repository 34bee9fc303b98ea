/* The life of a recording of a process that was already running: hook, tick, unhook and seal.
 *
 * The calls come in the order below, once each. From attachment_begin() on, the signals that ask
 * for an end are blocked, so that they never leave the process hooked.
 */
#ifndef SUPERVISOR_ATTACH_ATTACHMENT_H
#define SUPERVISOR_ATTACH_ATTACHMENT_H

#include "supervisor/attach/hooking.h"
#include "supervisor/mode.h"
#include "supervisor/timeline/watcher.h"

struct attachment_options {
    uint32_t pid;
    uint64_t duration_ns;   /* UINT64_MAX for as long as it takes. */
    const char *output;     /* NULL for PROGRAM.PID.heap. */
    const char *ledger_dir; /* NULL to choose. */
    struct hooking_options hooking;
    struct recording_mode mode;
    struct symbolizer_options symbols;
};

struct attachment {
    const struct attachment_options *options;
    struct symbolizer_options symbols;
    struct output output;
    struct target_paths paths;
    struct workspace workspace;
    struct watcher watcher;
    struct snapshot_timer series;
    char *program;     /* A path to the open executable. */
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
