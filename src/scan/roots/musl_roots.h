/* The roots that musl keeps where no hook sees. Under glibc both functions do nothing. */
#ifndef SCAN_ROOTS_MUSL_ROOTS_H
#define SCAN_ROOTS_MUSL_ROOTS_H

#include "scan/roots/sources.h"

/* musl takes blocks for itself past malloc: the TLS of libraries that were loaded late, and the
 * arguments of exit handlers, among others. Links those that its variables lead to. */
void musl_roots_link_inner_blocks(struct pointers *pointers, const struct root_sources *sources);

/* Links what threads have returned that are yet to be joined. */
void musl_roots_link_unjoined(struct pointers *pointers, const struct root_sources *sources);

#endif
