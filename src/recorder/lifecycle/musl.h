/* The recorder in a program that uses musl, where it records nothing: every hook passes its call
 * on, and the ledger is told of the program. The variables stay, for descendants that use glibc.
 */
#ifndef RECORDER_LIFECYCLE_MUSL_H
#define RECORDER_LIFECYCLE_MUSL_H

#include <stdbool.h>

bool musl_is_in_use(void);

/* In place of next_bind(). */
void musl_bind(void);

/* Adds an image without accounts, if the environment asks for a recording. */
void musl_announce(void);

#endif
