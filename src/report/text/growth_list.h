/* The stacks that keep growing, in a text report and in JSON. */
#ifndef REPORT_TEXT_GROWTH_LIST_H
#define REPORT_TEXT_GROWTH_LIST_H

#include "analysis/growth/growth.h"
#include "report/text/layout.h"

#include <jansson.h>

/* For a first screen: up to `most` entries, and nothing if growth is slight or brief. */
void growth_list_print_notable(struct layout *layout, size_t most);

/* For --growth: every entry up to `most`, or why there is none. */
void growth_list_print(struct layout *layout, enum grouping by, size_t most);

json_t *growth_list_json(const struct report_options *options, struct paths *paths,
                         const struct grower *grower);

/* What became of growth that does not go on, such as "stopped", or NULL. */
const char *growth_list_outcome(const struct trend *trend);

/* "grew in 58 of 60 ticks, 6.60 MiB/s for 1 min, to 398 MiB", for g_free(). */
char *growth_list_pace(const struct profile *profile, const struct trend *trend);

/* "in worker (pid 7), which was killed by SIGKILL", for g_free(). NULL if there is one process. */
char *growth_list_whose(const struct layout *layout, const struct grower *grower);

#endif
