/* Reads the ledger while the kernel frees the memory of the last process, before a wait can return.
 *
 * Its accounts are final by then. That it is the last, and how it ends, are guesses: the profile
 * is used only if they come true.
 */
#ifndef SUPERVISOR_HEAD_START_H
#define SUPERVISOR_HEAD_START_H

#include "supervisor/watcher.h"

/* Starts zeroed. */
struct head_start {
    uint32_t pid;
    uint64_t look_until_ns;
    int wait_status;
    uint32_t image_count; /* Zero unless the profile has been read. */
    struct profile profile;
    GBytes *packed_stacks; /* If there was time. They stay when the profile is taken. */
};

/* For a process that has said that it is exiting. */
void head_start_expect(struct head_start *start, const struct watcher *watcher, uint32_t pid);

/* How long the caller may sleep before it calls the next function again. */
uint64_t head_start_patience_ns(const struct head_start *start, const struct watcher *watcher);

/* Whether it is time to read. It says so at most once. */
bool head_start_is_due(struct head_start *start, const struct watcher *watcher);
void head_start_read(struct head_start *start, const struct watcher *watcher);

/* Call for every process that is waited for. */
void head_start_note_death(struct head_start *start, uint32_t pid, int wait_status);
void head_start_drop(struct head_start *start);

/* Once every process has ended: replaces an empty profile, or returns false. */
bool head_start_take(struct head_start *start, const struct watcher *watcher,
                     struct profile *profile);

#endif
