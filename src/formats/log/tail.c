#include "formats/log/tail.h"

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "ledger/tail_layout.h"
#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* Only the log's owner can add to it, also in a folder that everyone may write. */
static int open_tail(int log_fd)
{
    g_autofree char *log_path = proc_descriptor_link(PROC_SELF, log_fd);
    struct stat log, tail;
    if (!log_path || fstat(log_fd, &log) != 0)
        return -1;
    g_autofree char *folder = g_path_get_dirname(log_path);
    g_autofree char *path =
        g_strdup_printf("%s/" TAIL_PREFIX "%" PRIu64, folder, (uint64_t)log.st_ino);
    bool is_trusted = lstat(path, &tail) == 0 && S_ISREG(tail.st_mode) &&
                      (tail.st_uid == log.st_uid || tail.st_uid == 0);
    return is_trusted ? folder_file_open(AT_FDCWD, path) : -1;
}

/* The program may be writing: the lines are those counted before, unless it has begun again. */
static bool copy_tail(int fd, struct tail *tail)
{
    const size_t header = offsetof(struct tail, bytes);
    uint64_t offset_after = 0;
    return pread(fd, tail, header, 0) == (ssize_t)header && tail->length <= TAIL_CAPACITY &&
           pread(fd, tail->bytes, tail->length, (off_t)header) == (ssize_t)tail->length &&
           pread(fd, &offset_after, sizeof offset_after, 0) == sizeof offset_after &&
           offset_after == tail->offset;
}

GBytes *log_tail_read(int log_fd, uint64_t size)
{
    CLEANUP(fd_close) int fd = open_tail(log_fd);
    g_autofree struct tail *tail = g_new(struct tail, 1);
    if (fd < 0 || !copy_tail(fd, tail) || tail->offset >= size ||
        size - tail->offset >= tail->length)
        return NULL;
    size_t shared = size - tail->offset;
    g_autofree char *logged = g_malloc(shared);
    if (pread(log_fd, logged, shared, (off_t)tail->offset) != (ssize_t)shared ||
        memcmp(logged, tail->bytes, shared) != 0)
        return NULL;
    return g_bytes_new(tail->bytes + shared, tail->length - shared);
}
