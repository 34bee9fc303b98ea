/* Says why a process cannot be attached to, and what to do about it. */
#ifndef PROCESS_INJECT_REFUSAL_H
#define PROCESS_INJECT_REFUSAL_H

#include "base/error.h"

#include <stdint.h>

/* Fails if /proc shows that attaching would not work, or would harm the process. */
bool refusal_foresee(uint32_t pid, struct error *error);

/* Explains the errno with which the kernel refused. Returns false. */
bool refusal_explain(uint32_t pid, int cause, struct error *error);

/* The same for a process that is only to be held and read, which may be stopped or in a sandbox.
 * `tid` is the thread that was refused. */
bool refusal_foresee_reading(uint32_t pid, struct error *error);
bool refusal_explain_reading(uint32_t pid, uint32_t tid, int cause, struct error *error);

#endif
