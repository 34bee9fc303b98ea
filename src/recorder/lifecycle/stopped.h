/* Frees the state of past attaches, as soon as no thread can be using it.
 *
 * A thread lets go of its own at its first call under a later attach, or when it ends. So beyond
 * the latest few attaches, each thread keeps at most one's state. One thread at a time calls in.
 */
#ifndef RECORDER_LIFECYCLE_STOPPED_H
#define RECORDER_LIFECYCLE_STOPPED_H

#include "recorder/lifecycle/process.h"

/* Takes over what process_stop() has returned. */
void stopped_add(struct process *process);

#endif
