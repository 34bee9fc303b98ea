/* A group's histograms, as the JSON report and the page have them. */
#ifndef REPORT_JSON_HISTOGRAMS_H
#define REPORT_JSON_HISTOGRAMS_H

#include "profile/histogram.h"

#include <jansson.h>

/* Leaves out those that are empty, and returns NULL if all are. */
json_t *json_histograms(const struct histograms *histograms);

#endif
