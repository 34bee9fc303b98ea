#include "supervisor/storage/extender.h"

#include "base/task.h"
#include "ledger/layout.h"
#include "scan/hold/shared_words.h"

#include <glib.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORD(name) offsetof(struct ledger_header, length.name)

struct extender {
    int fd;
    /* Only for the futexes: touching it would raise SIGBUS if the file were cut short. */
    char *header;
    struct task task;
    atomic_bool stopping;
};

static void wake(const struct extender *extender, size_t offset)
{
    syscall(SYS_futex, extender->header + offset, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void extend(const struct extender *extender, const struct ledger_header *header)
{
    uint64_t capacity = MIN(header->capacity, LEDGER_DEFAULT_CAPACITY);
    uint32_t steps = ledger_steps_for(LEDGER_FIRST_CHUNK + MIN(header->claimed, capacity));
    if (steps <= header->length.steps && header->length.is_served)
        return;
    bool extended =
        steps <= header->length.steps ||
        (pwrite(extender->fd, "", 1, (off_t)ledger_length_of(steps, capacity) - 1) == 1 &&
         shared_store(extender->fd, WORD(steps), steps));
    /* After a failure they try for themselves, and so learn the cause. */
    shared_store(extender->fd, WORD(is_served), extended);
    wake(extender, WORD(steps));
}

static void *serve(void *data)
{
    struct extender *extender = data;
    struct ledger_header header;
    while (pread(extender->fd, &header, sizeof header, 0) == sizeof header &&
           header.magic == LEDGER_MAGIC && !extender->stopping) {
        extend(extender, &header);
        /* The limit is for a wake-up that is lost because the program wrote over the word. */
        syscall(SYS_futex, extender->header + WORD(requests), FUTEX_WAIT, header.length.requests,
                &(struct timespec){.tv_sec = 1}, NULL, 0);
    }
    return NULL;
}

struct extender *extender_create(int ledger_fd)
{
    g_autofree struct extender *extender = g_new0(struct extender, 1);
    extender->fd = ledger_fd;
    if (shared_long_word(ledger_fd, offsetof(struct ledger_header, magic)) != LEDGER_MAGIC)
        return NULL;
    extender->header =
        mmap(NULL, sizeof(struct ledger_header), PROT_READ, MAP_SHARED, ledger_fd, 0);
    bool is_mapped = extender->header != MAP_FAILED;
    if (is_mapped)
        madvise(extender->header, sizeof(struct ledger_header), MADV_RANDOM);
    if (is_mapped && shared_store(extender->fd, WORD(is_served), true) &&
        task_start(&extender->task, TASK_SMALL_STACK, serve, extender))
        return g_steal_pointer(&extender);
    shared_store(extender->fd, WORD(is_served), false);
    if (is_mapped)
        munmap(extender->header, sizeof(struct ledger_header));
    return NULL;
}

void extender_destroy(struct extender *extender)
{
    if (!extender)
        return;
    extender->stopping = true;
    shared_store(extender->fd, WORD(requests), UINT32_MAX);
    wake(extender, WORD(requests));
    task_finish(&extender->task);
    shared_store(extender->fd, WORD(is_served), false);
    munmap(extender->header, sizeof(struct ledger_header));
    g_free(extender);
}
