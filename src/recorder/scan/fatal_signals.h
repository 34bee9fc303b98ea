/* Under --leaks, has the signals that stop a server wait for a scan before they kill it.
 *
 * The recorder's handler stands in for the default action, and libc's calls show the program its
 * own dispositions.
 */
#ifndef RECORDER_SCAN_FATAL_SIGNALS_H
#define RECORDER_SCAN_FATAL_SIGNALS_H

#include "recorder/loader/redirect.h"

/* Call the first, apply the list, and then call the second. */
void fatal_signals_redirect(struct redirections *list);
void fatal_signals_catch(void);

#endif
