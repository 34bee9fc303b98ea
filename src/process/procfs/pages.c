#include "process/procfs/pages.h"

#include "base/cleanup.h"
#include "process/procfs/page_scan.h"
#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)

void pages_open(struct pages *pages, uint32_t pid, uint64_t most_windows)
{
    pages->memory_fd = proc_open(pid, "mem", O_RDONLY);
    pages->map_fd = proc_open(pid, "pagemap", O_RDONLY);
    pages->size = (uint64_t)getpagesize();
    pages->windows_left = most_windows;
    pages->first = pages->count = 0;
}

void pages_close(struct pages *pages)
{
    fd_close(&pages->memory_fd);
    fd_close(&pages->map_fd);
}

bool pages_read(const struct pages *pages, uint64_t address, void *copy, size_t size)
{
    return pread(pages->memory_fd, copy, size, (off_t)address) == (ssize_t)size;
}

static bool scan_window(struct pages *pages, uint64_t first, uint64_t count)
{
    g_autoptr(GArray) runs = page_scan(pages->map_fd, first * pages->size,
                                       (first + count) * pages->size, PAGE_KIND_PRESENT);
    if (!runs)
        return false;
    memset(pages->window, 0, count * sizeof *pages->window);
    for (uint32_t i = 0; i < runs->len; i++) {
        const struct page_run *run = &g_array_index(runs, struct page_run, i);
        for (uint64_t page = run->start / pages->size, end = run->end / pages->size; page < end;
             page++)
            pages->window[page - first] = PAGEMAP_PRESENT;
    }
    pages->first = first;
    pages->count = count;
    return true;
}

static bool load_window(struct pages *pages, uint64_t first, uint64_t wanted)
{
    if (!pages->windows_left)
        return false;
    pages->windows_left--;
    if (scan_window(pages, first, MIN(wanted, PAGES_IN_WINDOW)))
        return true;
    ssize_t size =
        pread(pages->map_fd, pages->window, MIN(wanted, PAGES_IN_WINDOW) * sizeof *pages->window,
              (off_t)(first * sizeof *pages->window));
    pages->first = first;
    pages->count = size > 0 ? (uint64_t)size / sizeof *pages->window : 0;
    return pages->count > 0;
}

uint64_t pages_find(struct pages *pages, uint64_t start, uint64_t end, bool present)
{
    uint64_t last = (end + pages->size - 1) / pages->size;
    for (uint64_t page = start / pages->size; page < last; page++) {
        if (page - pages->first >= pages->count && !load_window(pages, page, last - page))
            return present ? MAX(start, page * pages->size) : end;
        if (((pages->window[page - pages->first] & PAGEMAP_PRESENT) != 0) == present)
            return MAX(start, page * pages->size);
    }
    return end;
}

uint64_t pages_present_bytes(struct pages *pages, uint64_t start, uint64_t end)
{
    uint64_t bytes = 0;
    while ((start = pages_find(pages, start, end, true)) < end) {
        uint64_t absent = pages_find(pages, start, end, false);
        bytes += absent - start;
        start = absent;
    }
    return bytes;
}
