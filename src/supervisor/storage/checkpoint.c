#include "supervisor/storage/checkpoint.h"

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "ledger/layout.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>

enum { BLOCK_SIZE = 1 << 16 };

/* Front to back, so that a count is mostly copied before the entries that it publishes. */
static bool copy_data(int from, int to)
{
    char block[BLOCK_SIZE];
    off_t offset = 0;
    while ((offset = lseek(from, offset, SEEK_DATA)) >= 0) {
        for (off_t end = lseek(from, offset, SEEK_HOLE); offset < end;) {
            ssize_t size = pread(from, block, MIN(end - offset, BLOCK_SIZE), offset);
            if (size <= 0 || pwrite(to, block, size, offset) != size)
                return false;
            offset += size;
        }
    }
    return errno == ENXIO;
}

bool checkpoint_write(int ledger_fd, int folder_fd)
{
    CLEANUP(fd_close) int fd = folder_file_create(folder_fd, FOLDER_DRAFT);
    struct ledger_header header;
    if (fd < 0 || !copy_data(ledger_fd, fd) ||
        pread(ledger_fd, &header, sizeof header, 0) != sizeof header)
        return false;
    /* Accounts that nobody has touched yet may lie in a hole at the end. */
    uint64_t size = MIN(LEDGER_FIRST_CHUNK + header.claimed, header.capacity);
    return ftruncate(fd, (off_t)size) == 0 &&
           renameat(folder_fd, FOLDER_DRAFT, folder_fd, FOLDER_CHECKPOINT) == 0;
}
