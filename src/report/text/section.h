/* One ranked list of a text report: its title, its entries and what is left over. */
#ifndef REPORT_TEXT_SECTION_H
#define REPORT_TEXT_SECTION_H

#include "report/text/layout.h"

struct section {
    enum space space;
    enum metric metric;
    enum grouping by;
    /* Past `fewest` entries it goes on, up to `most`, only until most of the total is explained. */
    size_t fewest, most;
    size_t chains; /* Under each entry. */
    bool untitled;
    bool is_steady;               /* These blocks do not grow, even where their sites' leaks do. */
    const char *title;            /* In place of the metric's. */
    const struct amount *amounts; /* By site id: bytes to rank in place of the metric's. */
    void (*print_under_entry)(struct layout *layout, const struct ranking *ranking, size_t index);
};

void section_print(struct layout *layout, const struct section *section);

/* Adds an entry's name, source and wrapper to a row of another list. */
void section_print_heading(struct layout *layout, enum grouping by, const struct entry *entry);

#endif
