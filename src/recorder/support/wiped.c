#include "recorder/support/wiped.h"

#include "recorder/libc/libc.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/tls.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

struct area {
    void *memory;
    size_t size;
};

static struct area areas[4];
static _Atomic size_t area_count;

/* Emulators accept the advice and ignore it. */
static void wipe_all(void)
{
    for (size_t i = 0; i < COUNT_OF(areas); i++)
        if (areas[i].memory)
            memset(areas[i].memory, 0, areas[i].size);
}

void *wiped_create(size_t size)
{
    size_t index = area_count++;
    void *memory = index < COUNT_OF(areas) ? memory_create(size) : NULL;
    if (!memory)
        return NULL;
    os_call(madvise, memory, size, MADV_WIPEONFORK);
    areas[index] = (struct area){memory, size};
    uint8_t was_muted = tls.muted;
    tls.muted = true;
    if (index == 0)
        libc_in_use()->at_fork(NULL, NULL, wipe_all);
    tls.muted = was_muted;
    return memory;
}
