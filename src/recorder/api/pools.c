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

static bool take_next(struct process *process, uint64_t pool, struct range window, uint64_t serial,
                      struct range_cut *taken)
{
    if (!process_lock(process))
        return false;
    struct pools *pools = &process->pools;
    pools->blocks.root = map_get(&pools->roots, pool);
    bool found = ranges_take(&pools->blocks, window, serial, taken);
    if (found)
        map_slot(&pools->roots, pool)->value = pools->blocks.root;
    process_unlock();
    return found;
}

static void post_free(struct thread *thread, const struct range_cut *block, bool takes_back)
{
    struct process *process = thread->process;
    uint64_t size = block->range.end - block->range.start;
    process->pools.live_bytes -= (int64_t)size;
    if (!process_lock(process))
        return;
    struct ledger_account *account = attribution_any_account_locked(thread, block->site);
    if (account != thread->unattributed && takes_back)
        account_change(account, pooled_peak(process), &account->allocated, UINT64_MAX, -size);
    else if (account != thread->unattributed)
        account_change(account, pooled_peak(process), &account->freed, 1, size);
    process_unlock();
}

/* Returns whether it took back any block that came after `serial`. */
static bool vacate(struct thread *thread, uint64_t pool, struct range window, uint64_t serial)
{
    bool took_back = false;
    struct range_cut block;
    while (take_next(thread->process, pool, window, POOLS_ANY_SERIAL, &block)) {
        post_free(thread, &block, block.serial > serial);
        took_back |= block.serial > serial;
    }
    return took_back;
}

static uint64_t owner_of(struct process *process, struct pool pool, uintptr_t block)
{
    if (!pool.family || !process_lock(process))
        return pool.key;
    uint64_t owner = map_get(&process->pools.owners, pool.family ^ block);
    process_unlock();
    return owner ? owner : pool.key;
}

static bool remember(struct process *process, struct pool pool, struct range block, uint32_t site)
{
    if (!process_lock(process))
        return false;
    struct pools *pools = &process->pools;
    pools->blocks.root = map_get(&pools->roots, pool.key);
    bool inserted =
        (!pool.family || map_put(&pools->owners, pool.family ^ block.start, pool.key)) &&
        map_make_room(&pools->roots) &&
        ranges_insert(&pools->blocks, block, site, ++pools->serial) &&
        map_put(&pools->roots, pool.key, pools->blocks.root);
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

static void book(struct thread *thread, struct pool pool, struct range block,
                 struct position caller)
{
    struct process *process = thread->process;
    const char *name = pool.name && *pool.name ? pool.name : "[unnamed pool]";
    struct attribution attribution =
        attribution_find(thread, call_of(process, name), caller.pc, caller.sp, caller.fp);
    struct ledger_account *account = attribution.account;
    if (account == thread->unattributed || !remember(process, pool, block, attribution.site))
        return;
    int64_t size = (int64_t)(block.end - block.start);
    account_change(account, pooled_peak(process), &account->allocated, 1, size);
    peak_raise(pooled_peak(process), atomic_fetch_add(&process->pools.live_bytes, size) + size);
}

uint64_t pools_serial(void)
{
    const struct process *process = process_current();
    return process ? process->pools.serial : 0;
}

void pools_book(struct pool pool, const void *block, size_t size, uint64_t serial,
                struct position caller)
{
    struct range range = {(uintptr_t)block, (uintptr_t)block + size};
    struct thread *thread = block && range.start < range.end ? thread_enter() : NULL;
    if (!thread)
        return;
    uint64_t owner = owner_of(thread->process, pool, range.start);
    if (owner != pool.key && vacate(thread, owner, range, serial) && pool.stands_in)
        pool.key = owner;
    vacate(thread, pool.key, range, serial);
    if (!image_is_paused(thread->image))
        book(thread, pool, range, caller);
    thread_leave(thread);
}

/* Freeing what it inherited must not cost a forked child an image. */
static struct thread *enter_to_free(void)
{
    return process_current() ? thread_enter() : NULL;
}

void pools_release(struct pool pool, const void *block, uint64_t serial)
{
    struct thread *thread = block ? enter_to_free() : NULL;
    if (!thread)
        return;
    struct range window = {(uintptr_t)block, (uintptr_t)block + 1};
    struct range_cut taken;
    if (take_next(thread->process, owner_of(thread->process, pool, window.start), window, serial,
                  &taken))
        post_free(thread, &taken, false);
    thread_leave(thread);
}

void pools_release_all(struct pool pool)
{
    struct thread *thread = enter_to_free();
    if (thread) {
        vacate(thread, pool.key, (struct range){0, UINTPTR_MAX}, POOLS_ANY_SERIAL);
        thread_leave(thread);
    }
}

void pools_allocated(const struct heapledger_pool *pool, const void *block, size_t size)
{
    if (pool)
        pools_book((struct pool){pool->name, .key = (uintptr_t)pool}, block, size, POOLS_ANY_SERIAL,
                   (struct position){CALLER});
}

void pools_freed(const struct heapledger_pool *pool, const void *block)
{
    if (pool)
        pools_release((struct pool){.key = (uintptr_t)pool}, block, POOLS_ANY_SERIAL);
}

void pools_all_freed(const struct heapledger_pool *pool)
{
    if (pool)
        pools_release_all((struct pool){.key = (uintptr_t)pool});
}
