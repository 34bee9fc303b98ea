/* One leak scan of one recorded process: hold it, read its pointers, let it go, and judge.
 *
 * The result goes into the recording's folder, as does the reason for a failure at exit. Scans of
 * one recording take turns, even between processes.
 */
#ifndef SCAN_SCAN_H
#define SCAN_SCAN_H

#include "base/error.h"
#include "scan/roots/globals.h"

struct scan_request {
    int ledger_fd; /* Open for writing too. */
    int folder_fd;
    uint64_t image;           /* Its offset in the ledger. */
    uint32_t pid;             /* Zero for the image's own. */
    const char *suppressions; /* For struct scan, or NULL. */
    struct global_names *names;
    struct address_space *space; /* The process's, if that is open already. */
};

enum scan_outcome { SCAN_DONE, SCAN_FORBIDDEN, SCAN_FAILED };

/* A message gives only the cause, to follow the process's name. */
enum scan_outcome scan_process(const struct scan_request *request, struct error *error);

#endif
