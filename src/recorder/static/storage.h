/* Makes room for the recorder's thread-local words by enlarging the program's PT_TLS.
 *
 * libc then gives each thread those words at a fixed distance from the thread pointer, as a loader
 * would have. The program's own variables keep their distances.
 */
#ifndef RECORDER_STATIC_STORAGE_H
#define RECORDER_STATIC_STORAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Call before libc starts. Gives the recorder's distance. After a failure nothing has changed. */
bool storage_enlarge(intptr_t *offset);

#endif
