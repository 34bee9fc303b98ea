/* The entry points of other allocators. They are weak, so one build serves for all. */
#include "recorder/scenario.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <wchar.h>

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK size_t xallocx(void *block, size_t size, size_t extra, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *tc_malloc(size_t size);
WEAK void *tc_calloc(size_t count, size_t size);
WEAK void *tc_memalign(size_t alignment, size_t size);
WEAK void *tc_realloc(void *block, size_t size);
WEAK int tc_posix_memalign(void **block, size_t alignment, size_t size);
WEAK void *tc_new(size_t size);
WEAK void tc_free(void *block);
WEAK void tc_free_sized(void *block, size_t size);
WEAK void tc_delete(void *block);
WEAK void *mi_malloc(size_t size);
WEAK void *mi_calloc(size_t count, size_t size);
WEAK void *mi_malloc_aligned(size_t size, size_t alignment);
WEAK void *mi_realloc(void *block, size_t size);
WEAK char *mi_strdup(const char *text);
WEAK void *mi_heap_get_default(void);
WEAK void *mi_heap_main(void);
WEAK void *mi_heap_new(void);
WEAK void mi_heap_destroy(void *heap);
WEAK void *mi_heap_malloc(void *heap, size_t size);
WEAK void mi_free(void *block);
WEAK void mi_free_size(void *block, size_t size);
WEAK int mi_reallocarr(void *place, size_t count, size_t size);
WEAK void *mi_aligned_recalloc(void *block, size_t count, size_t size, size_t alignment);
WEAK wchar_t *mi_wcsdup(const wchar_t *text);
WEAK char *mi_realpath(const char *path, char *buffer);
WEAK int mi_dupenv_s(char **copy, size_t *size, const char *name);

SCENARIO(no_extensions)
{
    REQUIRE(!mallocx && !sdallocx && !tc_malloc && !mi_malloc);
    REQUIRE(!dlsym(RTLD_DEFAULT, "mallocx") && !dlsym(RTLD_DEFAULT, "_Znwm"));
}

/* Each of these three makes seven blocks of 1,270 bytes, and keeps 150 bytes in two. */
SCENARIO(jemalloc)
{
    void *blocks[] = {mallocx(10, 0), mallocx(20, 12), malloc(40), mallocx(80, 0)};
    dallocx(blocks[0], 0);
    free(blocks[1]);
    sdallocx(blocks[2], 40, 0);
    void *grown = rallocx(mallocx(990, 0), 60, 0);
    REQUIRE(xallocx(grown, 1 << 20, 0, 0) < 1 << 20);
    REQUIRE(!rallocx(grown, SIZE_MAX / 4, 0));
    used(realloc(grown, 70));
}

SCENARIO(tcmalloc)
{
    void *blocks[] = {tc_malloc(10), tc_calloc(4, 5), tc_new(40), tc_memalign(4096, 80), NULL};
    REQUIRE(tc_posix_memalign(&blocks[4], 64, 990) == 0);
    tc_free_sized(blocks[0], 10);
    free(blocks[1]);
    tc_delete(blocks[2]);
    tc_free(tc_realloc(blocks[4], 60));
    used(malloc(70));
}

SCENARIO(mimalloc)
{
    void *heap = mi_heap_main ? mi_heap_main() : mi_heap_get_default();
    void *blocks[] = {mi_strdup("123456789"), mi_calloc(4, 5), mi_malloc_aligned(40, 4096),
                      mi_heap_malloc(heap, 80)};
    mi_free_size(blocks[0], 10);
    free(blocks[1]);
    mi_free(blocks[2]);
    mi_free(mi_realloc(mi_malloc(990), 60));
    used(malloc(70));
}

SCENARIO(mimalloc_rarities)
{
    void *block = NULL;
    REQUIRE(mi_reallocarr(&block, 10, 10) == 0 && mi_reallocarr(&block, 10, 600) == 0);
    REQUIRE(mi_reallocarr(&block, SIZE_MAX / 2, 4) != 0);
    used(mi_aligned_recalloc(mi_aligned_recalloc(NULL, 1, 50, 64), 10, 50, 64));
    used(mi_wcsdup(L"a"));
    static char buffer[4096], *variables[] = {"WORD=abc", NULL}, *copy;
    REQUIRE(mi_realpath("/", buffer) == buffer && used(mi_realpath("/", NULL)));
    environ = variables;
    REQUIRE(mi_dupenv_s(&copy, NULL, "WORD") == 0 && copy);
}

/* Returns the first block, whose end no hook has seen. */
static FRAME char *destroy_heap_of(size_t size)
{
    char *heap = mi_heap_new(), *block = mi_heap_malloc(heap, size);
    for (size_t bytes = 0; bytes < 1 << 20; bytes += size)
        mi_heap_malloc(heap, size);
    mi_heap_destroy(heap);
    return block;
}

/* Frees all that it allocates, at the addresses of a destroyed heap's blocks. */
static FRAME void reuse_from(const char *first, size_t size)
{
    static char *blocks[1 << 18];
    size_t count = (2 << 20) / size;
    bool has_come_by = false;
    for (size_t i = 0; i < count; i++) {
        blocks[i] = used(malloc(size));
        has_come_by |= (uintptr_t)blocks[i] - (uintptr_t)first < 1 << 20;
    }
    REQUIRE(has_come_by);
    while (count)
        free(blocks[--count]);
}

SCENARIO(destroyed_heap)
{
    reuse_from(destroy_heap_of(atoi(words[0])), atoi(words[1]));
    exit(0);
}

/* mimalloc may serve these from the middle of a larger block. */
SCENARIO(aligned_blocks)
{
    void *blocks[50];
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = mi_malloc_aligned ? mi_malloc_aligned(40, 512) : aligned_alloc(512, 40);
    for (size_t i = 1; i < COUNT(blocks); i++)
        free(blocks[i]);
}

/* Neighbours are 8 or 16 bytes apart, and every third is kept. */
SCENARIO(tiny_blocks)
{
    static void *blocks[9000];
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = used(malloc(i % 2 ? 8 : 16));
    for (size_t i = 0; i < COUNT(blocks); i++)
        if (i % 3)
            free(blocks[i]);
}

/* libc's helpers, which an allocator may have replaced too. */
SCENARIO(helpers)
{
    used(strdup("four"));
    used(strndup("truncated", 6));
    used(realpath("/", NULL));
}

SCENARIO(resizing)
{
    void *block = realloc(used(calloc(1000, 100)), 200000);
    free(used(reallocarray(used(block), 1000, 300)));
}

SCENARIO(large_heap)
{
    for (int i = 0; i < 20; i++)
        keep(5 << 20);
    used(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/* Prints those of the names that lead to no hook. */
SCENARIO(unhooked)
{
    for (; *words; words++) {
        Dl_info found;
        REQUIRE(dladdr(dlsym(RTLD_DEFAULT, *words), &found));
        if (!strstr(found.dli_fname, "libheapledger"))
            puts(*words);
    }
    exit(0);
}

SCENARIO(overflow)
{
    volatile char *block = used(malloc(10));
    block[10] = 1;
}

int main(int count, char **arguments)
{
    return count < 2 || play(arguments);
}
