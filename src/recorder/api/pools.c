#include "recorder/api/pools.h"

#include "heapledger.h"
#include "recorder/accounting/account.h"
#include "recorder/accounting/attribution.h"
#include "recorder/accounting/blocks.h"

#include <string.h>

static _Atomic uint64_t *pooled_peak(const struct process *process)
{
    return &process->image.shared->peak[LEDGER_POOLED];
}

static bool take_next(struct process *process, uintptr_t pool, struct range window,
                      struct range_cut *taken)
{
    if (!process_lock(process))
        return false;
    struct pools *pools = &process->pools;
    pools->blocks.root = map_get(&pools->roots, pool);
    bool found = ranges_take(&pools->blocks, window, taken);
    if (found)
        map_slot(&pools->roots, pool)->value = pools->blocks.root;
    process_unlock();
    return found;
}

static void release(struct thread *thread, uintptr_t pool, struct range window)
{
    struct process *process = thread->process;
    for (struct range_cut block; take_next(process, pool, window, &block);) {
        uint64_t size = block.range.end - block.range.start;
        struct ledger_account *account = attribution_account(thread, block.site);
        if (account != thread->unattributed)
            account_change(account, pooled_peak(process), &account->freed, 1, size);
        process->pools.live_bytes -= (int64_t)size;
    }
}

static bool remember(struct process *process, uintptr_t pool, struct range block, uint32_t site)
{
    if (!process_lock(process))
        return false;
    struct pools *pools = &process->pools;
    pools->blocks.root = map_get(&pools->roots, pool);
    bool inserted = map_make_room(&pools->roots) && ranges_insert(&pools->blocks, block, site, 0) &&
                    map_put(&pools->roots, pool, pools->blocks.root);
    process_unlock();
    if (!inserted)
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    return inserted;
}

static unsigned call_of(struct process *process, const char *name)
{
    size_t length = strnlen(name, LEDGER_MAX_LABEL);
    uint64_t key = hash_bytes(0, name, length) | 1;
    if (!process_lock(process))
        return LEDGER_FIRST_POOL_CALL;
    struct map *ids = &process->pools.name_ids;
    uint32_t id = map_get(ids, key);
    if (!id && ids->count < LEDGER_MAX_POOL_NAMES) {
        struct ledger_bytes text = image_add_bytes(&process->image, name, length);
        id = image_intern(&process->image, ids, key, LEDGER_POOL_NAMES, &text);
    }
    process_unlock();
    return LEDGER_FIRST_POOL_CALL + id;
}

static void book(struct thread *thread, const struct heapledger_pool *pool, struct range block,
                 struct position caller)
{
    struct process *process = thread->process;
    const char *name = pool->name && *pool->name ? pool->name : "[unnamed pool]";
    struct attribution attribution =
        attribution_find(thread, call_of(process, name), caller.pc, caller.sp, caller.fp);
    struct ledger_account *account = attribution.account;
    if (account == thread->unattributed ||
        !remember(process, (uintptr_t)pool, block, attribution.site))
        return;
    int64_t size = (int64_t)(block.end - block.start);
    account_change(account, pooled_peak(process), &account->allocated, 1, size);
    peak_raise(pooled_peak(process), atomic_fetch_add(&process->pools.live_bytes, size) + size);
}

void pools_allocated(const struct heapledger_pool *pool, const void *block, size_t size)
{
    struct range range = {(uintptr_t)block, (uintptr_t)block + size};
    struct thread *thread = pool && block && range.start < range.end ? thread_enter() : NULL;
    if (!thread)
        return;
    release(thread, (uintptr_t)pool, range);
    if (!image_is_paused(thread->image))
        book(thread, pool, range, (struct position){CALLER});
    thread_leave(thread);
}

/* Freeing what it inherited must not cost a forked child an image. */
static void free_within(const struct heapledger_pool *pool, struct range window)
{
    struct thread *thread = pool && process_current() ? thread_enter() : NULL;
    if (thread) {
        release(thread, (uintptr_t)pool, window);
        thread_leave(thread);
    }
}

void pools_freed(const struct heapledger_pool *pool, const void *block)
{
    free_within(pool, (struct range){(uintptr_t)block, (uintptr_t)block + 1});
}

void pools_all_freed(const struct heapledger_pool *pool)
{
    free_within(pool, (struct range){0, UINTPTR_MAX});
}
