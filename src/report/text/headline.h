/* The top of a text report: how the program ended, the totals, and what the reader must know. */
#ifndef REPORT_TEXT_HEADLINE_H
#define REPORT_TEXT_HEADLINE_H

#include "report/text/layout.h"

/* `prefix` starts the first line. */
void headline_print(struct layout *layout, const char *prefix);

/* Its lines on the --filter patterns, and on what a stretch cannot know. */
void headline_print_limits(struct layout *layout);

/* Whether the program's own mappings are large enough, beside its heap, to be worth a mention. */
bool headline_mappings_matter(const struct layout *layout);

/* "exited with status 1", "was killed by SIGKILL", "is still running" */
struct figure headline_ending(const struct process *process);

/* The words between that and the duration, which is too low if nobody saw the end. */
const char *headline_after(const struct profile *profile);

/* Whether the recording was taken while its program still ran. */
bool headline_is_running(const struct profile *profile);

#endif
