/* The page's processes and threads. */
#ifndef REPORT_HTML_PROCESSES_H
#define REPORT_HTML_PROCESSES_H

#include "profile/totals.h"

#include <jansson.h>

/* The rows of the text report's tree, each with the processes that count in it. */
json_t *html_process_tree(const struct selection *selection, const struct totals *totals);

/* Each process's threads by name, with what they had at that process's own peak. */
json_t *html_threads(const struct selection *selection);

/* Returns the selected pids, each once, largest peak first. */
GArray *html_pids(const struct selection *selection, const struct totals *totals);

#endif
