/* Lets a program talk to heapledger: windows, snapshots, marks, totals and pools.
 *
 * There is nothing to link. In a process that is not being recorded, each call does nothing and
 * takes a few nanoseconds. Any thread may call in; no call uses the heap or changes errno.
 * Define HEAPLEDGER_DISABLE to compile the calls away.
 */
#ifndef HEAPLEDGER_H
#define HEAPLEDGER_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The process's heap so far, in bytes asked for. All zero if it is not being recorded. */
struct heapledger_totals {
    uint64_t allocations, allocated;
    uint64_t live, live_blocks, peak;
    int exact; /* It is being recorded in full: not sampled or paused, and nothing was lost. */
};

/* Put one in each of your allocator's pools. Its address identifies the pool. */
struct heapledger_pool {
    const char *name;
};

/* How the functions below reach the recorder. Programs use none of this directly. */

struct heapledger_calls {
    int (*set_paused)(int paused);
    int (*snapshot)(const char *path);
    void (*mark)(const char *name);
    void (*get_totals)(struct heapledger_totals *totals);
    void (*pool_alloc)(const struct heapledger_pool *pool, const void *block, size_t size);
    void (*pool_free)(const struct heapledger_pool *pool, const void *block);
    void (*pool_free_all)(const struct heapledger_pool *pool);
};

/* The recorder answers this name for confstr(), and libc refuses it. A weak symbol would be fixed
 * when the program is linked or loaded, and a failing dlsym() allocates. */
enum { HEAPLEDGER_CALLS_1 = 0x484c0001 };
size_t heapledger_confstr(int name, char *buffer, size_t size) __asm__("confstr");

static inline const struct heapledger_calls *heapledger_find_calls(void)
{
    const struct heapledger_calls *calls = NULL;
#ifndef HEAPLEDGER_DISABLE
    int saved_errno = errno;
    heapledger_confstr(HEAPLEDGER_CALLS_1, (char *)&calls, sizeof(void *));
    errno = saved_errno;
#endif
    return calls;
}

/* These three return zero, ESRCH if the process is not being recorded, or another errno value. */

/* Resumes counting this process's new blocks, as after `heapledger run --paused`. */
static inline int heapledger_start(void)
{
    const struct heapledger_calls *calls = heapledger_find_calls();
    return calls ? calls->set_paused(0) : ESRCH;
}

/* Stops counting new blocks. Those counted already still leave the figures when they are freed. */
static inline int heapledger_stop(void)
{
    const struct heapledger_calls *calls = heapledger_find_calls();
    return calls ? calls->set_paused(1) : ESRCH;
}

/* Saves the recording so far as a .heap file. Only the calling thread waits for that. */
static inline int heapledger_snapshot(const char *path)
{
    const struct heapledger_calls *calls = heapledger_find_calls();
    return calls ? calls->snapshot(path) : ESRCH;
}

/* Names this moment on the timeline. The name is copied. */
static inline void heapledger_mark(const char *name)
{
    const struct heapledger_calls *calls = heapledger_find_calls();
    if (calls)
        calls->mark(name);
}

static inline struct heapledger_totals heapledger_get_totals(void)
{
    struct heapledger_totals totals = {0, 0, 0, 0, 0, 0};
    const struct heapledger_calls *calls = heapledger_find_calls();
    if (calls)
        calls->get_totals(&totals);
    return totals;
}

/* Frees all of the pool's blocks. Call it too before the pool itself goes. */
static inline void heapledger_pool_free_all(const struct heapledger_pool *pool)
{
    const struct heapledger_calls *calls = heapledger_find_calls();
    if (calls)
        calls->pool_free_all(pool);
}

/* Starts an empty pool. `name` must last as long as it does; pools of one name are added up. */
static inline void heapledger_pool_create(struct heapledger_pool *pool, const char *name)
{
    pool->name = name;
    heapledger_pool_free_all(pool);
}

/* Call it in the function that hands out the block, whose caller is then charged. Any of the
 * pool's blocks that it overlaps count as freed. NULL and empty blocks are ignored. */
#ifndef HEAPLEDGER_DISABLE
__attribute__((noinline))
#endif
__attribute__((unused)) static void
heapledger_pool_alloc(const struct heapledger_pool *pool, const void *block, size_t size)
{
    const struct heapledger_calls *calls = heapledger_find_calls();
    if (calls)
        calls->pool_alloc(pool, block, size);
    /* Reports know this frame by its name, so a tail call must not remove it. */
    __asm__ __volatile__("");
}

static inline void heapledger_pool_free(const struct heapledger_pool *pool, const void *block)
{
    const struct heapledger_calls *calls = heapledger_find_calls();
    if (calls)
        calls->pool_free(pool, block);
}

#ifdef __cplusplus
}
#endif

#endif
