/* Says what a report covers, for the outputs that have no headline to do so. */
#ifndef REPORT_SCOPE_H
#define REPORT_SCOPE_H

#include "profile/selection.h"

/* Phrases such as "only the chosen processes", joined by commas, for g_free(). Empty for the whole
 * heap of a whole run. */
char *scope_of_selection(const struct selection *selection);

#endif
