/* Maps, moves and unmaps memory of its own. Sizes are in pages. */
#include "recorder/scenario.h"

#include <fcntl.h>
#include <sys/syscall.h>

#define PAGES(count) ((size_t)(count) * (size_t)getpagesize())

enum { WRITABLE = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static char *checked(void *memory)
{
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

#define MAPPER(name)                                                                               \
    static FRAME char *name(void *at, size_t pages)                                                \
    {                                                                                              \
        return checked(mmap(at, PAGES(pages), WRITABLE, PRIVATE | (at ? MAP_FIXED : 0), -1, 0));   \
    }
MAPPER(map_first)
MAPPER(map_second)
MAPPER(map_third)

static FRAME char *move(void *old, size_t old_pages, size_t pages, void *at)
{
    int flags = MREMAP_MAYMOVE | (at ? MREMAP_FIXED : 0);
    return checked(mremap(old, PAGES(old_pages), PAGES(pages), flags, at));
}

static void unmap(void *at, size_t pages)
{
    REQUIRE(munmap(at, PAGES(pages)) == 0);
}

static FRAME void map_one_byte_of_file(void)
{
    checked(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(self, O_RDONLY), 0));
}

static FRAME void allocate_large_block(void)
{
    REQUIRE(malloc(8 << 20) != NULL);
}

SCENARIO(pieces)
{
    char *memory = map_first(NULL, 100);
    unmap(memory, 10);
    unmap(memory + PAGES(40), 10);
    map_second(memory + PAGES(45), 20);
    move(map_third(NULL, 4), 4, 300, NULL);
    map_one_byte_of_file();
    allocate_large_block();
}

SCENARIO(failures)
{
    char *memory = map_first(NULL, 8);
    REQUIRE(munmap(memory + 1, PAGES(2)) == -1 && errno == EINVAL);
    REQUIRE(mremap(memory, PAGES(4), PAGES(6), 0) == MAP_FAILED && errno == ENOMEM);
    REQUIRE(mmap(memory, PAGES(1), PROT_READ, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED &&
            errno == EBADF);
    REQUIRE(sbrk(INTPTR_MAX / 2) == MAP_FAILED && errno == ENOMEM);
}

/* None is touched, so the machine need not have any. Prints the kernel's count of their bytes. */
SCENARIO(huge_pages)
{
    int flags = PRIVATE | MAP_HUGETLB | MAP_NORESERVE;
    char *moved = mmap(NULL, 1, WRITABLE, flags, -1, 0);
    if (moved == MAP_FAILED)
        exit(77);
    char *target = checked(mmap(NULL, 1, WRITABLE, flags, -1, 0));
    checked(mremap(moved, 1, 1, MREMAP_MAYMOVE | MREMAP_FIXED, target));
    checked(mmap(NULL, (4 << 20) + 1, WRITABLE, flags, -1, 0));
    /* Not every CPU has pages of 1 GiB. */
    (void)!mmap(NULL, 1, WRITABLE, flags | 30 << MAP_HUGE_SHIFT, -1, 0);
    checked(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_NORESERVE, memfd_create("", MFD_HUGETLB), 0));

    size_t total = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[1000], *end; fgets(line, sizeof line, maps);)
        if (strstr(line, "(deleted)")) {
            size_t start = strtoul(line, &end, 16);
            total += strtoul(end + 1, NULL, 16) - start;
        }
    printf("%zu\n", total);
}

SCENARIO(file_where_a_huge_page_could_be)
{
    char *memory = map_first(NULL, 2048);
    unmap(memory, 2048);
    checked(mmap(memory + (-(uintptr_t)memory & ((2 << 20) - 1)), 1, PROT_READ,
                 MAP_PRIVATE | MAP_FIXED, open(self, O_RDONLY), 0));
}

static FRAME void grow_by_sbrk(void)
{
    checked(sbrk(50000));
}

static FRAME void grow_by_brk(void)
{
    REQUIRE(brk((char *)sbrk(0) + 7000) == 0);
}

SCENARIO(program_break)
{
    grow_by_sbrk();
    checked(sbrk(-10000));
    grow_by_brk();
    REQUIRE(brk((char *)sbrk(0) - 2000) == 0);
}

static char *inherited;

static void replace_inherited(void)
{
    map_second(inherited, 3);
    unmap(inherited + PAGES(2), 8);
}

SCENARIO(in_forked_child)
{
    inherited = map_first(NULL, 10);
    in_child(fork, replace_inherited);
}

/* The recorder grows while the range is free, and must not settle in it. */
SCENARIO(map_again_in_place)
{
    enum { SIZE = 4096 };
    char *memory = map_first(NULL, SIZE);
    for (unsigned round = 0; round < 32; round++) {
        unmap(memory, SIZE);
        for (unsigned i = 0; i < 512; i++)
            free(allocate_along(round * 512 + i, 10));
        for (size_t page = 0; page < SIZE; page++)
            REQUIRE(round % 8 || msync(memory + PAGES(page), 1, MS_ASYNC) == -1);
        map_second(memory, SIZE);
    }
}

/* Threads are handed the addresses that others have just given up. */
static void *keep_every_hundredth(void *unused)
{
    for (int i = 0; i < 3000; i++) {
        char *memory = map_first(NULL, 2);
        if (i % 100)
            unmap(memory, 2);
    }
    return unused;
}

SCENARIO(racing_threads)
{
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(keep_every_hundredth, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

static _Atomic bool race_is_over;

static void *map_and_unmap(void *has_begun)
{
    while (!race_is_over) {
        unmap(map_second(NULL, 100), 100);
        *(_Atomic bool *)has_begun = true;
    }
    unmap(map_second(NULL, 100), 100);
    return NULL;
}

static void climb_beside_another_thread(void)
{
    static _Atomic bool has_begun;
    pthread_t other = start_thread(map_and_unmap, &has_begun);
    while (!has_begun)
        sched_yield();
    for (int i = 0; i < 5; i++)
        map_first(NULL, 101);
    race_is_over = true;
    pthread_join(other, NULL);
}

/* Only a process's last peak shows, so it takes many to meet a race. */
SCENARIO(racing_to_peaks)
{
    for (int i = 0; i < 300; i++)
        in_child(fork, climb_beside_another_thread);
}

/* Reads "VERB PAGE COUNT TARGET NEW_COUNT" lines, and plays them in an arena of words[0] pages. */
SCENARIO(obey)
{
    char verb[16];
    /* Past the hooks, so that the arena itself is not booked. */
    char *arena = checked((void *)syscall(SYS_mmap, 0, PAGES(atol(words[0])), 0, PRIVATE, -1, 0));
    for (size_t page, count, target, new_count;
         scanf("%15s %zu %zu %zu %zu", verb, &page, &count, &target, &new_count) == 5;) {
        char *at = arena + PAGES(page);
        if (strcmp(verb, "map_second") == 0)
            map_second(at, count);
        else if (strcmp(verb, "map_third") == 0)
            map_third(at, count);
        else if (strcmp(verb, "move") == 0)
            move(at, count, new_count, arena + PAGES(target));
        else
            unmap(at, count);
    }
}

int main(int count, char **arguments)
{
    return count < 2 || play_first(arguments);
}
