/* The paths by which reachable blocks are held, as text. */
#ifndef REPORT_TEXT_HOLDERS_H
#define REPORT_TEXT_HOLDERS_H

#include "report/text/layout.h"

/* Under an entry of a list: the paths that hold most of its blocks. */
void holder_text_print(struct layout *layout, const struct ranking *ranking, size_t index);

/* "held by `cache` (cache.c:9)": the root that holds most of an entry, or NULL. For g_free(). */
char *holder_text_root(struct layout *layout, const struct ranking *ranking, size_t index);

/* The roots that retain most, as a list. */
void holder_text_print_roots(struct layout *layout, const char *title);

/* "cache_put cache.c:54", for g_free(). */
char *holder_text_site(struct layout *layout, struct site_id site);

#endif
