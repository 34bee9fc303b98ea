/* The paths by which reachable blocks are held, as text. */
#ifndef REPORT_TEXT_HOLDERS_H
#define REPORT_TEXT_HOLDERS_H

#include "report/text/layout.h"

/* Under an entry of a list: the paths that hold most of its blocks. */
void holder_text_print(struct page *page, const struct ranking *ranking, size_t index);

/* The roots that retain most, as a list. */
void holder_text_print_roots(struct page *page, const char *title);

/* "cache_put cache.c:54", for g_free(). */
char *holder_text_site(struct page *page, struct site_id site);

#endif
