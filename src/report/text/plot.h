/* A small plot of memory over time, from the ticks. */
#ifndef REPORT_TEXT_PLOT_H
#define REPORT_TEXT_PLOT_H

#include "report/text/layout.h"

/* Prints nothing if there are too few ticks to have a shape. */
void plot_print(struct layout *layout);

#endif
