/* Runs `top` on the terminal, and gives the terminal back as it was. */
#ifndef TOP_SESSION_H
#define TOP_SESSION_H

#include "top/feed.h"

/* `process` is the id to show first, or zero for all. Readings are `interval_ns` apart, or further
 * if they would otherwise take more than a small part of a core. */
bool session_run(struct feed *feed, uint32_t process, uint64_t interval_ns, struct error *error);

#endif
