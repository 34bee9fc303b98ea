#include "supervisor/run/scanner.h"

#include "base/clock.h"
#include "base/task.h"
#include "scan/hold/shared_words.h"
#include "supervisor/storage/folder_recovery.h"
#include "symbols/debuginfod.h"
#include "symbols/symbolizer.h"

#include <sys/mman.h>

#define NEXT_DEATH_NS (50 * MILLISECOND_NS)
#define HEARTBEAT_NS (HOLD_HEARTBEAT_MS * MILLISECOND_NS)

/* The program waits for its scan, and so for no slow server. */
enum { LONGEST_FETCH_US = G_USEC_PER_SEC };

struct scanner {
    struct symbolizer_options symbols;
    struct scan_request request;
    GHashTable *spaces;
    struct folder_recovery *recovery;
    struct task task;
    atomic_bool stopping;
    _Atomic uint64_t busy_with_deaths_until_ns;
};

static void scan_image(struct scanner *scanner, uint64_t image)
{
    int fd = scanner->request.ledger_fd;
    /* Read first, so that a process that begins to exit during a scan waits for another. */
    uint32_t ending = shared_word(fd, HOLD_WORD(image, exiting));
    if (ending == HOLD_ENDS_BY_SIGNAL)
        scanner->busy_with_deaths_until_ns = UINT64_MAX;
    struct error error;
    scanner->symbols.fetch_until_us = g_get_monotonic_time() + LONGEST_FETCH_US;
    scanner->request.image = image;
    scanner->request.space = g_hash_table_lookup(scanner->spaces, GSIZE_TO_POINTER(image));
    folder_recovery_check(scanner->recovery);
    scan_process(&scanner->request, &error);
    if (ending == HOLD_ENDS_BY_SIGNAL)
        scanner->busy_with_deaths_until_ns = clock_ns(CLOCK_MONOTONIC) + NEXT_DEATH_NS;
    if (ending) {
        shared_set(fd, HOLD_WORD(image, exit_served), 1);
        g_hash_table_remove(scanner->spaces, GSIZE_TO_POINTER(image));
    }
}

static void serve(struct scanner *scanner, uint64_t request)
{
    int fd = scanner->request.ledger_fd;
    uint64_t image = request & ~(uint64_t)HOLD_ONLY_OPEN;
    shared_write(fd, QUEUE_WORD(image), &(uint64_t){0}, sizeof image);
    shared_wake(fd, QUEUE_WORD(image));
    if (request & HOLD_ONLY_OPEN)
        mem_fd_cache_add(scanner->spaces, fd, image);
    else
        scan_image(scanner, image);
    shared_advance(fd, HOLD_WORD(image, served));
}

static gpointer serve_queue(gpointer data)
{
    struct scanner *scanner = data;
    int fd = scanner->request.ledger_fd;
    /* A process may have given up waiting while there was no scanner. */
    shared_advance(fd, QUEUE_WORD(heartbeat));
    for (;;) {
        uint32_t wakeups = shared_word(fd, QUEUE_WORD(wakeups));
        uint64_t image = shared_long_word(fd, QUEUE_WORD(image));
        if (scanner->stopping)
            return NULL;
        if (image)
            serve(scanner, image);
        else
            shared_wait(fd, QUEUE_WORD(wakeups), wakeups, SECOND_NS);
    }
}

struct scanner *scanner_create(const struct workspace *workspace, GHashTable *spaces,
                               const char *suppressions, const struct symbolizer_options *symbols)
{
    struct scanner *scanner = g_new0(struct scanner, 1);
    scanner->symbols = *symbols;
    scanner->request = (struct scan_request){.ledger_fd = workspace->ledger_fd,
                                             .folder_fd = workspace->folder_fd,
                                             .suppressions = suppressions,
                                             .names = global_names_create(&scanner->symbols)};
    scanner->spaces = spaces;
    scanner->recovery = workspace->recovery;
    if (!task_start(&scanner->task, TASK_USUAL, serve_queue, scanner))
        scanner_destroy(g_steal_pointer(&scanner));
    return scanner;
}

void scanner_destroy(struct scanner *scanner)
{
    if (!scanner)
        return;
    scanner->stopping = true;
    shared_advance(scanner->request.ledger_fd, QUEUE_WORD(wakeups));
    task_finish(&scanner->task);
    debuginfod_finish();
    global_names_destroy(scanner->request.names);
    g_free(scanner);
}

bool scanner_is_busy_with_deaths(const struct scanner *scanner)
{
    return scanner && clock_ns(CLOCK_MONOTONIC) < scanner->busy_with_deaths_until_ns;
}

bool scanner_is_wanted(const struct workspace *workspace)
{
    return shared_long_word(workspace->ledger_fd, QUEUE_WORD(image)) != 0;
}

static bool wait_until_served(int fd, struct hold_queue *queue, uint64_t image)
{
    uint32_t served = shared_word(fd, HOLD_WORD(image, served)), heartbeat = queue->heartbeat;
    bool joined = false;
    for (int missed = 0; missed < 2 * HOLD_MISSED_HEARTBEATS; heartbeat = queue->heartbeat) {
        if (!joined && atomic_compare_exchange_strong(&queue->image, &(uint64_t){0}, image)) {
            joined = true;
            queue->wakeups++;
            shared_wake(fd, QUEUE_WORD(wakeups));
        }
        shared_wait(fd, HOLD_WORD(image, served), served, HEARTBEAT_NS);
        if (shared_word(fd, HOLD_WORD(image, served)) != served)
            return true;
        missed = queue->heartbeat == heartbeat ? missed + 1 : 0;
    }
    atomic_compare_exchange_strong(&queue->image, &image, 0);
    return false;
}

bool scanner_ask(int ledger_fd, uint64_t image)
{
    struct ledger_header *header =
        mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, ledger_fd, 0);
    if (header == MAP_FAILED)
        return false;
    bool served = wait_until_served(ledger_fd, &header->queue, image);
    munmap(header, sizeof *header);
    return served;
}
