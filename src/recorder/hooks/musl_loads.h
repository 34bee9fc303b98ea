/* Tells of the libraries that musl's loader has mapped, before it runs their constructors. */
#ifndef RECORDER_HOOKS_MUSL_LOADS_H
#define RECORDER_HOOKS_MUSL_LOADS_H

#include <link.h>
#include <stdbool.h>

/* One thread at a time calls it, maybe under the loader's lock, so it must not call
 * dl_iterate_phdr(). Where the loader cannot be patched, the module `has_run` already. */
typedef void musl_loads_listener(const struct link_map *module, bool has_run);

/* Call at start-up. */
void musl_loads_watch(musl_loads_listener *listener);

#endif
