/* The tree of processes in a text report. */
#ifndef REPORT_TEXT_PROCESS_LIST_H
#define REPORT_TEXT_PROCESS_LIST_H

#include "report/text/layout.h"

/* Prints nothing for a single process. */
void process_list_print(struct layout *layout, size_t most_rows);

#endif
