/* The top of a text report: how the program ended, the totals, and what the reader must know. */
#ifndef REPORT_TEXT_HEADLINE_H
#define REPORT_TEXT_HEADLINE_H

#include "report/text/layout.h"

/* `prefix` starts the first line. */
void headline_print(struct layout *layout, const char *prefix);

/* "exited with status 1", "was killed by SIGKILL", "is still running" */
struct figure headline_ending(const struct process *process);

/* The words between that and the duration, which is too low if nobody saw the end. */
const char *headline_after(const struct profile *profile);

#endif
