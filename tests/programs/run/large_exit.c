/* large_exit [hidden | orphan]: exits with 3, and with so much memory that the kernel needs a while
 * to free it. "hidden" keeps /proc from telling the status; an orphan allocates afterwards. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SIZE = 256 << 20 };

static void *volatile kept;

__attribute__((noinline)) static void keep(size_t size)
{
    kept = malloc(size);
}

static void leave_orphan(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        exit(1);
    if (fork() != 0)
        return;
    close(ends[1]);
    if (read(ends[0], &(char){0}, 1) == 0)
        keep(77);
    _exit(0);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    if (strcmp(way, "orphan") == 0)
        leave_orphan();
    keep(1000);
    void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, SIZE, MADV_NOHUGEPAGE);
    memset(memory, 1, SIZE);
    if (strcmp(way, "hidden") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    return 3;
}
