/* Tells of the libraries that musl's loader has mapped, before it runs their constructors. */
#ifndef RECORDER_HOOKS_MUSL_LOADS_H
#define RECORDER_HOOKS_MUSL_LOADS_H

#include <link.h>

/* It is given the first of the new modules, which end the list. It runs under the loader's lock, so
 * it must not call dl_iterate_phdr(). */
typedef void musl_loads_listener(const struct link_map *first);

/* Call at start-up. If the loader cannot be watched, a later load marks the image as unplanned. */
void musl_loads_watch(musl_loads_listener *listener);

#endif
