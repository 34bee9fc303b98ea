#include "formats/folder/files.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

/* The status of four million processes. */
enum { LARGEST_FILE = 1 << 30 };

bool folder_is_supervised(int folder_fd)
{
    /* A lock that is kept would turn a new run away. */
    bool is_held = flock(folder_fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    flock(folder_fd, LOCK_UN);
    return is_held;
}

int folder_file_create(int folder_fd, const char *name)
{
    unlinkat(folder_fd, name, 0);
    return openat(folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int folder_update_begin(int folder_fd, const char *name, const char *magic, bool afresh)
{
    if (!afresh)
        return openat(folder_fd, name, O_WRONLY | O_APPEND | O_CLOEXEC);
    int fd = folder_file_create(folder_fd, FOLDER_DRAFT);
    if (fd < 0 || write(fd, magic, FOLDER_MAGIC_SIZE) == FOLDER_MAGIC_SIZE)
        return fd;
    close(fd);
    return -1;
}

bool folder_update_end(int folder_fd, const char *name, bool afresh)
{
    return !afresh || renameat(folder_fd, FOLDER_DRAFT, folder_fd, name) == 0;
}

int folder_file_open(int folder_fd, const char *name)
{
    /* Opening a pipe would wait for a writer. */
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

uint8_t *folder_file_load(int folder_fd, const char *name, const char *magic, struct reader *reader)
{
    *reader = (struct reader){.failed = true};
    CLEANUP(fd_close) int fd = folder_file_open(folder_fd, name);
    off_t size = fd < 0 ? 0 : MIN(lseek(fd, 0, SEEK_END), LARGEST_FILE);
    if (size < FOLDER_MAGIC_SIZE)
        return NULL;
    uint8_t *bytes = g_malloc(size);
    size = pread(fd, bytes, size, 0);
    if (size >= FOLDER_MAGIC_SIZE && memcmp(bytes, magic, FOLDER_MAGIC_SIZE) == 0)
        *reader = (struct reader){.bytes = bytes, .size = size, .offset = FOLDER_MAGIC_SIZE};
    return bytes;
}

bool folder_file_take(struct reader *reader, void *copy, size_t size)
{
    const uint8_t *start = reader_take(reader, size);
    if (start)
        memcpy(copy, start, size);
    return start != NULL;
}
