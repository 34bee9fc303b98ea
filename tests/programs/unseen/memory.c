/* Gets 64 MiB in the way that the first argument names. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SIZE = 64 << 20, ACCESS = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
void *__libc_malloc(size_t size);
void __libc_free(void *block);
// NOLINTEND(bugprone-reserved-identifier)

static void *volatile kept;

static void fill(void *memory)
{
    kept = memset(kept = memory, 1, SIZE);
}

#ifndef WITHOUT_LOADER
static int call_library(void *library, const char *name)
{
    void *(*allocate)(size_t) = library ? dlsym(library, name) : NULL;
    return !allocate || !(kept = allocate(1000));
}
#endif

int main(int argc, char **argv)
{
    const char *way = argv[1];
#ifndef WITHOUT_LOADER
    if (argc > 3 && !strcmp(way, "dlmopen"))
        return call_library(dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW), argv[3]);
    if (argc > 3)
        return call_library(dlopen(argv[2], RTLD_NOW | (strcmp(way, "deep") ? 0 : RTLD_DEEPBIND)),
                            argv[3]);
#endif
    if (!strcmp(way, "libc")) {
        __libc_free(kept = __libc_malloc(500));
        kept = __libc_malloc(1000);
    } else if (!strcmp(way, "raw")) {
        /* The kernel joins the three. */
        kept = malloc(1 << 20);
        fill((void *)syscall(SYS_mmap, NULL, SIZE + 4096, ACCESS, PRIVATE, -1, 0));
        kept = malloc(1 << 20);
    } else if (!strcmp(way, "shmat")) {
        int segment = shmget(IPC_PRIVATE, SIZE, 0600);
        fill(shmat(segment, NULL, 0));
        shmctl(segment, IPC_RMID, NULL);
    } else if (!strcmp(way, "advised")) {
        /* As NumPy does. The kernel splits the block's mapping. */
        fill(malloc(SIZE));
        madvise((void *)(((size_t)kept + (1 << 16)) & -(1UL << 16)), SIZE / 2, MADV_DONTDUMP);
    } else if (!strcmp(way, "reserve")) {
        kept = mmap(NULL, SIZE, ACCESS, PRIVATE, -1, 0);
    } else if (!strcmp(way, "small")) {
        for (int i = 0; i < SIZE / 32; i++)
            kept = malloc(24);
    } else {
        fill(mmap(NULL, SIZE, ACCESS, PRIVATE, -1, 0));
        if (strcmp(way, "mapped") != 0)
            munmap(kept, SIZE);
        if (!strcmp(way, "killed"))
            raise(SIGKILL);
    }
    return 0;
}
