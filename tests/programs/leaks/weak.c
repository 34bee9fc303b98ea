/* Blocks that only tagged or unaligned pointers hold, and data that must not be taken for those. */
#include "leaks/scenario.h"

#include <stdint.h>
#include <sys/mman.h>

enum { LARGE = 9 << 20, PAGE = 4096 };

#define TAG (UINT64_C(0x8001) << 48)

volatile uintptr_t handle;
void *volatile kept;
__thread volatile uintptr_t thread_handle;

static APART void *payload(size_t size)
{
    return use(calloc(1, size));
}

static APART void store(void *where, void *pointer)
{
    memcpy(where, &pointer, sizeof pointer);
}

static APART void *owner(void)
{
    void **block = use(calloc(1, 100));
    block[1] = payload(30);
    return block;
}

static void everywhere(void)
{
    handle = (uintptr_t)owner() | TAG;
    thread_handle = (uintptr_t)payload(200) | TAG;
    char *mapping = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    store(mapping + 4, payload(400));
    kept = calloc(1, 12);
    store((char *)kept + 4, payload(800));
}

/* The scan reads memory in parts, whose sizes are powers of two. */
static void across_pages(void)
{
    char *mapping = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    kept = calloc(1, LARGE);
    for (size_t offset = PAGE; offset < LARGE; offset += PAGE) {
        store(mapping + offset - 4, payload(10));
        store((char *)kept + offset - 4, payload(10));
    }
}

static void from_a_leak(void)
{
    store((char *)use(calloc(1, 12)) + 4, payload(800));
}

static void lookalikes(void)
{
    enum { NOISE = 1 << 20, COUNTS = 1 << 14 };
    uint64_t *table = kept = calloc(NOISE + COUNTS, sizeof *table), state = 1;
    for (size_t i = 0; i < NOISE; i++)
        table[i] = state = state * 6364136223846793005U + 1442695040888963407U;
    for (int i = 0; i < 1000; i++) {
        /* Its address lies in the table, but a byte too early or with the wrong top bits. */
        uintptr_t address = (uintptr_t)payload(5000);
        if (address >> 32 == 0 && address % 256 == 0)
            table[NOISE + 2 * i + 1] = address >> 8;
        else
            table[NOISE + 2 * i + 1] = (address + 4500) | TAG;
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"everywhere", everywhere},
                                                {"across_pages", across_pages},
                                                {"from_a_leak", from_a_leak},
                                                {"lookalikes", lookalikes}};
    return run_scenario(scenarios, sizeof scenarios / sizeof *scenarios, argc > 1 ? argv[1] : NULL);
}
