/* scattered SIZE ONE_IN MODE: fills 48 MB with blocks of about SIZE, and keeps a random one in
 * ONE_IN of them, or none if that is zero. It also has a dense table and a buffer that it hardly
 * uses.
 *
 *   exit   ends there; `fork` does so in a child too
 *   wait   waits for a line before it drops any, and after
 *   mend   prints how many bytes a trim returns, and then how many more once the kept blocks are
 * freed
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

enum { TOTAL = 48 << 20, MOST = 1 << 20, ROWS = 20000, BUFFER = 40 << 20, USED = 2 << 20 };

void *blocks[MOST], *rows[ROWS], *volatile buffer;
static bool is_kept[MOST];

SITE static void load_table(void)
{
    for (int i = 0; i < ROWS; i++)
        rows[i] = memset(malloc(130), 1, 130);
}

SITE static void reserve_buffer(void)
{
    buffer = memset(malloc(BUFFER), 1, USED);
}

SITE static void make_kept(size_t i, size_t size)
{
    blocks[i] = memset(malloc(size), 1, size);
}

SITE static void make_passing(size_t i, size_t size)
{
    blocks[i] = memset(malloc(size), 2, size);
}

static long resident(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (fscanf(file, "%*d %ld", &pages) != 1)
        abort();
    fclose(file);
    return pages * getpagesize();
}

static long resident_after_trim(void)
{
    int (*mallctl)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    void (*release)(void) = dlsym(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory");
    void (*mark_idle)(void) = dlsym(RTLD_DEFAULT, "MallocExtension_MarkThreadIdle");
    void (*collect)(bool) = dlsym(RTLD_DEFAULT, "mi_collect");
    if (mallctl) {
        mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
        mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
    } else if (release) {
        mark_idle();
        release();
    } else if (collect) {
        collect(true);
    } else {
        malloc_trim(0);
    }
    return resident();
}

static void pause_for_line(const char *said)
{
    puts(said);
    fflush(stdout);
    if (getchar() == EOF)
        exit(0);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t size = strtoul(argv[1], NULL, 10), count = TOTAL / size;
    long one_in = strtol(argv[2], NULL, 10);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    load_table();
    for (size_t i = 0; i < count; i++) {
        is_kept[i] = one_in && random() % one_in == 0;
        (is_kept[i] ? make_kept : make_passing)(i, size);
    }
    void *volatile top = malloc(size);
    reserve_buffer();
    if (strcmp(argv[3], "wait") == 0)
        pause_for_line("ready");
    for (size_t i = 0; i < count; i++)
        if (!is_kept[i])
            free(blocks[i]);
    if (strcmp(argv[3], "wait") == 0)
        pause_for_line("dropped");
    if (strcmp(argv[3], "fork") == 0 && fork() == 0)
        top = malloc(2 * BUFFER);
    wait(NULL);
    if (strcmp(argv[3], "mend") != 0)
        return !top;

    long before = resident(), trimmed = resident_after_trim();
    for (size_t i = 0; i < count; i++)
        if (is_kept[i])
            free(blocks[i]);
    printf("%ld %ld\n", before - trimmed, trimmed - resident_after_trim());
    return 0;
}
