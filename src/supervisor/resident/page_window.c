#include "supervisor/resident/page_window.h"

#include <string.h>

static bool load(struct page_window *pages, uint64_t first, uint64_t wanted)
{
    if (!pages->windows_left)
        return false;
    pages->windows_left--;
    pages->first = first;
    pages->count = MIN(wanted, PAGES_IN_WINDOW);
    g_autoptr(GArray) parts = address_space_pages(
        pages->space, (struct span){first * pages->size, (first + pages->count) * pages->size},
        PAGES_PRESENT);
    memset(pages->present, false, pages->count);
    for (guint i = 0; i < parts->len; i++) {
        struct span part = g_array_index(parts, struct span, i);
        memset(pages->present + (part.start / pages->size - first), true,
               (part.end - part.start) / pages->size);
    }
    return true;
}

uint64_t page_window_find(struct page_window *pages, uint64_t start, uint64_t end, bool present)
{
    uint64_t last = (end + pages->size - 1) / pages->size;
    for (uint64_t page = start / pages->size; page < last; page++) {
        if (page - pages->first >= pages->count && !load(pages, page, last - page))
            return present ? MAX(start, page * pages->size) : end;
        if (pages->present[page - pages->first] == present)
            return MAX(start, page * pages->size);
    }
    return end;
}

uint64_t page_window_present_bytes(struct page_window *pages, uint64_t start, uint64_t end)
{
    uint64_t bytes = 0;
    while ((start = page_window_find(pages, start, end, true)) < end) {
        uint64_t absent = page_window_find(pages, start, end, false);
        bytes += absent - start;
        start = absent;
    }
    return bytes;
}
