#include "supervisor/resident/exit_handshake.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LISTENING_OFFSET = offsetof(struct ledger_header, handshake.listening),
    CALLER_OFFSET = offsetof(struct ledger_header, handshake.caller),
    STACK_SIZE = 256 << 10,
};

static long futex(void *header, size_t offset, int operation)
{
    return syscall(SYS_futex, (char *)header + offset, operation, 1, NULL);
}

static bool store(const struct exit_handshake *bell, off_t offset, uint32_t value)
{
    return pwrite(bell->ledger_fd, &value, sizeof value, offset) == sizeof value;
}

/* It ends once the word is no longer one. */
static void *listen_for_calls(void *header)
{
    while (futex(header, LISTENING_OFFSET, FUTEX_WAIT) == 0 || errno == EINTR)
        kill(getpid(), SIGCHLD);
    munmap(header, sizeof(struct ledger_header));
    return NULL;
}

static bool start_listener(void *header)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, listen_for_calls, header) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void exit_handshake_open(struct exit_handshake *bell, int ledger_fd)
{
    *bell = (struct exit_handshake){.ledger_fd = ledger_fd};
    void *header = mmap(NULL, sizeof *bell->header, PROT_READ, MAP_SHARED, ledger_fd, 0);
    if (header == MAP_FAILED)
        return;
    if (store(bell, LISTENING_OFFSET, 1) && start_listener(header)) {
        bell->header = header;
        return;
    }
    store(bell, LISTENING_OFFSET, 0);
    munmap(header, sizeof *bell->header);
}

void exit_handshake_close(struct exit_handshake *bell)
{
    if (!bell->header)
        return;
    exit_handshake_answer(bell);
    store(bell, LISTENING_OFFSET, 0);
    futex(bell->header, LISTENING_OFFSET, FUTEX_WAKE);
    bell->header = NULL;
}

uint32_t exit_handshake_caller(const struct exit_handshake *bell)
{
    uint32_t pid = 0;
    return bell->header && pread(bell->ledger_fd, &pid, sizeof pid, CALLER_OFFSET) == sizeof pid
               ? pid
               : 0;
}

void exit_handshake_answer(const struct exit_handshake *bell)
{
    store(bell, CALLER_OFFSET, 0);
    futex(bell->header, CALLER_OFFSET, FUTEX_WAKE);
}
