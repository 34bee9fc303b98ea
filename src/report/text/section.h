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
};

void section_print(struct layout *layout, const struct section *section);

/* Adds an entry's name, source and wrapper to a row of another list. */
void section_print_heading(struct layout *layout, enum grouping by, const struct entry *entry);
/* For a list of other figures than the page's own. */
struct section_view {
    const struct profile *profile; /* Differs from the page's only in its sites' accounts. */
    const char *title;
    void (*print_under_entry)(struct layout *layout, const struct ranking *ranking, size_t index);
};

void section_print_view(struct layout *layout, const struct section *section,
                        const struct section_view *view);

#endif
