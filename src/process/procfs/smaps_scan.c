#include "process/procfs/smaps_scan.h"

#include "base/cleanup.h"
#include "process/procfs/page_scan.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_status.h"

#include <fcntl.h>

enum { LARGEST_GUARD = 1 << 20, USUAL_STACK_SIZE = 8 << 20 };

/* They are present, but not counted as resident. */
static bool has_hugetlb_pages(uint32_t pid)
{
    return status_memory_bytes(pid, "HugetlbPages") > 0;
}

/* Only `no_huge_pages` tells a large stack from a usual one that is joined to a block above it. */
static bool has_doubtful_stack(const struct smaps *smaps)
{
    for (uint32_t i = 1; i < smaps->areas->len; i++) {
        const struct smaps_area *area = smaps_area(smaps, i), *below = area - 1;
        if (!area->inode && area->end - area->start > USUAL_STACK_SIZE &&
            below->end == area->start && !below->readable && !below->inode &&
            below->end - below->start <= LARGEST_GUARD)
            return true;
    }
    return false;
}

static GArray *scan_areas(const struct smaps *smaps, uint32_t pid)
{
    uint64_t end = 0;
    /* [vsyscall] lies among the kernel's addresses. */
    for (uint32_t i = 0; i < smaps->areas->len && smaps_area(smaps, i)->end <= INT64_MAX; i++)
        end = smaps_area(smaps, i)->end;
    CLEANUP(fd_close) int fd = proc_open(pid, "pagemap", O_RDONLY);
    uint64_t start = smaps_area(smaps, 0)->start, kinds = PAGE_KIND_PRESENT | PAGE_KIND_ZERO;
    GArray *runs = page_scan(fd, start, end, kinds | PAGE_KIND_GUARD);
    return runs ? runs : page_scan(fd, start, end, kinds);
}

/* False if there are guard pages, since those mark a stack too. */
static bool share_out(struct smaps *smaps, const GArray *runs)
{
    struct smaps_area *area = (struct smaps_area *)smaps->areas->data;
    const struct smaps_area *end = area + smaps->areas->len;
    for (uint32_t i = 0; i < runs->len; i++) {
        const struct page_run *run = &g_array_index(runs, struct page_run, i);
        if (run->kinds & PAGE_KIND_GUARD)
            return false;
        if (run->kinds & PAGE_KIND_ZERO)
            continue;
        while (area < end && area->end <= run->start)
            area++;
        for (struct smaps_area *met = area; met < end && met->start < run->end; met++)
            met->resident += MIN(met->end, run->end) - MIN(MAX(met->start, run->start), met->end);
    }
    return runs->len > 0;
}

bool smaps_scan_init(struct smaps *smaps, uint32_t pid)
{
    bool suits = smaps_init(smaps, pid) && !has_doubtful_stack(smaps) && !has_hugetlb_pages(pid);
    g_autoptr(GArray) runs = suits ? scan_areas(smaps, pid) : NULL;
    if (runs && share_out(smaps, runs))
        return true;
    smaps_deinit(smaps);
    return false;
}
