/* Preloaded into heapledger, refuses it memory: from the SCARCE_FROM-th request on, or once the
 * file SCARCE_WHEN exists. The programs that it starts, itself included, are spared. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static long first_refused;
static const char *trigger;
static atomic_long requests;

__attribute__((constructor)) static void start(void)
{
    const char *from = getenv("SCARCE_FROM");
    first_refused = from ? strtol(from, NULL, 10) : 0;
    trigger = getenv("SCARCE_WHEN");
    unsetenv("LD_PRELOAD");
}

static int refuses(void)
{
    int before = errno;
    int refused =
        (first_refused && ++requests >= first_refused) || (trigger && access(trigger, F_OK) == 0);
    errno = refused ? ENOMEM : before;
    return refused;
}

void *malloc(size_t size)
{
    return refuses() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return refuses() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return refuses() ? NULL : __libc_realloc(block, size);
}
