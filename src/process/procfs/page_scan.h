/* Lists the runs of a process's pages that are of some kind, with the PAGEMAP_SCAN of Linux 6.7.
 *
 * Unlike reading smaps or pagemap, it looks only at the page tables, and not at the kernel's record
 * of each page, which is a cache miss every time.
 */
#ifndef PROCESS_PROCFS_PAGE_SCAN_H
#define PROCESS_PROCFS_PAGE_SCAN_H

#include <glib.h>
#include <stdint.h>

/* As the kernel numbers them. */
enum page_kind {
    PAGE_KIND_PRESENT = 1 << 3,
    PAGE_KIND_SWAPPED = 1 << 4,
    PAGE_KIND_ZERO = 1 << 5,  /* Present, but the shared page of zeros. */
    PAGE_KIND_GUARD = 1 << 8, /* From Linux 6.15 on. */
};

struct page_run {
    uint64_t start, end, kinds;
};

/* Returns the runs (struct page_run) that are of any of `kinds`, in order, or NULL if the kernel
 * cannot say. `map_fd` is /proc/PID/pagemap, and the bounds are whole pages. */
GArray *page_scan(int map_fd, uint64_t start, uint64_t end, uint64_t kinds);

#endif
