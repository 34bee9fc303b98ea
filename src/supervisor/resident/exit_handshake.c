#include "supervisor/resident/exit_handshake.h"

#include "base/task.h"
#include "scan/hold/shared_words.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LISTENING_OFFSET = offsetof(struct ledger_header, handshake.listening),
    CALLER_OFFSET = offsetof(struct ledger_header, handshake.caller),
};

static long futex(void *header, size_t offset, int operation)
{
    return syscall(SYS_futex, (char *)header + offset, operation, 1, NULL);
}

/* It ends once the word is no longer one. */
static void *listen_for_calls(void *header)
{
    while (futex(header, LISTENING_OFFSET, FUTEX_WAIT) == 0 || errno == EINTR)
        kill(getpid(), SIGCHLD);
    munmap(header, sizeof(struct ledger_header));
    return NULL;
}

void exit_handshake_open(struct exit_handshake *handshake, int ledger_fd)
{
    *handshake = (struct exit_handshake){.ledger_fd = ledger_fd};
    void *header = mmap(NULL, sizeof *handshake->header, PROT_READ, MAP_SHARED, ledger_fd, 0);
    if (header == MAP_FAILED)
        return;
    if (shared_store(handshake->ledger_fd, LISTENING_OFFSET, 1) &&
        task_start(NULL, TASK_SMALL_STACK, listen_for_calls, header)) {
        handshake->header = header;
        return;
    }
    shared_store(handshake->ledger_fd, LISTENING_OFFSET, 0);
    munmap(header, sizeof *handshake->header);
}

void exit_handshake_close(struct exit_handshake *handshake)
{
    if (!handshake->header)
        return;
    exit_handshake_answer(handshake);
    shared_store(handshake->ledger_fd, LISTENING_OFFSET, 0);
    futex(handshake->header, LISTENING_OFFSET, FUTEX_WAKE);
    handshake->header = NULL;
}

uint32_t exit_handshake_caller(const struct exit_handshake *handshake)
{
    return handshake->header ? shared_word(handshake->ledger_fd, CALLER_OFFSET) : 0;
}

void exit_handshake_answer(const struct exit_handshake *handshake)
{
    shared_store(handshake->ledger_fd, CALLER_OFFSET, 0);
    futex(handshake->header, CALLER_OFFSET, FUTEX_WAKE);
}
