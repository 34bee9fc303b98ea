/* The supervisor's thread that scans the processes in the ledger's queue: those that are exiting,
 * and those that `heapledger leaks` may not read itself. It also opens the memory of those that
 * begin. */
#ifndef SUPERVISOR_RUN_SCANNER_H
#define SUPERVISOR_RUN_SCANNER_H

#include "scan/hold/mem_fd_cache.h"
#include "scan/scan.h"
#include "supervisor/storage/workspace.h"

struct scanner;

/* The arguments must outlive it. Returns NULL if there can be no thread. */
struct scanner *scanner_create(const struct workspace *workspace, GHashTable *spaces,
                               const char *suppressions, const struct symbolizer_options *symbols);

/* Finishes any scan that is under way. Accepts NULL. */
void scanner_destroy(struct scanner *scanner);

/* Whether it is scanning a process that a signal is killing, or has just done so. One Ctrl-C kills
 * many, which wait their turns. Accepts NULL. */
bool scanner_is_busy_with_deaths(const struct scanner *scanner);

bool scanner_is_wanted(const struct workspace *workspace);

/* For another process: has the supervisor scan an image, and waits. Fails if there is none. */
bool scanner_ask(int ledger_fd, uint64_t image);

#endif
