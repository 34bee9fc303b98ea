/* Lists the live blocks from the shadow, for heaptrace. The ledger is reached through its mapping,
 * so it needs neither a name nor a descriptor. */
#include "ledger/census_layout.h"
#include "recorder/accounting/shadow.h"
#include "recorder/api/tool.h"
#include "recorder/hooks/next.h"
#include "recorder/lifecycle/control.h"
#include "recorder/lifecycle/process.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <errno.h>

struct census {
    uint32_t site_base;
    const void *const *spared;
    size_t spared_count;
    struct census_block *blocks;
    size_t count, capacity;
};

/* The blocks that were live when the census began, by address. */
static struct map older_blocks;

static uint64_t fingerprint(struct shadow_block block)
{
    return block.size << 32 | block.site << 1 | 1;
}

static bool remember_block(uintptr_t address, struct shadow_block block, void *unused)
{
    (void)unused;
    return map_put(&older_blocks, address, fingerprint(block));
}

EXPORT int hl_recorder_begin_census(void)
{
    return shadow_visit(remember_block, NULL) ? 0 : ENOMEM;
}

static bool list_block(uintptr_t address, struct shadow_block block, void *context)
{
    struct census *census = context;
    uint32_t site = block.site;
    if (site <= census->site_base || map_get(&older_blocks, address) == fingerprint(block))
        return true;
    for (size_t i = 0; i < census->spared_count; i++)
        if ((uintptr_t)census->spared[i] == address)
            return true;
    if (!memory_reserve(&census->blocks, &census->capacity, census->count + 1,
                        sizeof *census->blocks))
        return false;
    census->blocks[census->count++] = (struct census_block){address, site - census->site_base};
    return true;
}

/* Returns an errno value, or zero. */
static int write_census(int fd, const struct ledger_header *header, const struct process *process,
                        const struct census *census)
{
    uint64_t size = LEDGER_FIRST_CHUNK + header->claimed;
    size = size < header->capacity ? size : header->capacity;
    long ledger = os_call(mremap, header, 0, size, MREMAP_MAYMOVE);
    if (os_failed(ledger))
        return (int)-ledger;
    struct census_trailer trailer = {
        .image = process ? process->image.offset : 0,
        .first_block = size,
        .block_count = census->count,
        .calls = {(uintptr_t)next.malloc, (uintptr_t)next.calloc, (uintptr_t)next.realloc,
                  (uintptr_t)next.reallocarray, (uintptr_t)next.posix_memalign,
                  (uintptr_t)next.aligned_alloc, (uintptr_t)next.memalign, (uintptr_t)next.valloc,
                  (uintptr_t)next.pvalloc}};
    size_t blocks_size = census->count * sizeof *census->blocks;
    int error = os_write(fd, (const void *)ledger, size, OS_AT_POSITION);
    error = error ? error : os_write(fd, census->blocks, blocks_size, OS_AT_POSITION);
    error = error ? error : os_write(fd, &trailer, sizeof trailer, OS_AT_POSITION);
    os_call(munmap, ledger, size);
    return error;
}

EXPORT int hl_recorder_hand_over_census(const char *program, const void *const *spared,
                                        size_t spared_count)
{
    const struct ledger_header *header = active_ledger;
    if (!header || !fork_page || fork_page->declined)
        return ESRCH;
    int fd = (int)os_call(memfd_create, "census", MFD_CLOEXEC);
    if (fd < 0)
        return -fd;
    const struct process *process = process_current();
    struct census census = {process ? process->site_base : SHADOW_MAX_SITE, spared,
                            .spared_count = spared_count};
    /* The blocks first, so that the copy of the ledger has all their sites. */
    int error =
        shadow_visit(list_block, &census) ? write_census(fd, header, process, &census) : ENOMEM;
    memory_destroy(census.blocks, census.capacity * sizeof *census.blocks);
    error = error ? error : tool_run((const char *[]){program, NULL}, fd);
    os_call(close, fd);
    return error;
}
