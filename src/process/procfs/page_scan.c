#include "process/procfs/page_scan.h"

#include <sys/ioctl.h>

/* struct pm_scan_arg, which older headers lack. */
struct request {
    uint64_t size, flags;
    uint64_t start, end, reached;
    uint64_t runs, most_runs, most_pages;
    uint64_t inverted, all_of, any_of, reported;
};

#define REQUEST_SCAN _IOWR('f', 16, struct request)

/* The program's own calls of mmap wait while a request is served. */
enum { RUNS_IN_REQUEST = 256, PAGES_IN_REQUEST = 4096 };

GArray *page_scan(int map_fd, uint64_t start, uint64_t end, uint64_t kinds)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    while (start < end) {
        struct page_run runs[RUNS_IN_REQUEST];
        struct request request = {.size = sizeof request,
                                  .start = start,
                                  .end = end,
                                  .runs = (uintptr_t)runs,
                                  .most_runs = RUNS_IN_REQUEST,
                                  .most_pages = PAGES_IN_REQUEST,
                                  .any_of = kinds,
                                  .reported = kinds};
        int count = ioctl(map_fd, REQUEST_SCAN, &request);
        if (count < 0 || request.reached <= start)
            return NULL;
        g_array_append_vals(all, runs, count);
        start = request.reached;
    }
    return g_steal_pointer(&all);
}
