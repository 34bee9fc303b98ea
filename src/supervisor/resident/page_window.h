/* Answers many small questions about which pages are present, with few system calls. */
#ifndef SUPERVISOR_RESIDENT_PAGE_WINDOW_H
#define SUPERVISOR_RESIDENT_PAGE_WINDOW_H

#include "process/procfs/address_space.h"

enum { PAGES_IN_WINDOW = 1024 };

/* The caller sets the first three. */
struct page_window {
    const struct address_space *space;
    uint64_t size;         /* Of a page. */
    uint64_t windows_left; /* Bounds the work on vast, empty ranges. Then all pages seem present. */
    uint64_t first, count; /* The pages that `present` is about. */
    bool present[PAGES_IN_WINDOW];
};

/* Returns the start of the first page from `start` on that is present, or that is not; or `end`. */
uint64_t page_window_find(struct page_window *pages, uint64_t start, uint64_t end, bool present);

uint64_t page_window_present_bytes(struct page_window *pages, uint64_t start, uint64_t end);

#endif
